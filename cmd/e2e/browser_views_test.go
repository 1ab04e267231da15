//go:build browser

package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp/kb"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/client"
)

func TestBrowserRestoresScrollPositionAndFilter(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("Not selected")
	nodeClient := desk.NewClient()
	for i := range 90 {
		request := api.ClaimRequest{Goal: fmt.Sprint("Migrate table ", i), Repo: fmt.Sprint("example.com/repo", i%9)}
		_, err := client.Call(t.Context(), nodeClient, api.Claim, request)
		requireNoError(t, err)
	}
	tab := openView(t, desk, "board")
	tab.Click("button", "Repository")
	tab.Click("input", "")
	tab.Type("migrate")
	tab.WaitForValue(formatCount(".row"), "90")
	tab.Eval("new Promise((done) => { addEventListener('scroll', done); scrollTo(0, 900) })")
	const state = `[scrollY, document.querySelector("input").value, document.querySelectorAll(".cards .card").length]`
	tab.Reload()
	tab.WaitForValue(state, "900,migrate,9")
	tab.Eval(`document.querySelector(".row").click()`)
	tab.WaitForText("History")
	assertEqual(t, "the position in a new view", tab.Eval("scrollY"), "0")
	tab.Eval("history.back()")
	tab.WaitForValue(state, "900,migrate,9")
	tab.Eval(`document.querySelector(".row").click()`)
	tab.Click(".back", "Board")
	tab.WaitForValue(state, "900,migrate,9")
}

func TestBrowserKeepsFocusOnRowThatMoves(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	worker := startAgent(desk, "s1", initRepository(desk))
	worker.sendPrompt()
	desk.Claim("Another row")
	tab := openView(t, desk, "board")
	row := browser.FormatQuery(".row", "shop (main)")
	tab.WaitFor(row)
	tab.Eval(row + ".focus()")
	for _, step := range []struct{ event, state string }{{"PermissionRequest", "waiting"}, {"Stop", "idle"}} {
		worker.sendEvent(step.event)
		tab.WaitFor(browser.FormatQuery(".row."+step.state, "shop (main)"))
		assertEqual(t, "the "+step.state+" row has the focus", tab.Eval("document.activeElement === "+row), "true")
	}
}

func TestBrowserTimelineShowsEachHolderAndLabelsShortClaims(t *testing.T) {
	desk, laptop := newCellPair(t)
	cellLedger := laptop.OpenLedger()
	var claimID string
	requireNoError(t, cellLedger.Update(func(tx *ledger.Tx) error {
		opened, err := tx.Append(&work.Claim{Goal: "Moved work"}, entry.NewTime(time.Now().Add(-12*time.Hour)))
		if err != nil {
			return err
		}
		claimID = opened.Hash.String()
		handOff := &work.HandOff{Step: tx.Work.GetClaim(opened.Hash).NextStep(), Reason: "Too slow here"}
		_, err = tx.Append(handOff, entry.NewTime(time.Now().Add(-6*time.Hour)))
		return err
	}))
	requireNoError(t, cellLedger.Close())
	laptop.StartNode()
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("progress", "--claim", claimID, "--row", "Resumed")
	// A second holder on the same cell continues the bar.
	desk.Run("handoff", "--claim", claimID, "--reason", "Restarting")
	desk.Run("progress", "--claim", claimID, "--row", "Resumed again")
	desk.Claim("Begun just now")

	tab := openView(t, desk, "timeline")
	// It lists the lane of each bar, and how many hours ago the bar starts and ends.
	const listBars = `[...document.querySelectorAll(".bar")].filter((bar) => bar.textContent === "Moved work").map((bar) => {
		const track = bar.parentElement.getBoundingClientRect(), box = bar.querySelector("i").getBoundingClientRect();
		const toHours = (x) => Math.round(24 * (track.right - x) / track.width);
		return bar.closest(".lane").querySelector("b").textContent + " " + toHours(box.left) + "-" + toHours(box.right);
	})`
	tab.WaitForValue(listBars, "desk 0-0,laptop 12-6")
	tab.Resize(390, 820)
	label := browser.FormatQuery(".bar span", "Begun just now")
	tab.WaitFor(
		fmt.Sprintf("%[1]s.clientWidth > 60 && %[1]s.scrollWidth <= %[1]s.clientWidth && %s.right <= innerWidth",
			label, formatBox(".bar", "Begun just now")),
	)
	tab.Tap(".bar", "Begun just now")
	tab.WaitFor(browser.FormatQuery("h1", "Begun just now"))
}

func TestBrowserDistinguishesMachinesWithOneName(t *testing.T) {
	first, second := newCellPair(t)
	// Each takes the name while the other is stopped.
	second.Run("node", "stop")
	first.Run("cell", "rename", "studio")
	first.Run("node", "stop")
	second.Run("cell", "rename", "studio")
	second.Run("peer", "add", first.StartNode().Addrs[0])
	for i, vessel := range []*e2etest.Vessel{first, second} {
		startTranscriptAgent(vessel, fmt.Sprint("session-", i), vessel.Dir, "folder").sendEvent("Stop")
		listUsage(vessel)
		vessel.Run("warn", "--text", "Frozen")
	}
	e2etest.WaitForConvergence(first, second)
	for _, cell := range first.ListCells() {
		addTask(first, "Review", "--to", cell.Cell.String())
	}
	tab := openPage(t, first)
	for view, selector := range map[string]string{
		"board?by=repo": ".callout", "tasks": ".task",
		"board": ".cards h2", "timeline": ".lane header", "activity": "tbody tr", "usage": ".bars li",
	} {
		tab.OpenView(view)
		for _, cell := range first.ListCells() {
			name, _, _ := strings.Cut(view, "?")
			tab.WaitFor(browser.FormatQuery("[data-view="+name+"] "+selector, "studio ("+cell.Cell.Short()+")"))
		}
	}
}

func TestBrowserOpensTheItemOfEachSearchHit(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Run("memory", "put", "fleet/plan", "zebra note\n\nwith a second paragraph")
	addTask(laptop, "zebra task")
	laptop.Run(
		"task",
		"withdraw",
		e2etest.RunJSON[api.Task](laptop, "task", "add", "--goal", "Other").ID.Short(),
		"--reason",
		"zebra reason",
	)
	laptop.Run("warn", "--text", "zebra warning\nwith a second line")
	shareFile(laptop, "zebra.txt", "the file's content")
	laptop.Claim("A claim")
	laptop.Run("progress", "--row", "zebra progress")
	postMessage(laptop, "team", "zebra message")
	appendMessages(t, laptop, "later", 300)
	e2etest.WaitForConvergence(desk, laptop)
	readMessages(desk, "team", "--limit", "400")

	tab := openView(t, desk, "search?text=zebra")
	for _, hit := range []struct{ excerpt, selector, expected string }{
		{"zebra note", ".document", "with a second paragraph"},
		{"zebra task", "h1", "zebra task"},
		{"zebra reason", ".steps .highlighted", "zebra reason"},
		{"zebra warning", ".steps .highlighted", "with a second line"},
		{"zebra.txt", ".document", "the file's content"},
		{"zebra progress", ".steps .highlighted", "zebra progress"},
		{"zebra message", ".message.highlighted", "zebra message"},
	} {
		tab.Click("[data-view=search] .row", hit.excerpt)
		tab.WaitFor(browser.FormatQuery(hit.selector, hit.expected))
		if hit.excerpt == "zebra message" {
			waitForVisibleMessage(tab, hit.expected)
		}
		tab.Eval("history.back()")
	}
}

func TestBrowserShowsHowTasksEnded(t *testing.T) {
	desk, laptop := newCellPair(t)
	reason := strings.Repeat("The staging database is on another network. ", 6) + "Ask desk."
	finished := addTask(desk, "Finish this")
	declined := addTask(desk, "Decline this", "--to", "laptop")
	e2etest.WaitForConvergence(desk, laptop)
	tab := openView(t, desk, "tasks")
	taken := e2etest.RunJSON[api.Task](laptop, "task", "take", finished)
	laptop.Run("release", "--claim", taken.Claim.String(), "--evidence", "All 212 tests pass")
	laptop.Run("task", "decline", declined, "--reason", reason)
	for _, text := range []string{"done", "by laptop", "All 212 tests pass"} {
		tab.WaitFor(fmt.Sprintf("%s.textContent.includes(%q)", browser.FormatQuery(".task", "Finish this"), text))
	}
	note := browser.FormatQuery(".task .outcome", reason)
	tab.WaitFor(fmt.Sprintf("%[1]s.scrollWidth <= %[1]s.clientWidth && %[1]s.scrollHeight <= %[1]s.clientHeight", note))
}

func TestBrowserShowsSessionAndUsage(t *testing.T) {
	desk, laptop := newCellPair(t)
	worker := startTranscriptAgent(laptop, claudeSession, initRepository(laptop), "title")
	worker.transcript += `{"type":"ai-title","aiTitle":"Round to cents"}` + "\n"
	worker.startEdit("cart/total.go")
	worker.finishCall("", false)
	worker.sendEvent("Stop")
	desk.WaitForState("Round to cents", api.StateIdle)
	worker.sendPrompt()
	worker.appendRow("user", `"Go on"`)
	worker.runShellCall("git commit --allow-empty -m 'Round the total'")
	worker.runShellCall("true")
	worker.sendEvent("Stop")
	laptop.Run("handoff", "--session", claudeSession, "--reason", "The tests need a database")

	tab := openView(t, desk, "board")
	tab.Click(".row", "Round to cents")
	tab.WaitForValue(
		`[...document.querySelectorAll("tbody tr")].map(({ cells }) => cells[2].textContent + " " + cells[1].textContent)`,
		"100K $0.10,200K $0.20",
	)
	for _, text := range []string{"handed-off", "cart/total.go+2 −1", "Round the total", "The tests need a database"} {
		tab.WaitForText(text)
	}

	tab.OpenView("usage?days=7")
	for _, name := range []string{"shop", "claude-haiku-4-5", "laptop"} {
		tab.WaitFor(browser.FormatQuery(".bars li", name+"$0.30"))
	}
	const readout = `document.querySelector("output").textContent.split(": ")[1]`
	tab.WaitForValue(readout, "$0.30")
	tab.Tap(".column", "")
	tab.WaitForValue(readout, "$0.00")
	tab.Eval(`document.querySelector(".plot").focus()`)
	tab.Type(kb.End)
	tab.WaitForValue(`document.querySelector(".plot").ariaValueNow`, "6")
	tab.Type(kb.ArrowLeft)
	tab.WaitForValue(readout, "$0.00")
}

func TestBrowserPreviewsAndDownloadsFiles(t *testing.T) {
	desk, laptop := newCellPair(t)
	var encodedImage bytes.Buffer
	requireNoError(t, png.Encode(&encodedImage, image.NewGray(image.Rect(0, 0, 7, 7))))
	largeContent := strings.Repeat("0123456789", 600_000)
	shareFile(laptop, "chart.png", encodedImage.String())
	shareFile(laptop, "page.html", "<script>window.owned = 1</script>")
	shareFile(laptop, "large.bin", largeContent)
	unavailable := shareFile(laptop, "unavailable.txt", "only on laptop")
	tab := openView(t, desk, "files")
	tab.Click(".row", "chart.png")
	tab.WaitForValue(`document.querySelector(".document img").naturalWidth`, "7")
	tab.OpenView("files")
	tab.Click(".row", "page.html")
	tab.WaitFor(browser.FormatQuery(".document pre", "<script>window.owned = 1</script>"))

	outputDirectory := t.TempDir()
	tab.Call(cdpbrowser.SetDownloadBehavior,
		cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: outputDirectory})
	tab.OpenView("files")
	tab.Click(".row", "large.bin")
	tab.WaitForText("No preview")
	tab.Click("button", "Download")
	waitUntil(t, "the download is complete", func() bool {
		content, _ := os.ReadFile(filepath.Join(outputDirectory, "large.bin"))
		return string(content) == largeContent
	})

	laptop.Run("node", "stop")
	tab.OpenView("files?id=" + unavailable.ID.String())
	tab.WaitForText("try again when laptop is online")
}
