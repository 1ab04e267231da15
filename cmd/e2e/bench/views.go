package main

import (
	"fmt"
	"os/exec"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/node/api"
	"creatura/node/client"
)

// measureViews times watch, search and the web page on viewer, with 500 sessions open on busy.
func measureViews(b *bench, busy, viewer *e2etest.Vessel) {
	workload := e2etest.NewWorkload(b.seed, 99, 0)
	writer := busy.NewClient()
	for range 500 {
		claim := workload.NextClaim()
		callNode(b, writer, api.Claim, api.ClaimRequest{Goal: claim.Goal, SessionContext: claim.SessionContext})
	}
	b.waitForStableDigests([]*e2etest.Vessel{busy, viewer})
	measureWatch(b, writer, viewer)
	measureSearch(viewer)
	measurePage(b, writer, viewer)
}

// measureViewUpdates times from the start of a claim on writer until waitForText finds its goal in a view.
func measureViewUpdates(b *bench, viewName string, writer *client.Client, waitForText func(string)) {
	var latencies samples
	for i := range min(20, 1+b.roundCount/5) {
		time.Sleep(400 * time.Millisecond)
		goal := fmt.Sprintf("News %d for %s", i, viewName)
		latencies.measure(func() {
			callNode(b, writer, api.Claim, api.ClaimRequest{Goal: goal})
			waitForText(goal)
		})
	}
	printResult(viewName+" shows a claim of another cell", latencies.formatWithMax(), "target 100 ms")
}

func measureWatch(b *bench, writer *client.Client, viewer *e2etest.Vessel) {
	var latencies samples
	for i := range 9 {
		var terminal *e2etest.Terminal
		latencies.measure(func() {
			terminal = e2etest.NewTerminal(b, viewer.NewCommand("watch"), 120, 40)
			terminal.WaitForText("● working")
		})
		if i == 0 {
			measureViewUpdates(b, "watch", writer, terminal.WaitForText)
		}
		terminal.Type("q")
		<-terminal.Exited
	}
	printResult("watch's first view", latencies.formatWithMax(), "target 300 ms")
}

func measureSearch(viewer *e2etest.Vessel) {
	for _, query := range []string{"refunds", "no-such-word", "flaky timeout staging cursor schema"} {
		var latencies samples
		for range 9 {
			latencies.measure(func() { viewer.Run("search", query) })
		}
		printResult("search "+query, latencies.formatWithMax(), "target 100 ms")
	}
}

func measurePage(b *bench, writer *client.Client, viewer *e2etest.Vessel) {
	if _, err := exec.LookPath("chromium"); err != nil {
		fmt.Println("  chromium is not on the PATH, so the page is not measured")
		return
	}
	tab := browser.Open(b)
	tab.Resize(1360, 820)
	url := e2etest.RunJSON[api.WebAddress](viewer, "web").URL + "#board"
	waitForPaint := func(text string) {
		tab.WaitForText(text)
		tab.Eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
	}
	var latencies samples
	for range 9 {
		tab.Navigate("about:blank")
		latencies.measure(func() {
			tab.Navigate(url)
			waitForPaint("machines online")
		})
	}
	printResult("the page's first view", latencies.formatWithMax(), "target 300 ms")
	measureViewUpdates(b, "the page", writer, waitForPaint)
}
