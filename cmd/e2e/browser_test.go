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

// openPage pairs a new browser with vessel, and shows the inbox.
func openPage(t *testing.T, vessel *e2etest.Vessel) *browser.Tab {
	tab := browser.Open(t)
	tab.Resize(1280, 800)
	tab.Navigate(e2etest.RunJSON[api.WebAddress](vessel, "web").URL)
	tab.WaitForText("machines online")
	return tab
}

// openView is openPage for the view at fragment.
func openView(t *testing.T, vessel *e2etest.Vessel, fragment string) *browser.Tab {
	tab := openPage(t, vessel)
	tab.OpenView(fragment)
	return tab
}

// formatCount returns an expression for the number of elements that match selector.
func formatCount(selector string) string {
	return fmt.Sprintf("document.querySelectorAll(%q).length", selector)
}

// formatBox returns an expression for the DOMRect of the first element that matches selector and contains text.
func formatBox(selector, text string) string {
	return browser.FormatQuery(selector, text) + ".getBoundingClientRect()"
}

func TestBrowserUpdatesWithoutReload(t *testing.T) {
	desk, laptop := newCellPair(t)
	tab := openView(t, desk, "board")
	tab.WaitForText("No open work")
	tab.Eval("window.neverReloaded = true")
	laptop.Claim("Fix the checkout")
	tab.WaitForText("Fix the checkout")
	worker := startAgent(laptop, "s1", initRepository(laptop))
	worker.sendPrompt()
	worker.sendEvent("PermissionRequest")
	tab.WaitForText("Waiting for you")

	postMessage(laptop, "team", "Is it fixed?")
	tab.WaitForText("Channels1")
	tab.Type("3")
	tab.WaitForText("Is it fixed?")
	waitUntil(
		t,
		"the displayed message is marked as read",
		func() bool { return getTeamChannel(desk).UnreadCount == 0 },
	)
	tab.Click("textarea", "")
	tab.Type("Nearly\r")
	tab.WaitForText("Another computer has it")
	assertEqual(t, "the transcript", readMessages(laptop, "team"), []string{"Is it fixed?", "Nearly"})

	desk.Run("node", "stop")
	tab.WaitForText("The node cannot be reached")
	tab.Type("Not lost\r")
	tab.WaitForText("The node did not respond")
	assertEqual(t, "the draft", tab.Eval(`document.querySelector("textarea").value.trim()`), "Not lost")
	desk.Run("node", "start")
	postMessage(laptop, "team", "Back again")
	tab.WaitForText("Back again")
	assertEqual(t, "the page was not reloaded", tab.Eval("window.neverReloaded"), "true")

	tab.Type("\x1b")
	tab.PressKey("/")
	tab.WaitForText("Search everything")
	tab.Type("CHECKOUT")
	tab.WaitForText("Fix the checkout")
	tab.Reload()
	tab.WaitForText("Fix the checkout")
}

func TestBrowserLeavesUnseenMessagesUnread(t *testing.T) {
	desk, laptop := newCellPair(t)
	postMessage(laptop, "team", "a short one")
	postMessage(laptop, "team", strings.Repeat("a long one\n", 200))
	tab := openPage(t, desk)
	tab.Type("3")
	tab.WaitForText("1 unread")
	assertEqual(t, "unread", getTeamChannel(desk).UnreadCount, 1)
	tab.Eval(`document.querySelector(".transcript").scrollTo(0, 1e6)`)
	waitUntil(t, "the message is marked as read once its end is visible", func() bool {
		return getTeamChannel(desk).UnreadCount == 0
	})
}

func TestBrowserEscapesMarkup(t *testing.T) {
	desk, laptop := newCellPair(t)
	const malicious = `<img src=x onerror=window.owned=1>"'></script><b id=owned>`
	claim := laptop.Claim(malicious, "--repo", malicious, "--branch", malicious, "--folder", malicious,
		"--tool", malicious, "--session", malicious)
	writeFile(laptop, "<img src=x id=owned>", "")
	laptop.Run("cell", "share", "<img src=x id=owned>", "--claim", claim)
	laptop.Run("cell", "progress", "--blocked", "--row", malicious)
	laptop.Run("cell", "warn", "--text", malicious)
	laptop.Run("task", "add", "--goal", malicious)
	laptop.Run("memory", "put", "fleet/note", malicious)
	parent := postMessage(laptop, "team", "javascript:"+malicious, "--session", malicious)
	postMessage(laptop, "team", malicious, "--reply-to", parent.ID.String())
	e2etest.WaitForConvergence(desk, laptop)
	tab := openPage(t, desk)
	for _, view := range []string{
		"board?by=repo", "timeline", "channels", "tasks", "search?text=img", "show?id=" + claim,
		"inbox", "notes", "notes?ref=fleet/note",
	} {
		tab.OpenView(view)
		name, _, _ := strings.Cut(view, "?")
		tab.WaitFor(browser.FormatQuery("[data-view="+name+"]", malicious))
		assertEqual(t, "injected scripts or elements in "+view,
			tab.Eval(`window.owned ?? document.querySelector("img")`), "null")
	}
	assertEqual(t, "the console", tab.ConsoleMessages(), nil)
	const countForeignRequests = `performance.getEntriesByType("resource")
		.filter((resource) => !resource.name.startsWith(location.origin)).length`
	assertEqual(t, "cross-origin requests", tab.Eval(countForeignRequests), "0")
	const assignMarkup = `(() => { try { document.body.innerHTML = "<b>" } catch { return "rejected" } })()`
	assertEqual(t, "an assignment to innerHTML", tab.Eval(assignMarkup), "rejected")
}
