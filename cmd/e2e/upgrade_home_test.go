//go:build upgrade && unix

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

const (
	redactedText = "the door code is plum-forty"
	// spooledSession is the session whose hook events no node has applied before the upgrade.
	spooledSession = "spooled-session"
)

// noteViewCommands print the same on every cell that reads all memories.
var noteViewCommands = []string{
	"memory ls fleet",
	"memory history fleet/api:auth",
	"memory get design/decisions:storage",
}

// storedViewCommands print the same whether or not the other cells are online.
var storedViewCommands = append([]string{
	"cell ledger",
	"cell whoami",
	"cell files",
	"task list --all",
	"memory list",
	"app list",
	"register list",
	"search checkout",
	"channel list",
	"channel list --session reader",
	"channel read team --session auditor",
	"channel read design/reviews --session auditor",
}, noteViewCommands...)

// allViewCommands adds those that depend on presence.
var allViewCommands = append([]string{"who --all", "cell list", "reservations"}, storedViewCommands...)

// oldFleet is a fleet of 0.1.0 cells that has used every feature.
type oldFleet struct {
	desk, laptop *e2etest.Vessel
	hub          *e2etest.Hub
	// pending has been endorsed and has not accepted yet, so it has never been online.
	pending *e2etest.Vessel
	// session is a hook session on desk, in the middle of a turn.
	session *agent
	// patchClaim is the claim that desk handed off with a patch, and file the id of a file that desk shared.
	patchClaim, file string
}

func newOldFleet(t *testing.T) *oldFleet {
	fleet := &oldFleet{desk: oldVersion.newVessel(t, "desk").Init(), pending: oldVersion.newVessel(t, "pending")}
	fleet.hub = oldVersion.startHub(t, fleet.desk)
	fleet.laptop = fleet.desk.Invite(oldVersion.newVessel(t, "laptop"))
	fleet.pending.Run("cell", "request", "--name", "pending", "--out", fleet.desk.Path("request"))
	fleet.desk.Run("cell", "endorse", "--request", "request", "--out", fleet.pending.Path("endorsement"))
	fleet.addHandOffWithPatch()
	fleet.addRevocationAndRedaction(t)
	fleet.addWork()
	fleet.addMemories(t)
	fleet.file = shareFile(fleet.desk, "report.bin", generateContent(300_000)).ID.String()
	waitForSameEntries(t, fleet.desk, fleet.laptop)
	return fleet
}

func (f *oldFleet) addHandOffWithPatch() {
	runScript(f.desk, `git init -q --bare -b main shop.git
		git clone -q shop.git shop 2>/dev/null; cd shop
		git checkout -qb main; echo first > edited; git add .; git commit -qm first; git push -q origin main`)
	runScript(f.laptop, "git clone -q "+f.desk.Path("shop.git")+" shop")
	runScript(f.desk, `git checkout -qb fix; $C cell claim --goal 'Fix the checkout'
		echo unpushed >> edited; git commit -qam unpushed; echo uncommitted >> edited; echo new > untracked
		$C cell handoff --patch --reason 'out of time'`)
	f.patchClaim = f.desk.ListWork("--all")[0].Claim.String()
}

func (f *oldFleet) addRevocationAndRedaction(t *testing.T) {
	stolen := f.desk.Invite(oldVersion.newVessel(t, "stolen"))
	stolen.Claim("before the theft")
	f.desk.WaitForState("before the theft", api.StateWorking)
	f.desk.Run("cell", "revoke", "--cell", "stolen", "--reason", "left on a train")
	stolen.Run("node", "stop")
	f.desk.Run("cell", "redact", postMessage(f.desk, "team", redactedText).ID.String())
}

func (f *oldFleet) addWork() {
	blocked := f.laptop.Claim("Migrate the orders", "--repo", "example.com/dev/shop", "--branch", "orders")
	f.laptop.Run("cell", "progress", "--claim", blocked, "--row", "waiting for the schema", "--blocked")
	f.desk.Run("cell", "release", "--claim", f.desk.Claim("Write the docs"), "--evidence", "merged")
	f.laptop.Run("cell", "warn", "--text", "staging is down")

	ended := startAgent(f.laptop, "ended-session", f.laptop.Path("shop"))
	ended.sendPrompt()
	ended.sendEvent("PostToolUse", "tool_name", "Bash")
	ended.sendEvent("Stop")
	ended.sendEvent("SessionEnd")
	f.session = startAgent(f.desk, "live-session", f.desk.Path("shop"))
	f.session.sendPrompt()
	f.session.sendEvent("PostToolUse", "tool_name", "Read")

	done := addTask(f.desk, "a finished task")
	addTask(f.desk, "a dependent task", "--after", done)
	f.desk.Run("task", "take", done, "--session", "finisher")
	f.desk.Run("cell", "release", "--session", "finisher", "--evidence", "done")
	f.desk.Run("task", "withdraw", addTask(f.desk, "a withdrawn task"))
	f.laptop.Run("task", "take", addTask(f.laptop, "a taken task"), "--session", "taker")
	f.laptop.RunIn(f.laptop.Path("shop"), "reserve", "auth/**", "--session", "taker")
}

func (f *oldFleet) addMemories(t *testing.T) {
	f.desk.Run("memory", "put", "fleet/api:auth", "use tokens")
	f.desk.Run("memory", "put", "fleet/api:auth", "use cookies")
	f.desk.Run("memory", "put", "fleet/obsolete", "to be removed")
	f.desk.Run("memory", "rm", "fleet/obsolete")
	f.desk.Run("memory", "create", "design", "--class", "group")
	f.desk.Run("memory", "share", "design", "--with", "laptop,"+findPendingCell(f.desk), "--write")
	f.desk.Run("memory", "put", "design/decisions:storage", "an append-only log")
	f.desk.Run("channel", "create", "design/reviews")
	f.desk.Run("register", "add", "design/reviews", "--attendee", "laptop", "--role", "WATCH")
	postMessage(f.desk, "design/reviews", "the checkout needs a review")
	first := postMessage(f.desk, "team", "read before the upgrade")
	waitForSameEntries(t, f.desk, f.laptop)
	for _, vessel := range []*e2etest.Vessel{f.desk, f.laptop} {
		readMessages(vessel, "team", "--session", "reader")
	}
	postMessage(f.laptop, "team", "unread before the upgrade", "--reply-to", first.ID.String(), "--session", "taker")
}

// findPendingCell returns the id of the only cell that has not written its Hello.
func findPendingCell(vessel *e2etest.Vessel) string {
	cells := vessel.ListCells()
	index := slices.IndexFunc(cells, func(cell api.Cell) bool { return cell.Name == "" })
	return cells[index].Cell.String()
}

// captureAllViews returns the views of desk and laptop, once reading them writes no more read markers.
func (f *oldFleet) captureAllViews(t *testing.T) map[*e2etest.Vessel]views {
	captured := map[*e2etest.Vessel]views{}
	for range 2 {
		waitForLiveCells(t, f.desk, f.laptop)
		waitForSameEntries(t, f.desk, f.laptop)
		for _, vessel := range []*e2etest.Vessel{f.desk, f.laptop} {
			captured[vessel] = captureViews(vessel, allViewCommands)
		}
	}
	return captured
}

// markSessionEnded converts the rows of 0.1.0, which reports a session that exited as handed off. The state "ended" is
// listed just before "released".
func markSessionEnded(rows []any, session string) {
	getField := func(row any, name string) any { return row.(map[string]any)[name] }
	index := slices.IndexFunc(rows, func(row any) bool { return getField(row, "session") == session })
	rows[index].(map[string]any)["state"] = "ended"
	for ; getField(rows[index+1], "state") == "handed-off"; index++ {
		rows[index], rows[index+1] = rows[index+1], rows[index]
	}
}

// waitForLiveCells blocks until each vessel has received the presence of every other.
func waitForLiveCells(t *testing.T, vessels ...*e2etest.Vessel) {
	t.Helper()
	for _, vessel := range vessels {
		waitUntil(t, vessel.Name+" reaches the other cells", func() bool {
			cells := vessel.ListCells()
			return len(slices.DeleteFunc(cells, func(cell api.Cell) bool { return !cell.IsReachable })) == len(vessels)
		})
	}
}

// spoolEventsAndKill leaves one whole session in the spool of vessel, and its store as a crash does.
func spoolEventsAndKill(t *testing.T, vessel *e2etest.Vessel) {
	node, err := os.FindProcess(vessel.GetStatus().PID)
	requireNoError(t, err)
	freezeProcess(t, node.Pid)
	session := startAgent(vessel, spooledSession, vessel.Dir)
	session.sendPrompt()
	session.sendEvent("PostToolUse", "tool_name", "Grep")
	session.sendEvent("Stop")
	session.sendEvent("SessionEnd")
	requireNoError(t, node.Kill())
	events, err := os.ReadDir(vessel.Home().SpoolDirectory())
	requireNoError(t, err)
	assertEqual(t, "spooled event count", len(events), 4)
}

func TestUpgradePreservesHome(t *testing.T) {
	t.Parallel()
	for _, nodeState := range []string{"stopped", "running", "killed"} {
		t.Run(nodeState, func(t *testing.T) {
			t.Parallel()
			fleet := newOldFleet(t)
			desk := fleet.desk
			laptop := fleet.laptop
			expected := fleet.captureAllViews(t)
			for _, captured := range expected {
				markSessionEnded(captured["who --all"].([]any), "ended-session")
			}
			oldPID := desk.GetStatus().PID
			switch nodeState {
			case "stopped":
				desk.Run("node", "stop")
			case "killed":
				spoolEventsAndKill(t, desk)
			}

			// With no peer or hub online, the data can come only from the home.
			fleet.hub.Stop()
			laptop.Run("node", "stop")
			upgradeVessel(desk)
			offlineViews := views{}
			for _, command := range storedViewCommands {
				offlineViews[command] = expected[desk][command]
			}
			var ignored []string
			if nodeState == "killed" {
				ignored = []string{spooledSession, assertSpooledSessionApplied(t, desk)}
			}
			waitForViews(t, desk, offlineViews, ignored...)
			if desk.GetStatus().PID == oldPID {
				t.Fatalf("the 0.1.0 node (pid %d) was not replaced", oldPID)
			}

			upgradeVessel(laptop)
			upgradeVessel(fleet.hub.Vessel)
			fleet.hub.Start()
			for _, vessel := range []*e2etest.Vessel{laptop, desk} {
				waitForViews(t, vessel, expected[vessel], ignored...)
				assertLedgerValid(t, vessel)
				assertEqual(t, "files with the redacted text",
					e2etest.FindFilesContaining(t, string(vessel.Home()), redactedText), nil)
			}
			assertWorkContinues(t, fleet)
		})
	}
}

// assertSpooledSessionApplied checks that each spooled event was applied once, and returns the session's claim id.
func assertSpooledSessionApplied(t *testing.T, vessel *e2etest.Vessel) string {
	sessions := slices.DeleteFunc(vessel.ListWork("--all"), func(row api.Work) bool {
		return row.Session != spooledSession
	})
	assertEqual(t, "claims of the spooled session", len(sessions), 1)
	claim := sessions[0].Claim.String()
	assertSummaries(t, listEntries(vessel, "--path", claim)[1:], "progress Grep×1", "handoff the session ended")
	return claim
}

// assertWorkContinues finishes, after the upgrade, what the fleet began before it.
func assertWorkContinues(t *testing.T, fleet *oldFleet) {
	desk := fleet.desk
	laptop := fleet.laptop
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		unread := readMessages(vessel, "team", "--unread", "--session", "reader")
		assertEqual(t, "unread on "+vessel.Name, unread, []string{"unread before the upgrade"})
	}
	assertSubstrings(t, fleet.session.tryEdit("auth/login.go"), `"deny"`, "auth/**")
	fleet.session.sendEvent("Stop")
	waitUntil(t, "the turn's progress counts the tool call from before the upgrade", func() bool {
		return slices.Contains(summarizeEntries(listEntries(laptop)), "progress Read×1")
	})

	laptop.Run("cell", "fetch", fleet.file)
	assertFileContent(laptop, "report.bin", generateContent(300_000))
	runScript(laptop, "$C cell resume "+fleet.patchClaim)
	assertEqual(t, "the resumed worktree", runScript(laptop, describeWorktree), runScript(desk, describeWorktree))
	assertEqual(t, "the next task",
		e2etest.RunJSON[api.Task](laptop, "task", "take", "--session", "next").Goal, "a dependent task")

	server := desk.Invite(newVersion.newVessel(t, "server"))
	waitUntil(t, "a new member reads the history", func() bool {
		return strings.Contains(strings.Join(readMessages(server, "team"), "\n"), "unread before the upgrade")
	})
}

func TestUpgradePreservesHubData(t *testing.T) {
	t.Parallel()
	fleet := newOldFleet(t)
	expected := captureViews(fleet.laptop, noteViewCommands)
	for _, vessel := range []*e2etest.Vessel{fleet.laptop, fleet.desk} {
		vessel.Run("cell", "sync")
	}
	expectedEntries := listOldKindEntries(fleet.desk)
	for _, vessel := range []*e2etest.Vessel{fleet.laptop, fleet.desk} {
		vessel.Run("node", "stop")
	}
	fleet.hub.Stop()
	upgradeVessel(fleet.hub.Vessel)
	fleet.hub.Start()

	// No other cell is online, so everything comes from the hub's data.
	reader := fleet.pending
	upgradeVessel(reader)
	reader.Run("cell", "accept", "--endorsement", "endorsement")
	waitUntil(t, "the new member lists every entry", func() bool {
		actual := listOldKindEntries(reader)
		isMissing := func(expected string) bool { return !slices.Contains(actual, expected) }
		return !slices.ContainsFunc(expectedEntries, isMissing)
	})
	waitForViews(t, reader, expected)
	assertLedgerValid(t, reader)
	reader.Run("cell", "fetch", fleet.file)
	assertFileContent(reader, "report.bin", generateContent(300_000))
	cells := reader.ListCells()
	revoked := slices.DeleteFunc(cells, func(cell api.Cell) bool { return !cell.IsRevoked })
	assertEqual(t, "revoked cell count", len(revoked), 1)
}

func TestUpgradeUnblocksDependentOfRedactedTask(t *testing.T) {
	t.Parallel()
	desk := oldVersion.newVessel(t, "desk").Init()
	task := addTask(desk, "erased")
	addTask(desk, "dependent", "--after", task)
	desk.Run("cell", "redact", task)

	upgradeVessel(desk)
	assertEqual(t, "the tasks", listTasks(desk), []string{"dependent ready"})
}

func TestUpgradeRecoversFleetThatCannotAdmitAnyone(t *testing.T) {
	t.Parallel()
	desk := oldVersion.newVessel(t, "desk").Init()
	desk.Claim("before the cycles")
	err := endorseAndRevoke(t, desk, 300)
	if err == nil || !strings.Contains(err.Error(), "Txn is too big") {
		t.Fatalf("the old version's cycles ended with %v", err)
	}

	upgradeVessel(desk)
	waitForFinding(desk, "members", api.SeverityWarning, "has no entries")
	requireNoError(t, endorseAndRevoke(t, desk, 20))
	laptop := desk.Invite(newVersion.newVessel(t, "laptop"))
	e2etest.WaitForConvergence(desk, laptop)
	laptop.WaitForState("before the cycles", api.StateWorking)
}
