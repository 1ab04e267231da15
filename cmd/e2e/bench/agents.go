package main

import (
	"fmt"
	"path/filepath"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/work"
	"creatura/node/api"
)

// measureAgents times the guard with 10,000 reservations.
func measureAgents(b *bench) {
	const (
		holderCount    = 100
		globsPerHolder = 100
	)
	desk := b.newVessel("desk").Init()
	desk.RunProgram("git", "init", "-q", "-b", "main", ".")
	desk.Run("node", "start")
	workload := e2etest.NewWorkload(b.seed, 0, 0)
	node := desk.NewClient()
	suffixes := []string{".go", "/**", "/*.{ts,tsx}"}
	for holder := range holderCount {
		request := api.ReserveRequest{Session: fmt.Sprint("holder-", holder)}
		for i := range globsPerHolder {
			prefix := fmt.Sprintf("src/%s/%s-%d-%d", workload.NextSlug(), workload.NextSlug(), holder, i)
			glob := prefix + suffixes[workload.IntN(len(suffixes))]
			request.Paths = append(request.Paths, work.Path{Repo: filepath.Base(desk.Dir), Path: glob})
		}
		callNode(b, node, api.Reserve, request)
	}
	guard := command{
		name:  "hook guard, 10,000 reservations",
		input: formatHookEvent(desk, "PreToolUse"),
		args:  splitArgs("hook guard"),
	}
	b.timeCommands(desk, b.newCommandJobs(desk, guard))
}
