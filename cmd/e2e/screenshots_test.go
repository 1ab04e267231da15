//go:build browser

package e2e

import (
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/ledger"
	"creatura/ledger/work"
	"creatura/node/api"
)

// TestBrowserFitsEveryView renders each view at desktop and phone sizes, with an empty fleet and with ten vessels and
// fifty sessions. It saves the screenshots in $CREATURA_SCREENSHOTS if that is set.
func TestBrowserFitsEveryView(t *testing.T) {
	directory := os.Getenv("CREATURA_SCREENSHOTS")
	if directory == "" {
		directory = t.TempDir()
	}
	desk := newVessel(t, "desk").Init()
	tab := openPage(t, desk)
	var emptyViews []namedView
	for name := range strings.FieldsSeq("inbox board channels tasks timeline usage activity notes files mesh devices") {
		emptyViews = append(emptyViews, namedView{name, name})
	}
	saveViewScreenshots(t, tab, filepath.Join(directory, "empty-"), append(emptyViews, namedView{"search", "search"}))
	assertEqual(t, "the console", tab.ConsoleMessages(), nil)
	tab.Navigate("about:blank")
	claim := populateFleet(t, desk)
	detailViews := addDetails(t, desk)
	tab.Navigate(e2etest.RunJSON[api.WebAddress](desk, "web").URL)
	views := slices.Concat(detailViews, emptyViews, []namedView{
		{"search", "search?text=tax+rounding"}, {"claim", "show?id=" + claim},
	})
	saveViewScreenshots(t, tab, directory+string(filepath.Separator), views)

	watch := e2etest.NewTerminal(t, desk.NewCommand("watch"), 100, 30)
	watch.WaitForText("Waiting for you")
	saveTerminalScreenshot(tab, watch.StyledText(), filepath.Join(directory, "watch.png"))
	who := e2etest.NewTerminal(t, desk.NewCommand("who", "--repo", "shop"), 110, 40)
	who.WaitForText("online")
	saveTerminalScreenshot(tab, "$ creatura who --repo shop\n"+strings.TrimRight(who.StyledText(), " \r\n"),
		filepath.Join(directory, "who.png"))
}

// namedView is a fragment of the page's URL, with the name of its screenshots.
type namedView struct{ name, fragment string }

// saveViewScreenshots saves each view in both color schemes at both sizes, and asserts that it fits the width.
func saveViewScreenshots(t *testing.T, tab *browser.Tab, pathPrefix string, views []namedView) {
	for _, view := range views {
		viewName, _, _ := strings.Cut(view.fragment, "?")
		// The view in between ensures that the wait does not match the previous content.
		tab.OpenView("search")
		tab.WaitForText("Search everything")
		tab.OpenView(view.fragment)
		tab.WaitFor(`document.querySelector("[data-view=` + viewName + `]:not(:empty):not(:has([aria-busy=true]))")`)
		for _, display := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1360}, {"dark", "dark", 1360}, {"phone", "light", 390}, {"phone-dark", "dark", 390}} {
			tab.Resize(display.width, 820)
			tab.Eval(`document.documentElement.style.colorScheme = "` + display.scheme + `"`)
			tab.Eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
			assertEqual(
				t,
				view.name+" overflows",
				tab.Eval("document.documentElement.scrollWidth > innerWidth"),
				"false",
			)
			tab.SaveScreenshot(fmt.Sprintf("%s%s-%s.png", pathPrefix, view.name, display.name))
		}
	}
}

// addDetails adds a session with several turns, prompts, a note, a file and a month of usage. It returns their views.
func addDetails(t *testing.T, desk *e2etest.Vessel) []namedView {
	importMonthOfUsage(desk)
	enableAnswers(desk)
	worker := startTranscriptAgent(desk, claudeSession, initRepository(desk), "title")
	worker.transcript += `{"type":"ai-title","aiTitle":"Round each line of the cart to cents"}` + "\n"
	for i, path := range []string{"cart/total.go", "cart/total_test.go", "invoice/export.go", "docs/prices.md"} {
		for range 1 + i*5%4 {
			worker.startEdit(path)
			worker.finishCall("", false)
		}
		worker.runShellCall("git commit --allow-empty -m 'Round amounts in " + path + "'")
		worker.sendEvent("Stop")
		worker.sendPrompt()
		worker.appendRow("user", `"Go on"`)
	}
	worker.openShellDialog("go test ./cart/... ./invoice/... && git push origin main")
	asker := startPromptedAgent(desk, "4be27a10-asking")
	desk.Claim("Agree on a rounding rule", "--session", asker.session, "--tool", "claude")
	asker.openDialog("AskUserQuestion", `{"questions":[{"question":"Which rule rounds a half cent?",`+
		`"options":[{"label":"Half to even","description":"As the ledger does"},{"label":"Half up","description":"As the invoices do"}]}]}`)
	const decisions = "# Rounding\n\nEach line is rounded to cents, *before* tax.\n\n- Use `money.Round`.\n- Never store a float."
	desk.Run("memory", "put", "fleet/shop:decisions", decisions)
	file := shareFile(desk, "rounding.md", decisions)
	desk.Run("channel", "create", "release")
	postMessage(
		desk,
		"release",
		"@laptop the **cart** is fixed, see https://example.com/dev/shop/pull/42. Check it with:\n"+
			"```\ngo test ./cart/...\n```",
		"--session",
		claudeSession,
		"--file",
		"rounding.md",
	)
	views := []namedView{
		{"permission", "inbox?id=" + waitForItem(desk, api.ItemPermission, "git push").ID.String()},
		{"question", "inbox?id=" + waitForItem(desk, api.ItemQuestion, "half cent").ID.String()},
		{"session", "show?id=" + claudeSession},
		{"note", "notes?ref=fleet/shop:decisions"},
		{"file", "files?id=" + file.ID.String()},
		{"markdown", "channels?ref=fleet/chats:release"},
	}
	assertEqual(t, "sessions with usage", len(listUsage(desk, "--by", "model")) > 1, true)
	return views
}

func importMonthOfUsage(vessel *e2etest.Vessel) {
	workload := e2etest.NewWorkload(4, 0, 0)
	models := []string{"claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"}
	for i := range 60 {
		session := workload.NextUUID()
		timestamp := time.Now().Add(-time.Duration(12+i*11) * time.Hour).Format(time.RFC3339)
		writeFile(vessel, claudeHistoryDirectory+session+".jsonl", formatClaudePrompt(session+"-prompt", timestamp)+
			formatClaudeResponse(
				session+"-response",
				timestamp,
				models[i%len(models)],
				200_000+workload.IntN(3_000_000),
			))
	}
	vessel.Run("history", "import")
}

// populateFleet adds nine vessels, a day of history and fifty live sessions to the fleet of desk. It returns a claim
// that two vessels have held.
func populateFleet(t *testing.T, desk *e2etest.Vessel) string {
	hub := startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	fleet := []*e2etest.Vessel{desk}
	for name := range strings.FieldsSeq("laptop studio build-1 build-2 gpu-box mini sandbox travel attic") {
		fleet = append(fleet, desk.Endorse(newVessel(t, name)))
	}
	e2etest.WaitForConvergence(fleet...)
	for i, vessel := range fleet {
		appendDayOfHistory(t, vessel, i)
	}
	desk.BlockInboundConnections()
	fleet[8].BlockInboundConnections()
	for i, vessel := range fleet {
		vessel.Run("node", "start")
		workload := e2etest.NewWorkload(2, uint64(i), 0)
		for sessionIndex := range 5 {
			startSession(vessel, workload, i*5+sessionIndex)
		}
	}
	claim := addHandedOffClaim(fleet[1], fleet[3], fleet)
	addTasks(desk)
	e2etest.WaitForConvergence(fleet...)
	waitUntil(t, "every session has its title", func() bool {
		return !slices.ContainsFunc(desk.ListWork(), func(row api.Work) bool {
			return strings.HasPrefix(row.Goal, "clone-") && row.State != api.StateDead
		})
	})
	fleet[9].Run("node", "stop")
	waitUntil(t, "attic is offline", func() bool { return !desk.GetPeer("attic").IsConnected })
	return claim
}

func appendDayOfHistory(t *testing.T, vessel *e2etest.Vessel, cellIndex int) {
	workload := e2etest.NewWorkload(1, uint64(cellIndex), 24*60)
	cellLedger := vessel.OpenLedger()
	releaseOwnClaims := func(tx *ledger.Tx) error {
		for _, claim := range tx.Work.ListOpenClaims() {
			if claim.Holder.Cell != cellLedger.Self() {
				continue
			}
			release := &work.Release{Step: claim.NextStep(), Evidence: workload.NextText(2)}
			if _, err := tx.Append(release, workload.Clock); err != nil {
				return err
			}
		}
		return nil
	}
	for range 4 {
		workload.Interval = time.Duration(100+workload.IntN(200)) * time.Second
		requireNoError(t, workload.Fill(cellLedger, 90))
		requireNoError(t, cellLedger.Update(releaseOwnClaims))
		for range 10 {
			workload.AdvanceClock()
		}
	}
	requireNoError(t, cellLedger.Close())
}

// addHandedOffClaim returns a claim that sender hands off and receiver continues, with a file and a thread about it.
func addHandedOffClaim(sender, receiver *e2etest.Vessel, fleet []*e2etest.Vessel) string {
	claim := sender.Claim("Move refunds to the new ledger",
		"--repo", "example.com/dev/billing", "--branch", "refund-ledger", "--tool", "claude")
	sender.Run("cell", "progress", "--claim", claim, "--row", "The schema is in place, and the backfill is written.")
	writeFile(sender, "backfill-plan.md", strings.Repeat("Copy one month of refunds.\n", 200))
	sender.Run("cell", "share", "backfill-plan.md", "--claim", claim)
	sender.Run("cell", "handoff", "--claim", claim, "--reason", "The backfill needs a bigger machine.")
	question := postMessage(sender, "team", "@build-1 can you run the refund backfill? The plan is attached.",
		"--file", "backfill-plan.md")
	e2etest.WaitForConvergence(fleet...)
	receiver.Run("cell", "progress", "--claim", claim, "--row", "The backfill has done 1.2 of 3.4 million rows.")
	postMessage(receiver, "team", "It is running, and should be done within the hour.",
		"--reply-to", question.ID.String(), "--session", "7c1e-agent")
	return claim
}

// addTasks adds ready, dependent, taken and done tasks.
func addTasks(vessel *e2etest.Vessel) {
	workload := e2etest.NewWorkload(3, 0, 0)
	for i := range 9 {
		task := addTask(vessel, workload.NextGoal())
		switch i % 4 {
		case 0:
			addTask(vessel, workload.NextGoal(), "--after", task, "--to", "gpu-box")
		case 1:
			vessel.Run("task", "take", task)
		case 2:
			taken := e2etest.RunJSON[api.Task](vessel, "task", "take", task)
			vessel.Run("release", "--claim", taken.Claim.String(), "--evidence", workload.NextText(1))
		}
	}
}

// startSession starts a session in a new clone. Its state depends on index.
func startSession(vessel *e2etest.Vessel, workload *e2etest.Workload, index int) {
	claim := workload.NextClaim()
	directory := vessel.Path(fmt.Sprint("clone-", index))
	vessel.RunProgram("git", "init", "-q", "-b", claim.Branch, directory)
	vessel.RunProgram("git", "-C", directory, "remote", "add", "origin", "https://"+claim.Repo)
	worker := startTranscriptAgent(vessel, claim.Session, directory, "title") // as `up` installs it
	worker.transcript += fmt.Sprintf(`{"type":"ai-title","aiTitle":%q}`+"\n", claim.Goal)
	if index%2 == 0 {
		worker.startEdit("src/" + workload.NextSlug() + ".go")
	} else {
		worker.startCall("Bash", `{"command":"make test"}`)
	}
	switch {
	case index%17 == 6:
		worker.sendEvent("PermissionRequest")
	case index%23 == 3:
		vessel.Run("cell", "progress", "--session", claim.Session, "--blocked", "--row", "staging is down")
	case index == 12:
		vessel.WaitForState(claim.Goal, api.StateWorking)
		worker.kill()
	case index%3 == 1:
		worker.sendEvent("Stop")
	}
}

// saveTerminalScreenshot renders the styled text of a terminal as HTML, and saves a screenshot of it to path.
func saveTerminalScreenshot(tab *browser.Tab, screen, path string) {
	styles := map[string]string{
		"1":  "font-weight:700",
		"2":  "opacity:.6",
		"31": "color:#ff7b72",
		"32": "color:#4cc877",
		"33": "color:#f0b13c",
		"35": "color:#c29bff",
	}
	var style string
	sgrPattern := regexp.MustCompile("\x1b\\[[0-9;]*m")
	text := sgrPattern.ReplaceAllStringFunc(html.EscapeString(screen), func(code string) string {
		for part := range strings.SplitSeq(code[2:len(code)-1], ";") {
			style += styles[part] + ";"
			if styles[part] == "" {
				style = ""
			}
		}
		return `</span><span style="` + style + `">`
	})
	tab.Resize(1000, int64(strings.Count(screen, "\n")+1)*20+32)
	const prefix = `<pre style="position:fixed;inset:0;margin:0;padding:16px 22px;background:#12161c;color:#dfe5ec;` +
		`font:14.4px/20px 'DejaVu Sans Mono'"><span>`
	tab.Navigate("data:text/html;charset=utf-8," + url.PathEscape(prefix+text))
	tab.SaveScreenshot(path)
}
