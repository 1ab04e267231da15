package main

import (
	"fmt"
	"slices"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/work"
	"creatura/node/api"
)

// measureRebuilds times reads and the guard while each command that rebuilds the views runs on a large ledger.
func measureRebuilds(b *bench) {
	desk, _ := b.newFilledVessel(b.entryCount)
	desk.Run("memory", "create", "plans", "--class", "group")
	desk.Run("reserve", "src/**", "--repo", "example.com/dev/shop", "--session", "holder")
	secret := desk.Claim("A secret")
	lastValidSeq := fmt.Sprint(b.entryCount / writerCount / 2)
	for _, commandLine := range []string{
		"memory steward plans --to cell-1",
		"cell revoke --cell cell-2 --reason stolen --up-to " + lastValidSeq,
		"cell redact " + secret,
	} {
		measureDuringCommand(b, desk, splitArgs(commandLine))
	}
}

func measureDuringCommand(b *bench, desk *e2etest.Vessel, args []string) {
	desk.Run("node", "stop") // resets the peak RSS
	pid := desk.StartNode().PID
	node := desk.NewClient()
	callNode(b, node, api.Who, api.WhoRequest{}) // waits for the cells that are offline

	startedAt := time.Now()
	result := make(chan e2etest.Result, 1)
	go func() { result <- desk.TryRun(args...) }()
	var whoTimes, guardTimes, writeTimes samples
	for round := 0; len(result) == 0; round++ {
		request := api.GuardRequest{Session: fmt.Sprint("editor-", round)}
		request.Paths = []work.Path{{Repo: "example.com/dev/shop", Path: "src/cart.go"}}
		whoTimes.measure(func() { callNode(b, node, api.Who, api.WhoRequest{}) })
		guardTimes.measure(func() {
			if len(callNode(b, node, api.CheckEdit, request)) == 0 {
				b.Fatalf("the guard allowed an edit of a reserved path")
			}
		})
		if round%10 == 0 {
			writeTimes.measure(func() { callNode(b, node, api.Heartbeat, api.None{}) })
		}
		time.Sleep(5 * time.Millisecond)
	}
	desk.RequireSuccess(<-result)

	fmt.Printf(" %s %s: %s, peak %s\n", args[0], args[1], formatMillis(time.Since(startedAt)),
		formatMegabytes(b.readMemoryBytes(pid, "VmHWM")))
	printResult("who and the guard meanwhile", slices.Concat(whoTimes, guardTimes).formatWithMax(), "target 100 ms")
	printResult("a write meanwhile", writeTimes.formatWithMax(), "")
}
