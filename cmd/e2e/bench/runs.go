package main

import (
	"os"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/controlkey"
)

// measureRuns uses a script in place of the host tool. The script reports its start through a named pipe.
func measureRuns(b *bench) {
	server := b.newVessel("server").Init()
	laptop := b.growFleet([]*e2etest.Vessel{server}, 2)[1].NewClient()
	server.RunProgram("sh", "-ec", `mkfifo started; mkdir bin
		printf '#!/bin/sh\necho >~/started\n' >bin/claude; chmod +x bin/claude
		git init -q shop; cd shop; for i in $(seq 1000); do echo $i >$i; done
		git add .; git -c user.name=a -c user.email=a@example.com commit -qm first`)
	server.Env = append(server.Env, "PATH="+server.Path("bin")+":/usr/bin:/bin")
	passphrase := e2etest.RunJSON[struct{ Passphrase string }](server, "control", "enable", "--run", "shop").Passphrase
	request := api.RunRequest{Prompt: "Look", Repo: "shop"}
	key, err := controlkey.Unlock(callNode(b, laptop, api.PrepareRun, request).ControlKey, passphrase)
	b.requireNoError(err)

	var starts, checkouts samples
	for range min(b.roundCount, 20) {
		draft := callNode(b, laptop, api.PrepareRun, request)
		var task api.Task
		starts.measure(func() {
			signed, err := key.SignRun(draft)
			b.requireNoError(err)
			task = callNode(b, laptop, api.AddRun, signed)
			_, err = os.ReadFile(server.Path("started"))
			b.requireNoError(err)
		})
		for !task.State.IsFinal() {
			task = callNode(b, laptop, api.AwaitTask,
				api.AwaitTaskRequest{ID: task.ID.String(), State: task.State, Note: task.Note, Timeout: api.MaxWait})
		}
		time.Sleep(500 * time.Millisecond) // The supervisor removes the worktree meanwhile.
		checkouts.measure(
			func() { server.RunProgram("git", "-C", "shop", "worktree", "add", "-q", "--detach", "../plain") },
		)
		server.RunProgram("git", "-C", "shop", "worktree", "remove", "../plain")
	}
	printResult("from a signed run to the tool's process, 1,000 files", starts.String(), "target 300 ms plus git")
	printResult("git worktree add alone", checkouts.String(), "")
}
