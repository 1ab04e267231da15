package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// measureScaling compares the latency of common operations on a short and a very long history.
func measureScaling(b *bench) {
	small, _ := b.newFilledVessel(1000)
	large, _ := b.newFilledVessel(b.entryCount)
	huge, ledgerBytes := b.newFilledVessel(10 * b.entryCount)
	for _, vessel := range []*e2etest.Vessel{small, large, huge} {
		vessel.Run("node", "start")
	}
	time.Sleep(b.idleDuration / 2) // for the stores to compact what was just written
	fmt.Printf(" 1000 entries, and %d\n", 10*b.entryCount)
	b.compareJobs(b.roundCount, b.newCommonJobs(small), b.newCommonJobs(huge), "target 1.2x")

	var afterStop, afterKill, whoAfterKill samples
	for range 5 {
		huge.Run("node", "stop")
		afterStop.measure(func() { huge.Run("cell", "digest") })
		huge.KillNode()
		afterKill.measure(func() { huge.Run("cell", "digest") })
		huge.KillNode()
		whoAfterKill.measure(func() { huge.Run("who") })
	}
	printResult("from a stop to the first response", afterStop.formatWithMax(), "target 500 ms")
	printResult("from a kill to the first response", afterKill.formatWithMax(), "target 500 ms")
	printResult("the same for who, with nine cells offline", whoAfterKill.formatWithMax(), "target 500 ms")
	b.reportDiskUsage(huge, ledgerBytes)

	fmt.Printf(" the first page, at %d entries\n", 10*b.entryCount)
	for _, commandLine := range []string{
		"cell ledger --kind warning --limit 20", "cell ledger --kind release --limit 20", "who --all --repo docs --limit 20",
	} {
		var latencies samples
		for range 5 {
			latencies.measure(func() { huge.Run(splitArgs(commandLine)...) })
		}
		printResult(commandLine, latencies.formatWithMax(), "target 100 ms")
	}

	fmt.Printf(" what must read history: %d entries, and %d\n", b.entryCount, 10*b.entryCount)
	for _, commandLine := range []string{
		"search no-such-word", "who --all --repo docs", "cell export --out /dev/null",
		"doctor",
	} {
		var shortHistory, longHistory samples
		shortHistory.measure(func() { large.Run(splitArgs(commandLine)...) })
		longHistory.measure(func() { huge.Run(splitArgs(commandLine)...) })
		printResult(commandLine, formatMillis(shortHistory[0])+", "+formatMillis(longHistory[0]),
			fmt.Sprintf("%.1fx (linear is 10x)", longHistory.divideBy(shortHistory)))
	}
}

// newCommonJobs returns a job for each common operation of the CLI, the MCP server and the web page.
func (b *bench) newCommonJobs(vessel *e2etest.Vessel) []job {
	jobs := b.newCommandJobs(vessel,
		command{
			name:           "channel post",
			args:           splitArgs("channel post team", "The checkout is fixed"),
			expectedOutput: "Posted",
		},
		command{name: "channel read", args: splitArgs("channel read team --limit 20")},
		command{name: "channel list", args: splitArgs("channel list"), expectedOutput: "team"},
		command{name: "task list", args: splitArgs("task list")},
		command{name: "reserve", args: splitArgs("reserve src/** --session holder")},
		command{name: "memory put", args: splitArgs("memory put fleet/api:auth", "Tokens last an hour")},
		command{name: "memory get", args: splitArgs("memory get fleet/api:auth"), expectedOutput: "an hour"},
		command{name: "search", args: splitArgs("search the")},
		command{name: "cell digest", args: splitArgs("cell digest")},
		command{name: "node status", args: splitArgs("node status")})
	jobs = append(b.newCoreJobs(vessel), jobs...)
	mcp := b.startMCP(vessel)
	for _, tool := range []jsonCall{
		{"who", `{"all":true}`},
		{"goal", `{"text":"Fix the checkout"}`},
		{"progress", `{"text":"Half way"}`},
		{"release", `{"text":"Merged"}`},
		{"tasks", "{}"},
		{"post", `{"channel":"team","text":"Merged"}`},
		{"read", `{"channel":"team","newest":true}`},
		{"notes", "{}"},
	} {
		jobs = append(jobs, job{name: "MCP " + tool.name, run: func() { mcp.callTool(tool.name, tool.params) }})
	}
	pageURL, err := url.Parse(e2etest.RunJSON[api.WebAddress](vessel, "web").URL)
	b.requireNoError(err)
	for _, method := range []jsonCall{
		{"who", "{}"},
		{"timeline", `{"hours":1}`},
		{"activity", `{"hours":1}`},
		{"route", fmt.Sprintf(`{"claim":%q}`, vessel.Claim("A route"))},
		{"read", `{"ref":"team"}`},
	} {
		run := func() { b.callWebAPI(pageURL, method.name, method.params) }
		jobs = append(jobs, job{name: "the page's " + method.name, run: run})
	}
	return jobs
}

func (b *bench) callWebAPI(pageURL *url.URL, method, params string) {
	endpoint := "http://" + pageURL.Host + "/api/" + method
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, endpoint,
		strings.NewReader(params))
	b.requireNoError(err)
	request.Header.Set("Authorization", "Bearer "+pageURL.Query().Get("token"))
	response, err := http.DefaultClient.Do(request)
	b.requireNoError(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	b.requireNoError(err)
	if response.StatusCode != http.StatusOK {
		b.Fatalf("%s returned %s: %s", method, response.Status, body)
	}
}

// compareJobs runs the same jobs on a small and a large fleet, interleaved, and prints the ratio for each.
func (b *bench) compareJobs(roundCount int, smallJobs, largeJobs []job, target string) {
	latencies := b.runInterleaved(roundCount, slices.Concat(smallJobs, largeJobs))
	for i, timedJob := range smallJobs {
		small, large := latencies[i], latencies[i+len(smallJobs)]
		printResult(timedJob.name, formatMillis(small.median())+", "+formatMillis(large.median()),
			fmt.Sprintf("%.2fx (%s)", large.divideBy(small), target))
	}
}
