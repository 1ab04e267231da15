package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
)

// measureInbox runs the two hooks of a Claude Code dialog at once, as that tool does, and answers from another cell.
func measureInbox(b *bench) {
	desk := b.newVessel("desk").Init()
	laptop := b.growFleet([]*e2etest.Vessel{desk}, 2)[1].NewClient()
	passphrase := e2etest.RunJSON[struct{ Passphrase string }](desk, "control", "enable", "--answer").Passphrase
	policy, err := controlkey.LoadPolicy(desk.Home().ControlPolicyPath())
	b.requireNoError(err)
	key, err := controlkey.Unlock(policy.Key, passphrase)
	b.requireNoError(err)
	startHook := func(event string, args ...string) *exec.Cmd {
		const format = `{"session_id":"s","hook_event_name":%q,"prompt":"Go","tool_name":"Bash","tool_input":{"command":"ls"}}`
		cmd := desk.NewCommand(args...)
		cmd.Env = append(cmd.Env, fmt.Sprint("CLAUDE_PID=", os.Getpid()))
		cmd.Stdin = strings.NewReader(fmt.Sprintf(format, event))
		b.requireNoError(cmd.Start())
		return cmd
	}
	b.requireNoError(startHook("UserPromptSubmit", "cell", "hook").Wait())

	var arrivals, answers samples
	for range min(b.roundCount, 40) {
		time.Sleep(time.Second) // The time between two dialogs.
		var record, ask *exec.Cmd
		var item api.InboxItem
		arrivals.measure(func() {
			record, ask = startHook("PermissionRequest", "cell", "hook"), startHook("PermissionRequest", "hook", "ask")
			item = waitForAnswerableItem(b, laptop)
		})
		b.requireNoError(record.Wait())
		details := callNode(b, laptop, api.GetInboxItem, api.ItemRequest{ID: item.ID.String()})
		answers.measure(func() {
			signed, err := key.Sign(controlkey.NewAnswer(details, api.Decision{Verdict: api.VerdictAllow}))
			b.requireNoError(err)
			callNode(b, laptop, api.SendAnswer, signed)
			b.requireNoError(ask.Wait())
		})
	}
	printResult("from a prompt's hooks to another cell's inbox", arrivals.String(), "target 50 ms")
	printResult("from an unlocked answer to the hook's exit", answers.String(), "target 100 ms")
}

func waitForAnswerableItem(b *bench, node *client.Client) api.InboxItem {
	var change api.Change
	for {
		change = callNode(b, node, api.AwaitChange, api.ChangeRequest{Seen: change.Version, Wait: api.MaxWait})
		if items := callNode(b, node, api.ListInbox, api.InboxRequest{}); len(items) > 0 && items[0].IsAnswerable {
			return items[0]
		}
	}
}
