//go:build browser

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/node/api"
)

func TestBrowserPreviewsOmitMarkdownSyntax(t *testing.T) {
	desk, laptop := newCellPair(t)
	postMessage(laptop, "team", "@desk **Ship** the `zebra_v2` [plan](https://example.com/plan) for a/*.go b/*.ts")
	laptop.Run("memory", "put", "fleet/plan",
		"# Zebra\n\n> _Keep_ snake_case, 2 * 3 and `**/*.go`\n\n- ~~old~~ \\*new\\*\n\n```sh\nmake\n```")
	postMessage(laptop, "team", "@desk **Truncated in\nbold**")
	laptop.Run("warn", "--text", "zebra in __init__.py")
	e2etest.WaitForConvergence(desk, laptop)
	const messagePreview = "@desk Ship the zebra_v2 plan for a/*.go b/*.ts"
	const notePreview = "Zebra Keep snake_case, 2 * 3 and **/*.go old *new* make"

	tab := openPage(t, desk)
	for _, preview := range []struct{ view, selector, substring, expected string }{
		{"inbox", ".item span.clipped", "Ship", messagePreview},
		{"inbox", ".item span.clipped", "Truncated", "@desk Truncated in…"},
		{"notes", ".row .facts > span", "Keep", notePreview},
		{"search?text=zebra", ".row span.clipped", "Ship", messagePreview},
		// An excerpt has no line breaks, so the markers of quotes and lists cannot be told from text.
		{
			"search?text=zebra", ".row span.clipped", "Keep",
			"plan: Zebra > Keep snake_case, 2 * 3 and **/*.go - old *new* make",
		},
		// A warning is not Markdown.
		{"search?text=zebra", ".row span.clipped", "init", "zebra in __init__.py"},
	} {
		tab.OpenView(preview.view)
		query := browser.FormatQuery(preview.selector, preview.substring)
		tab.WaitFor(query)
		if actual := tab.Eval(query + ".textContent"); actual != preview.expected {
			t.Errorf("the preview in %s is %q, expected %q", preview.view, actual, preview.expected)
		}
	}
}

func TestBrowserLogsNoErrorForPromptAnsweredElsewhere(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk)
	startPromptedAgent(desk, claudeSession).openShellDialog("deploy")
	tab := openPage(t, laptop)
	tab.Click(".item a", "deploy")
	tab.WaitForText("Allow once")
	tryAnswer(desk, waitForItem(desk, api.ItemPermission, "deploy"), "--allow")
	tab.WaitForText("This item was answered or dismissed")
	const listFailedRequests = `performance.getEntriesByType("resource")
		.filter((resource) => resource.responseStatus >= 400).map((resource) => resource.name)`
	assertEqual(t, "failed requests", tab.Eval(listFailedRequests), "")
}

func TestBrowserToastLeavesAnswerButtonsVisibleOnPhone(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk)
	startPromptedAgent(desk, claudeSession).openShellDialog("deploy" + strings.Repeat("\nmake", 60))
	desk.Run("progress", "--claim", desk.Claim("Migrate"), "--row", "No database", "--blocked")
	tab := openPage(t, laptop)
	tab.Resize(390, 700)
	// Without its expiry timer, the toast stays for the measurement.
	tab.Eval(`(() => {
		const startTimer = setTimeout;
		window.setTimeout = (callback, delayMs, ...args) => delayMs === 4000 ? 0 : startTimer(callback, delayMs, ...args);
	})()`)
	tab.Tap(".item button", "")
	tab.WaitForText("Dismissed on every computer")
	tab.Tap(".item a", "deploy")
	tab.WaitForText("Deny")
	// It counts the scroll positions at which the toast intersects the button.
	countOverlaps := fmt.Sprintf(`(() => {
		let overlapCount = 0;
		for (let y = 0; y <= document.body.scrollHeight; y += 10) {
			scrollTo(0, y);
			const button = %s, toast = %s;
			if (button.left < toast.right && toast.left < button.right && button.top < toast.bottom && toast.top < button.bottom)
				overlapCount++;
		}
		return overlapCount;
	})()`, formatBox("button", "Deny"), formatBox(".toast", "Dismissed"))
	assertEqual(t, "scroll positions with an overlap", tab.Eval(countOverlaps), "0")
}

func TestBrowserReturnsToInboxPositionAfterDismissal(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	for i := range 20 {
		desk.Run("progress", "--claim", desk.Claim(fmt.Sprint("Job ", i)), "--row", "No database", "--blocked")
	}
	tab := openPage(t, desk)
	tab.WaitForValue(formatCount(".item"), "20")
	tab.Eval("new Promise((done) => { addEventListener('scroll', done); scrollTo(0, 500) })")
	tab.Click(".item a", "Job 9")
	tab.WaitFor(browser.FormatQuery("h1", "Job 9"))
	tab.Click("button", "Dismiss")
	tab.WaitForValue(formatCount(".item"), "19")
	tab.WaitForValue("scrollY", "500")
}
