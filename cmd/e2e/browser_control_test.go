//go:build browser

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/node/api"
)

const passphraseField = "input[type=password]"

func submitPassphrase(tab *browser.Tab, passphrase string) {
	tab.Click(passphraseField, "")
	tab.Type(passphrase + "\r")
}

func TestBrowserAnswersOnlyWhileKeyIsUnlocked(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk)
	worker := startPromptedAgent(desk, claudeSession)
	output := worker.openShellDialog("deploy \u202e first")
	tab := openPage(t, laptop)
	tab.Eval(`(() => {
		const send = fetch;
		window.sentBodies = "";
		window.fetch = (path, options) => { sentBodies += options.body; return send(path, options) };
	})()`)
	tab.Click(".item a", "deploy")
	tab.WaitFor(browser.FormatQuery(".request pre", "deploy <U+202E> first"))
	allowButton := browser.FormatQuery("button", "Allow once")
	assertEqual(t, "the button is disabled", tab.Eval(allowButton+".disabled"), "true")
	submitPassphrase(tab, "a guess")
	tab.WaitFor(browser.FormatQuery(".unlock", "The passphrase is wrong"))
	submitPassphrase(tab, testPassphrase)
	tab.WaitFor(`document.activeElement.matches(".request footer")`)
	tab.WaitFor(formatBox("aside .state", "laptop") + ".width > 50")
	tab.Click("button", "Allow once")
	tab.WaitForText("Allowed once on desk")
	assertSubstrings(t, (<-output).Stdout, `"behavior":"allow"`)
	exposedText := tab.Eval(`sentBodies + JSON.stringify([localStorage, sessionStorage])`)
	assertEqual(t, "the passphrase is sent or stored", strings.Contains(exposedText, testPassphrase), false)

	output = worker.openShellDialog("second")
	tab.Click(".item a", "second")
	tab.Click(".request input", "")
	tab.Type("Use staging")
	tab.Reload()
	submitPassphrase(tab, testPassphrase)
	tab.WaitForValue(allowButton+".disabled", "false")
	tab.Click(".request input", "")
	tab.Type("\r")
	assertSubstrings(t, (<-output).Stdout, `"behavior":"deny"`, `"message":"Use staging"`)

	output = worker.openDialog("AskUserQuestion", `{"questions":[{"question":"Which?","multiSelect":true,`+
		`"options":[{"label":"Alpha","description":"é"},{"label":"Beta"}]},{"question":"Why?"}]}`)
	tab.Click(".item a", "Which?")
	tab.Click("label", "Beta")
	tab.Click("label", "Alpha")
	tab.Click("fieldset:last-of-type input", "")
	tab.Type("It is small")
	tab.Click("button", "Answer")
	assertSubstrings(t, (<-output).Stdout, `"answers":{"Which?":"Alpha, Beta","Why?":"It is small"}`)

	worker.openShellDialog("fourth")
	tab.Click(".item a", "fourth")
	tab.WaitForValue(allowButton+".disabled", "false")
	tab.Eval(`(() => { const getTime = Date.now; Date.now = () => getTime() + 16 * 60_000 })()`)
	tab.WaitForValue(allowButton+".disabled", "true")
	submitPassphrase(tab, testPassphrase)
	tab.WaitForValue(allowButton+".disabled", "false")
	tab.Reload()
	tab.WaitForValue(allowButton+".disabled", "true")

	tab.Eval("window.confirm = (question) => { window.question = question; return false }")
	tab.Click("button", "Dismiss")
	tab.WaitFor(`question.includes("keeps waiting")`)
	tab.Click(".back", "Inbox")
	tab.WaitFor(browser.FormatQuery(".item", "fourth"))
	assertEqual(t, "buttons that dismiss the prompt", tab.Eval(formatCount(".item button")), "0")
	waitForItem(desk, api.ItemPermission, "fourth")
}

func TestBrowserNotifiesAndDismisses(t *testing.T) {
	desk, laptop := newCellPair(t)
	tab := openPage(t, laptop)
	tab.Call(cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "notifications"}, Setting: "granted",
	})
	tab.Click("button", "Notify me")
	tab.WaitForText("Stop notifying")
	// Chromium drops a notification if the notifications are listed while it is being shown.
	tab.Eval(`(() => {
		const { prototype } = ServiceWorkerRegistration, show = prototype.showNotification;
		prototype.showNotification = async function (...args) { await show.apply(this, args); window.isShown = true };
	})()`)
	desk.Claim("Fix the checkout")
	desk.Run("progress", "--row", "No database", "--blocked")
	const listNotifications = `(await (await navigator.serviceWorker.ready).getNotifications())
		.map((notification) => notification.title + ", " + notification.body)`
	tab.WaitFor("window.isShown")
	tab.WaitForValue(listNotifications, "desk: blocked, Fix the checkout")
	tab.WaitForValue("document.title", "(1) creatura")
	tab.Click(".item button", "")
	tab.WaitForText("Nothing needs you")
	waitUntil(t, "the item is dismissed on desk", func() bool { return len(listInbox(desk)) == 0 })
	tab.WaitForValue(listNotifications, "")

	tab.Eval(`(() => {
		const { prototype } = ServiceWorkerRegistration, show = prototype.showNotification;
		prototype.showNotification = async function (...args) { await show.apply(this, args); window.title = args[0] };
	})()`)
	for i := range 6 {
		desk.Run("progress", "--claim", desk.Claim(fmt.Sprint("Job ", i)), "--row", "No database", "--blocked")
	}
	tab.WaitForValue("window.title", "6 items need you")
	tab.WaitForValue(listNotifications, "6 items need you, ")
	tab.Click(".item button", "")
	tab.WaitForValue(formatCount(".item"), "5")
	tab.WaitFor(`document.activeElement.matches(".item a")`)
}

func TestBrowserStartsFollowsAndCancelsRun(t *testing.T) {
	server, laptop := newRunPair(t)
	tab := openView(t, laptop, "tasks")
	reviewRun := func(prompt string) {
		tab.Click("textarea", "")
		tab.Type(prompt)
		tab.Click("button", "Review")
		tab.WaitFor(browser.FormatQuery(".request pre", prompt))
	}
	reviewRun("sh: echo new >new")
	assertEqual(
		t,
		"the button is disabled",
		tab.Eval(browser.FormatQuery("button", "Start the run")+".disabled"),
		"true",
	)
	submitPassphrase(tab, testPassphrase)
	tab.Click("button", "Start the run")
	for _, text := range []string{"All done.", "$0.25", "creatura task apply"} {
		tab.WaitFor(browser.FormatQuery("[data-view=show]", text))
	}
	prompt, err := os.ReadFile(server.Path("prompt"))
	requireNoError(t, err)
	assertSubstrings(t, string(prompt), "sh: echo new >new")

	tab.OpenView("tasks")
	reviewRun(blockingPrompt)
	tab.Click("button", "Start the run")
	tab.WaitFor(browser.FormatQuery("[data-view=show] .state", "running"))
	waitUntil(t, "the tool has started again", func() bool { return countStarts(server) == 2 })
	tab.Eval("window.confirm = () => true")
	tab.Click("button", "Cancel the run")
	tab.WaitFor(browser.FormatQuery(".state", "cancelled"))
	assertEqual(t, "the task count", len(e2etest.RunJSON[[]api.Task](server, "task", "list", "--all")), 2)
}
