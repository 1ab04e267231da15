package e2e

import (
	"fmt"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/workers"
)

func TestWakeBudgetStopsMentionLoop(t *testing.T) {
	t.Parallel()
	for _, agentCount := range []int{2, 3} {
		t.Run(fmt.Sprint(agentCount, " agents"), func(t *testing.T) {
			desk, laptop := newCellPair(t)
			agents := make([]*agent, agentCount)
			wakeResults := make([]<-chan e2etest.Result, agentCount)
			for i := range agents {
				agents[i] = startAgent([]*e2etest.Vessel{desk, laptop}[i%2], fmt.Sprint("agent-", i), "/tmp")
				agents[i].sendPrompt()
				wakeResults[i] = agents[i].startWakeHook()
			}
			e2etest.WaitForConvergence(desk, laptop)
			mentionNext := func(sender int) {
				text := fmt.Sprintf("@agent-%d the secret word", (sender+1)%agentCount)
				postMessage(agents[sender].vessel, "team", text, "--session", agents[sender].session)
			}
			handleWake := func(i int) {
				t.Helper()
				result := <-wakeResults[i]
				if result.ExitCode != 2 || !strings.Contains(result.Stderr, "fleet/chats:team") ||
					strings.Contains(result.Stderr, "secret word") {
					t.Fatalf("hook wake returned %+v", result)
				}
				agents[i].sendEvent("UserPromptSubmit", "prompt", "<task-notification>")
				readMessages(agents[i].vessel, "team", "--session", agents[i].session)
			}
			mentionNext(agentCount - 1)
			for turn := range agentCount * workers.MaxWakesByAgents {
				handleWake(turn % agentCount)
				mentionNext(turn % agentCount)
				wakeResults[turn%agentCount] = agents[turn%agentCount].startWakeHook()
			}
			e2etest.WaitForConvergence(desk, laptop)
			wake, err := client.Call(t.Context(), desk.NewClient(), api.AwaitWake, api.WakeRequest{Session: "agent-0"})
			requireNoError(t, err)
			if wake.Channel != "" || len(wakeResults[0]) > 0 ||
				getTeamChannel(desk, "--session", "agent-0").UnreadCount == 0 {
				t.Fatalf("AwaitWake returned %+v for an agent whose wake budget is exhausted", wake)
			}

			agents[0].sendPrompt()
			assertEqual(t, "the exit code of the superseded wake hook", (<-wakeResults[0]).ExitCode, 0)
			wakeResults[0] = agents[0].startWakeHook()
			handleWake(0) // the user's prompt has reset the budget
			wakeResults[0] = agents[0].startWakeHook()
			agents[agentCount-1].sendEvent("SessionEnd")
			task := addTask(laptop, "the secret word", "--to", "desk")
			result := <-wakeResults[0]
			if !strings.Contains(result.Stderr, task) || strings.Contains(result.Stderr, "secret word") {
				t.Errorf("hook wake returned %+v for an assigned task", result)
			}
			agents[1].sendEvent("SessionEnd")
			<-wakeResults[1]
		})
	}
}
