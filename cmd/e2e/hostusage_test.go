//go:build hosts

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/turns"
	"creatura/node/api"
)

var billingSeed = flag.Uint64("billing-seed", 1, "the seed of TestHostUsageEqualsBillOfRandomSessions")

func sumUsage(vessel *e2etest.Vessel) (sum billedTokens) {
	for _, row := range listUsage(vessel) {
		sum = sum.add(billedTokens{row.InputTokens, row.CachedTokens, row.OutputTokens})
	}
	return sum
}

// getRecordedBill omits the requests for a title, except for Claude Code. The other tools record them nowhere.
func (h *hostTool) getRecordedBill() billedTokens {
	total, titles := h.getBills()
	if h.name == "claude" {
		return total
	}
	return billedTokens{total.input - titles.input, total.cached - titles.cached, total.output - titles.output}
}

// assertUsageEqualsBill checks the live totals on viewer, that an import adds nothing to them, and that an import into
// an empty ledger gives the same.
func (h *hostTool) assertUsageEqualsBill(t *testing.T, viewer *e2etest.Vessel) {
	t.Helper()
	waitForNoDifference(t, func() string {
		if actual, expected := sumUsage(viewer), h.getRecordedBill(); actual != expected {
			return fmt.Sprintf("usage is %+v, and the bill is %+v", actual, expected)
		}
		return ""
	})
	liveRows := listUsage(h.vessel, "--by", "session")
	h.vessel.Run("history", "import")
	assertEqual(t, "usage after an import", listUsage(h.vessel, "--by", "session"), liveRows)

	emptyHome := h.vessel.Path("empty")
	h.vessel.Run("cell", "init", "--home", emptyHome)
	defer h.vessel.Run("node", "stop", "--home", emptyHome)
	h.vessel.Run("history", "import", h.name, "--home", emptyHome)
	totalsBySession := map[string]api.UsageTotals{}
	for _, row := range listUsage(h.vessel, "--by", "session", "--home", emptyHome) {
		totalsBySession[row.Key] = row.UsageTotals
	}
	assertEqual(t, "the number of imported sessions", len(totalsBySession), len(liveRows))
	for _, row := range liveRows {
		assertEqual(t, "the imported usage of "+row.Key, totalsBySession[row.Key], row.UsageTotals)
	}
}

func TestHostRecordsOutputAndUsageWithSubagent(t *testing.T) {
	for _, name := range hostNames {
		t.Run(name, func(t *testing.T) {
			desk, laptop := newCellPair(t)
			host := newHostTool(t, desk, name, initRepository(desk))
			host.generatesTitles = true
			desk.Run("setup", name)
			// The command waits for Codex's subagent, which runs in the background, and stands in for the GitHub CLI.
			const command = "until [ -e sub.txt ]; do sleep 0.1; done; sleep 1; git add -A; " +
				"git -c user.name=Dev -c user.email=dev@example.com commit -q -m 'Add a greeting'; " +
				"echo https://example.com/dev/shop/pull/7 # gh pr create"
			host.setSubagentScript(host.newWriteCall("sub.txt"))
			host.runTurn(host.newWriteCall("hello.txt"), host.subagentCall, host.newShellCall(command))
			host.assertUsageEqualsBill(t, laptop)

			commitID := strings.TrimSpace(runScript(desk, "git rev-parse HEAD"))
			e2etest.WaitForConvergence(desk, laptop)
			story := e2etest.RunJSON[api.Story](laptop, "show", commitID)
			assertEqual(t, "the claims", len(laptop.ListWork("--all")), 1)
			summary := story.Sessions[0]
			assertEqual(t, "turns", summary.TurnCount, 1)
			assertEqual(t, "commits", summary.Commits, []turns.Commit{{ID: commitID, Subject: "Add a greeting"}})
			assertEqual(t, "pull requests", summary.PullRequests, []string{"https://example.com/dev/shop/pull/7"})
			changes := map[string]uint64{}
			for _, file := range summary.Files {
				changes[file.Path] = file.AddedCount
			}
			assertEqual(t, "added lines", changes, map[string]uint64{"hello.txt": 1, "sub.txt": 1})
			assertEqual(t, "the cost is known", summary.CostUSD != nil && *summary.CostUSD > 0, true)
		})
	}
}

func TestHostUsageEqualsBillOfRandomSessions(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			player := sessionPlayer{startInteractiveSession(t, name)}
			steps := player.listSteps()
			random := rand.New(rand.NewPCG(*billingSeed, uint64(len(name))))
			for _, index := range random.Perm(len(steps)) {
				t.Logf("seed %d: %s", *billingSeed, steps[index].name)
				steps[index].play()
			}
			player.exit()
			player.assertUsageEqualsBill(t, player.viewer)
		})
	}
}

// sessionPlayer's steps each start and end with the tool at its prompt.
type sessionPlayer struct{ *interactiveSession }

type sessionStep struct {
	name string
	play func()
}

func (p sessionPlayer) listSteps() []sessionStep {
	resumeFlags := map[string][]string{"claude": {"--continue"}, "codex": {"resume", "--last"}}[p.name]
	forkFlags := map[string][]string{"claude": {"--continue", "--fork-session"}, "codex": {"fork", "--last"}}[p.name]
	relaunch := func(flags []string) func() {
		return func() {
			p.exit()
			p.launch(flags...)
		}
	}
	runCommand := func(command string) func() {
		return func() {
			p.submit(command)
			p.press("") // It takes a moment.
			p.playTurn()
		}
	}
	return []sessionStep{
		{"subagent", func() { p.playTurn(p.subagentCall) }},
		{"Esc", p.playInterruptedTurn},
		{"clear", runCommand("/clear")},
		{"compact", runCommand("/compact")},
		{"resume", relaunch(resumeFlags)},
		{"fork", relaunch(forkFlags)},
		{"release", func() { p.playTurn(p.newMCPCall("release", arguments{"text": "Done"})) }},
		{"node restart", p.playTurnWithoutNode},
	}
}

// playTurn returns when the model has answered the last request, and the tool has had time to record that.
func (p sessionPlayer) playTurn(script ...toolCall) {
	prompt := fmt.Sprint("Prompt ", rand.Uint32())
	p.submit(prompt, script...)
	waitUntil(p.t, "the turn has ended", func() bool {
		billBefore, _ := p.getBills()
		p.press("")
		billAfter, _ := p.getBills()
		return p.hasReceived(prompt) && billAfter == billBefore
	})
}

func (p sessionPlayer) playInterruptedTurn() {
	_ = os.Remove(p.vessel.Path("shop", "started")) // It may not exist.
	p.submit("Run it", p.newAskingCall())
	p.waitForPermissionDialog()
	p.press("\r")
	waitUntil(p.t, "the command is running", func() bool { return p.hasFile("started") })
	p.press(escapeKey)
	p.waitForState("after Esc", api.StateIdle)
}

func (p sessionPlayer) playTurnWithoutNode() {
	p.vessel.KillNode()
	p.playTurn() // Its first hook starts the node again.
	p.vessel.KillNode()
	p.vessel.StartNode()
}

func (p sessionPlayer) exit() {
	p.submit(p.exitCommand)
	waitUntil(p.t, "the tool has exited", func() bool {
		select {
		case <-p.terminal.Exited:
			return true
		default:
			return false
		}
	})
}
