package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// croc is the baseline for file transfers. It uses a private relay on loopback, never the public one.
type croc struct {
	*bench
	path, relayAddress string
}

func (b *bench) findFreePorts(count int) (ports []string) {
	for range count {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		b.requireNoError(err)
		defer listener.Close()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}

// startCroc starts a relay, or returns nil if croc is not installed.
func (b *bench) startCroc() *croc {
	path, err := exec.LookPath("croc")
	if err != nil {
		fmt.Println("  croc is not on the PATH, so there is nothing to compare with")
		return nil
	}
	ports := b.findFreePorts(5) // croc's default number of ports
	relay := b.newVessel("relay").NewProgramCommand(path, "relay", "--host", "127.0.0.1", "--ports",
		strings.Join(ports, ","))
	b.requireNoError(relay.Start())
	b.Cleanup(func() { e2etest.KillProcess(relay) })
	time.Sleep(500 * time.Millisecond)
	return &croc{bench: b, path: path, relayAddress: "127.0.0.1:" + ports[0]}
}

// timeTransfer times from the sender's start until the receiver has the file.
func (c *croc) timeTransfer(source, destination *e2etest.Vessel, name string) time.Duration {
	secret := fmt.Sprint("CROC_SECRET=", 1000+rand.IntN(9000), "-bench-", rand.Uint32())
	// The data is random, so compressing it would only slow croc down.
	flags := []string{"--relay", c.relayAddress, "--relay6", "", "--yes", "--ignore-stdin", "--no-compress"}
	sender := source.NewProgramCommand(c.path, append(flags, "send", "--no-local", name)...)
	receiver := destination.NewProgramCommand(c.path, flags...)
	sender.Env = append(sender.Env, secret)
	receiver.Env = append(receiver.Env, secret)
	senderStderr, err := sender.StderrPipe()
	c.requireNoError(err)
	startedAt := time.Now()
	c.requireNoError(sender.Start())
	lines := bufio.NewScanner(senderStderr)
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "Code is") {
			break
		}
	}
	go func() { _, _ = io.Copy(io.Discard, senderStderr) }()
	const connectDelay = 30 * time.Millisecond // for the sender to reach the relay; not counted
	time.Sleep(connectDelay)
	destination.RequireSuccess(destination.RunCommand(receiver))
	elapsed := time.Since(startedAt) - connectDelay
	c.requireNoError(sender.Wait())
	return elapsed
}

func measureFiles(b *bench) {
	desk := b.newVessel("desk").Init()
	laptop := desk.Endorse(b.newVessel("laptop"))
	e2etest.WaitForConvergence(desk, laptop)
	baseline := b.startCroc()
	nodePIDs := []int{desk.GetStatus().PID, laptop.GetStatus().PID}
	idleBytes := max(b.readMemoryBytes(nodePIDs[0], "VmRSS"), b.readMemoryBytes(nodePIDs[1], "VmRSS"))
	var clientPeakBytes int64
	for _, fileBytes := range slices.Compact([]int64{4 << 10, 64 << 20, b.largeFileBytes}) {
		file, err := os.Create(desk.Path("file"))
		b.requireNoError(err)
		_, err = io.CopyN(file, rand.NewChaCha8([32]byte{byte(b.seed)}), fileBytes)
		b.requireNoError(err)
		b.requireNoError(file.Sync())
		b.requireNoError(file.Close())
		verifyAndRemove := func() {
			laptop.RunProgram("cmp", "file", desk.Path("file"))
			b.requireNoError(os.Remove(laptop.Path("file")))
			syscall.Sync() // The next transfer must not wait for the disk to finish this one.
		}
		timeOwn := func() time.Duration {
			share := desk.NewCommand("cell", "share", "file", "--json")
			var fetch *exec.Cmd
			var shared api.Shared
			elapsed := timeOperation(func() {
				b.requireNoError(json.Unmarshal([]byte(desk.RequireSuccess(desk.RunCommand(share))), &shared))
				fetch = laptop.NewCommand("cell", "fetch", shared.ID.String())
				laptop.RequireSuccess(laptop.RunCommand(fetch))
			})
			clientPeakBytes = max(clientPeakBytes, getPeakRSS(share), getPeakRSS(fetch))
			for _, vessel := range []*e2etest.Vessel{desk, laptop} {
				vessel.Run("cell", "clean", shared.ID.String(), "--yes")
			}
			verifyAndRemove()
			return elapsed
		}
		timePeer := func() time.Duration {
			if baseline == nil {
				return 0
			}
			defer verifyAndRemove()
			return baseline.timeTransfer(desk, laptop, "file")
		}
		result := e2etest.CompareAlternately(int(min(9, (1<<30)/fileBytes)), timeOwn, timePeer)
		speedup := ""
		if baseline != nil {
			speedup = formatComparison("croc", result) + ", target 2x"
		}
		printResult("share and fetch "+humanize.IBytes(uint64(fileBytes)), samples(result.Own).formatWithMax(), speedup)
	}
	growthBytes := max(b.readMemoryBytes(nodePIDs[0], "VmHWM"), b.readMemoryBytes(nodePIDs[1], "VmHWM")) - idleBytes
	printResult("a node's growth; a command's size at most",
		formatMegabytes(growthBytes)+"; "+formatMegabytes(clientPeakBytes), "target 64 MB")
}

// getPeakRSS returns the peak RSS of an exited command in bytes. It is at least the RSS of this program at the fork,
// which is why the files suite runs first.
func getPeakRSS(cmd *exec.Cmd) int64 {
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return usage.Maxrss << 10
}
