// Bench measures the built binary on loopback, with real processes, and prints
// each figure beside its target. It reads /proc, so it runs on Linux only.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/client"
)

type options struct {
	binary                           string
	entryCount, cellCount, peerCount int
	roundCount                       int
	largeFileBytes                   int64
	seed                             uint64
	idleDuration                     time.Duration
	// suitePattern selects the suites to run.
	suitePattern string
	// fillDirectory, if set, is where to create a home instead of running any suite.
	fillDirectory string
}

// bench is the state of one run. It implements ledgertest.T, so that it can use the test harness.
type bench struct {
	options
	tempDirectory, natsBinary string

	mu       sync.Mutex
	cleanups []func()
}

func parseOptions() options {
	var parsed options
	flag.StringVar(&parsed.binary, "binary", "creatura", "the binary to measure")
	flag.IntVar(&parsed.entryCount, "entries", 1_000_000, "number of entries in the large ledger")
	flag.IntVar(&parsed.cellCount, "cells", 200, "number of cells at one hub")
	flag.IntVar(&parsed.peerCount, "peers", 10, "number of cells that sync the large ledger and then idle")
	flag.IntVar(&parsed.roundCount, "rounds", 300, "number of samples for each median")
	flag.Uint64Var(&parsed.seed, "seed", uint64(time.Now().Unix()), "seed of the workload")
	flag.DurationVar(&parsed.idleDuration, "idle", time.Minute, "how long to measure an idle node")
	flag.Int64Var(&parsed.largeFileBytes, "file", 1<<30, "size of the largest file in bytes")
	flag.StringVar(&parsed.suitePattern, "run", "", "run only the suites that match this `regexp`")
	flag.StringVar(&parsed.fillDirectory, "fill", "", "only create a home with -entries in this new `directory`")
	isQuick := flag.Bool("quick", false, "use small sizes")
	flag.Parse()
	if *isQuick {
		parsed.entryCount = 20_000
		parsed.cellCount = 10
		parsed.peerCount = 1
		parsed.roundCount = 20
		parsed.idleDuration = 2 * time.Second
		parsed.largeFileBytes = 64 << 20
		parsed.suitePattern = cmp.Or(parsed.suitePattern, "files|commands|writes|large|agents|history")
	}
	return parsed
}

func main() {
	b := &bench{options: parseOptions()}
	var err error
	b.binary, err = filepath.Abs(b.binary)
	b.requireNoError(err)
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	go func() { b.Fatalf("%v", <-interrupted) }()

	if b.fillDirectory != "" {
		b.fillHome(b.fillDirectory)
		b.cleanUp()
		return
	}
	b.runSuites()
}

func (b *bench) runSuites() {
	pattern, err := regexp.Compile(b.suitePattern)
	b.requireNoError(err)
	b.tempDirectory, err = os.MkdirTemp("", "bench")
	b.requireNoError(err)
	defer os.RemoveAll(b.tempDirectory)
	fmt.Printf("seed %d, one fsync %s\n", b.seed, formatMillis(b.timeFsync()))
	for _, suite := range []struct {
		name string
		run  func(*bench)
	}{
		{"files", measureFiles},
		{"commands", measureCommands},
		{"writes", measureDurableWrites},
		{"spread", measurePropagation},
		{"large", measureLargeLedger},
		{"channels", measureChannels},
		{"agents", measureAgents},
		{"history", measureHistoryImport},
		{"usage", measureUsage},
		{"inbox", measureInbox},
		{"runs", measureRuns},
		{"roaming", measureRoaming},
		{"hub", measureHubLoad},
		{"features", measureFeatures},
		{"slowjoin", measureSlowJoin},
		{"reporter", measureReporterJoin},
		{"past", measurePastCells},
		{"scale", measureScaling},
		{"rebuild", measureRebuilds},
	} {
		if pattern.MatchString(suite.name) {
			fmt.Printf("\n%s\n", suite.name)
			suite.run(b)
			b.cleanUp()
		}
	}
}

func (*bench) Helper() {}

func (b *bench) Cleanup(cleanup func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, cleanup)
}

func (b *bench) Fatalf(format string, args ...any) {
	fmt.Fprintln(os.Stderr, fmt.Sprintf(format, args...))
	b.cleanUp()
	os.Exit(1)
}

func (b *bench) cleanUp() {
	b.mu.Lock()
	cleanups := b.cleanups
	b.cleanups = nil
	b.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

func (b *bench) requireNoError(err error) { ledgertest.RequireNoError(b, err) }

func (b *bench) newVessel(name string) *e2etest.Vessel { return e2etest.New(b, b.binary, name) }

func printResult(name, measurement, target string) {
	fmt.Printf("  %-48s %-36s %s\n", name, measurement, target)
}

func callNode[Req, Res any](b *bench, node *client.Client, method api.Method[Req, Res], request Req) Res {
	response, err := client.Call(context.Background(), node, method, request)
	b.requireNoError(err)
	return response
}
