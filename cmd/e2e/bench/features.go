package main

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

// The usual size of a fleet.
const (
	usualSessionCount    = 50
	usualItemCount       = 200 // of files, notes, tasks and hand-offs each
	usualPastMemberCount = 20
)

// measureFeatures compares each feature, through each interface, at the usual size and at ten times that.
func measureFeatures(b *bench) {
	fmt.Printf(" %d sessions, %d each of files, notes, tasks and hand-offs, %d past members; and ten times those\n",
		usualSessionCount, usualItemCount, usualPastMemberCount)
	usual, tenfold := b.newBusyVessel(1), b.newBusyVessel(10)
	b.compareJobs(1+b.roundCount/10, b.newFeatureJobs(usual), b.newFeatureJobs(tenfold), "linear is 10x")
}

func formatSessionEvent(vessel *e2etest.Vessel, session, name string) string {
	return strings.Replace(formatHookEvent(vessel, name), `"bench"`, fmt.Sprintf("%q", session), 1)
}

// newBusyVessel returns a cell with scale times the usual number of everything.
func (b *bench) newBusyVessel(scale int) *e2etest.Vessel {
	vessel := b.newVessel("desk").Init()
	b.addPastMembers(vessel, scale*usualPastMemberCount)
	vessel.RunProgram("git", "init", "-q", "-b", "main", ".")
	vessel.Run("node", "start")
	node := vessel.NewClient()
	workload := e2etest.NewWorkload(b.seed, uint64(scale), 0)
	for i := range scale * usualItemCount {
		name := fmt.Sprint(workload.NextSlug(), "-", i)
		b.requireNoError(os.WriteFile(vessel.Path("shared"), []byte(workload.NextText(20)), 0o600))
		vessel.Run("share", "shared")
		callNode(b, node, api.PutNote, api.NoteRequest{Ref: "fleet/notes:" + name, Text: workload.NextText(5)})
		callNode(b, node, api.AddTask, api.AddTaskRequest{Goal: workload.NextGoal()})
		claim := workload.NextClaim()
		opened := callNode(b, node, api.Claim, api.ClaimRequest{Goal: claim.Goal, SessionContext: claim.SessionContext})
		callNode(b, node, api.HandOff, api.EndRequest{Claim: opened.ID.String(), Text: workload.NextText(2)})
	}
	for i := range scale * usualSessionCount {
		session := workload.NextUUID()
		// A third of the sessions are in a turn, a third have finished one, and a third wait for a permission.
		for _, event := range []string{"UserPromptSubmit", []string{"PostToolUse", "Stop", "PermissionRequest"}[i%3]} {
			vessel.RunWithInput(formatSessionEvent(vessel, session, event), "cell", "hook")
		}
	}
	vessel.RunWithInput(formatHookEvent(vessel, "UserPromptSubmit"), "cell", "hook")
	return vessel
}

func (b *bench) addPastMembers(vessel *e2etest.Vessel, memberCount int) {
	owner, err := vessel.Home().LoadOwner()
	b.requireNoError(err)
	target := vessel.OpenLedger()
	addStatement := func(statement identity.Statement) {
		record, err := owner.SignRecord(statement)
		b.requireNoError(err)
		_, err = target.AddRecords(record)
		b.requireNoError(err)
	}
	for range memberCount {
		keys := ledgertest.NewKeys(b)
		addStatement(&identity.Endorsement{Keys: keys.Public})
		addStatement(target.Trust().NewRevocation(keys.Cell(), nil))
	}
	b.requireNoError(target.Close())
}

func (b *bench) newFeatureJobs(vessel *e2etest.Vessel) []job {
	var commands []command
	for _, line := range []string{
		"who", "who --since 12h", "who --limit 20", "inbox", "show bench", "usage", "usage --by session", "task list",
		"cell files", "memory ls fleet", "cell list --all", "invite list", "search checkout", "doctor",
	} {
		commands = append(commands, command{name: line, args: splitArgs(line)})
	}
	for _, hook := range []struct{ line, event string }{
		{"cell hook", "PostToolUse"}, {"hook guard", "PreToolUse"},
		{"hook attention", "UserPromptSubmit"}, {"hook attention", "SessionStart"},
	} {
		input := formatHookEvent(vessel, hook.event)
		commands = append(
			commands,
			command{name: hook.line + ", " + hook.event, input: input, args: splitArgs(hook.line)},
		)
	}
	jobs := b.newCommandJobs(vessel, commands...)
	mcp := b.startMCP(vessel)
	showParams := fmt.Sprintf(`{"id":%q}`, vessel.Claim("A claim to show"))
	for _, tool := range []jsonCall{{"who", "{}"}, {"show", showParams}, {"tasks", "{}"}, {"fetch", "{}"}, {"notes", "{}"}} {
		jobs = append(jobs, job{name: "MCP " + tool.name, run: func() { mcp.callTool(tool.name, tool.params) }})
	}
	pageURL, err := url.Parse(e2etest.RunJSON[api.WebAddress](vessel, "web").URL)
	b.requireNoError(err)
	for _, method := range []string{"fleet", string(api.ListInbox), string(api.ListTasks), string(api.ListFiles)} {
		jobs = append(jobs, job{name: "the page's " + method, run: func() { b.callWebAPI(pageURL, method, "{}") }})
	}
	var terminal *e2etest.Terminal
	startWatch := func() {
		terminal = e2etest.NewTerminal(b, vessel.NewCommand("watch"), 120, 40)
		terminal.WaitForText("desk")
	}
	stopWatch := func() {
		terminal.Type("q")
		<-terminal.Exited
	}
	return append(jobs, job{name: "watch's first view", run: startWatch, afterRun: stopWatch})
}
