package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"creatura/cmd/e2e/e2etest"
)

type samples []time.Duration

func timeOperation(operation func()) time.Duration {
	startedAt := time.Now()
	operation()
	return time.Since(startedAt)
}

func (s *samples) measure(operation func()) { *s = append(*s, timeOperation(operation)) }

func (s samples) quantile(fraction float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(fraction*float64(len(s)-1))]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }

// divideBy returns the median of s divided by the median of other.
func (s samples) divideBy(other samples) float64 {
	return float64(s.median()) / float64(other.median())
}

// formatRate formats the operations per second, where each sample timed operationCount operations.
func (s samples) formatRate(operationCount int) string {
	return fmt.Sprintf("%.0f/s", float64(operationCount)/s.median().Seconds())
}

func (s samples) String() string {
	return fmt.Sprintf("%s (p99 %s)", formatMillis(s.median()), formatMillis(s.quantile(0.99)))
}

func (s samples) formatWithMax() string {
	return fmt.Sprintf("%s (worst %s)", formatMillis(s.median()), formatMillis(slices.Max(s)))
}

// formatComparison formats the median duration of the peer, and creatura's speedup.
func formatComparison(peerName string, result e2etest.Comparison) string {
	return fmt.Sprintf("%s %s: %s", peerName, formatMillis(samples(result.Peer).median()), result.FormatSpeedup())
}

func formatMillis(duration time.Duration) string {
	if duration < time.Millisecond {
		return fmt.Sprintf("%.2f ms", duration.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f ms", duration.Seconds()*1000)
}

func formatMegabytes(byteCount int64) string { return fmt.Sprintf("%.0f MB", float64(byteCount)/1e6) }

func (b *bench) timeFsync() time.Duration {
	file, err := os.CreateTemp("", "fsync")
	b.requireNoError(err)
	defer os.Remove(file.Name())
	defer file.Close()
	var latencies samples
	for range 100 {
		latencies.measure(func() {
			_, err := file.Write(make([]byte, 400))
			b.requireNoError(err)
			b.requireNoError(file.Sync())
		})
	}
	return latencies.median()
}

// waitUntil polls isDone every interval, which limits the resolution of a measurement around it.
func (b *bench) waitUntil(interval time.Duration, isDone func() bool) {
	const timeout = 20 * time.Minute
	deadline := time.Now().Add(timeout)
	for !isDone() {
		if time.Now().After(deadline) {
			b.Fatalf("timed out after %v", timeout)
		}
		time.Sleep(interval)
	}
}

// readMemoryBytes returns a field of a process's status, such as VmRSS, in bytes.
func (b *bench) readMemoryBytes(pid int, field string) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	b.requireNoError(err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	b.requireNoError(err)
	return kibibytes << 10
}

// measureCPUPercent returns the percentage of one core that the process pid uses during the next duration.
func (b *bench) measureCPUPercent(pid int, duration time.Duration) float64 {
	readCPUTime := func() (total time.Duration) {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		b.requireNoError(err)
		for _, path := range threads {
			var threadTime time.Duration
			stat, _ := os.ReadFile(path)
			_, _ = fmt.Sscan(string(stat), &threadTime) // a thread that has exited counts as zero
			total += threadTime
		}
		return total
	}
	before := readCPUTime()
	time.Sleep(duration)
	return 100 * float64(readCPUTime()-before) / float64(duration)
}

// readLoopbackBytes returns the bytes sent on loopback, including headers. Under .ci/isolate all are the benchmark's.
func (b *bench) readLoopbackBytes() int64 {
	devices, err := os.ReadFile("/proc/net/dev")
	b.requireNoError(err)
	_, rest, _ := strings.Cut(string(devices), " lo:")
	var byteCount int64
	_, err = fmt.Sscan(rest, &byteCount)
	b.requireNoError(err)
	return byteCount
}

// sumDiskBytes returns the size of the allocated blocks under directory, because Badger's files are sparse.
func (b *bench) sumDiskBytes(directory string) int64 {
	var byteCount int64
	b.requireNoError(filepath.WalkDir(directory, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			byteCount += stat.Blocks * 512
		}
		return err
	}))
	return byteCount
}
