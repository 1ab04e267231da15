//go:build browser

package e2e

import (
	"fmt"
	"testing"

	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/entry"
)

// appendMessages adds the messages "PREFIX 1." to "PREFIX messageCount." to the team channel, by the person of vessel.
func appendMessages(t *testing.T, vessel *e2etest.Vessel, prefix string, messageCount int) {
	cellLedger := vessel.OpenLedger()
	requireNoError(t, cellLedger.Update(func(tx *ledger.Tx) error {
		for i := range messageCount {
			now := entry.NewTime(time.Now())
			channel := tx.Channels().GetChannel(tx.FleetMemory(), channels.TeamAddress)
			message := &channels.Message{
				Target: channel.Target(), Order: channel.Order.Next(now), Text: fmt.Sprintf("%s %d.", prefix, i+1),
			}
			if _, err := tx.AppendIn(tx.FleetMemory(), message, now); err != nil {
				return err
			}
		}
		return nil
	}))
	requireNoError(t, cellLedger.Close())
	vessel.StartNode()
}

// waitForVisibleMessage waits until the message with text is within the transcript's viewport.
func waitForVisibleMessage(tab *browser.Tab, text string) {
	tab.WaitFor(fmt.Sprintf("%[1]s.top >= %[2]s.top && %[1]s.bottom <= %[2]s.bottom",
		formatBox(".message", text), formatBox(".transcript", "")))
}

func TestBrowserOpensChannelAtLateMessage(t *testing.T) {
	desk, laptop := newCellPair(t)
	desk.Run("node", "stop")
	postMessage(laptop, "team", "written offline")
	laptop.Run("node", "stop")
	appendMessages(t, desk, "own", 60)
	laptop.Run("peer", "add", desk.GetStatus().Addrs[0])
	e2etest.WaitForConvergence(desk, laptop)
	postMessage(laptop, "team", "the newest")
	waitUntil(t, "two messages are unread", func() bool { return getTeamChannel(desk).UnreadCount == 2 })

	tab := openView(t, desk, "channels")
	waitForVisibleMessage(tab, "written offline")
	tab.Click("button", "1 unread")
	waitForVisibleMessage(tab, "the newest")
	waitUntil(t, "both are read", func() bool { return getTeamChannel(desk).UnreadCount == 0 })
}

func TestBrowserOpensAtFirstOfManyUnreadAndMarksAllRead(t *testing.T) {
	desk, laptop := newCellPair(t)
	appendMessages(t, laptop, "message", 1050)
	e2etest.WaitForConvergence(desk, laptop)
	tab := openView(t, desk, "channels")
	waitForVisibleMessage(tab, "message 1.")
	waitUntil(t, "only the visible messages are read", func() bool {
		unreadCount := getTeamChannel(desk).UnreadCount
		return unreadCount < 1050 && unreadCount > 1030
	})
	tab.Click("button", "Later messages")
	tab.WaitForText("message 150.")
	tab.Click("button", "Mark all read")
	waitUntil(t, "all are read", func() bool { return getTeamChannel(desk).UnreadCount == 0 })
	tab.Click("button", "Newest")
	waitForVisibleMessage(tab, "message 1050.")
}

func TestBrowserKeepsPositionInTranscript(t *testing.T) {
	desk, laptop := newCellPair(t)
	appendMessages(t, desk, "old", 120)
	e2etest.WaitForConvergence(desk, laptop)
	tab := openView(t, desk, "channels")
	waitForVisibleMessage(tab, "old 120.")
	postMessage(laptop, "team", "followed at the end")
	waitForVisibleMessage(tab, "followed at the end")
	tab.WaitForValue(formatCount(".unread"), "0")

	tab.Eval(`document.querySelector(".transcript").scrollTo(0, 0)`)
	measureTop := formatBox(".message", "old 73.") + ".top"
	// A scroll position is a whole number of pixels, and a message's is not.
	hasSameTop := fmt.Sprintf("Math.abs(%s - %s) < 2", measureTop, tab.Eval(measureTop))
	for range 3 {
		postMessage(laptop, "team", "arrived meanwhile")
	}
	tab.WaitForValue(formatCount(".unread"), "3")
	assertEqual(t, "it stays after new messages", tab.Eval(hasSameTop), "true")
	tab.Click("button", "Earlier messages")
	tab.WaitForText("old 30.")
	assertEqual(t, "it stays after earlier messages", tab.Eval(hasSameTop), "true")
	tab.Reload()
	tab.WaitFor(hasSameTop)
	assertEqual(t, "unread", getTeamChannel(desk).UnreadCount, 3)
}

func TestBrowserCannotPostInDeletedChannel(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("channel", "create", "doomed")
	desk.Run("channel", "create", "other")
	tab := openView(t, desk, "channels?ref=fleet/chats:doomed")
	tab.WaitForValue(formatCount("textarea"), "1")
	tab.Click(".channels a", "team")
	tab.WaitFor(browser.FormatQuery("h2", "fleet/chats:team"))
	desk.Run("channel", "delete", "doomed")
	tab.Eval("history.back()")
	tab.WaitForText("fleet/chats:doomed was deleted")
	assertEqual(t, "composers", tab.Eval(formatCount("textarea")), "0")

	tab.OpenView("channels")
	tab.Click("textarea", "")
	desk.Run("channel", "delete", "team")
	tab.WaitForText("fleet/chats:team was deleted")
	assertEqual(t, "composers", tab.Eval(formatCount("textarea")), "0")
	tab.OpenView("channels")
	tab.WaitForText("No channel is open")
	assertEqual(t, "errors", tab.Eval(formatCount(".bad")), "0")
	tab.Click(".channels a", "other")
	tab.WaitForValue(formatCount("textarea"), "1")
}

func TestBrowserKeepsDraftAndPostsItOnce(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	tab := openView(t, desk, "channels")
	tab.Click("textarea", "")
	tab.Type("Half typed")
	tab.Reload()
	const draft = `document.querySelector("textarea").value`
	tab.WaitForValue(draft, "Half typed")

	tab.Eval(`(() => {
		const send = fetch;
		window.fetch = async (path, options) => {
			const response = await send(path, options);
			if (path === "/api/post") throw new TypeError("the response is lost");
			return response;
		};
	})()`)
	tab.Click("button", "Post")
	tab.WaitForText("The node did not respond")
	tab.Reload()
	tab.WaitForValue(draft, "Half typed")
	tab.Click("button", "Post")
	tab.WaitForValue(draft, "")
	assertEqual(t, "the transcript", readMessages(desk, "team"), []string{"Half typed"})
}

func TestBrowserShowsReadOnlyMemberNoComposer(t *testing.T) {
	desk, laptop := newCellPair(t)
	desk.Run("memory", "create", "news", "--class", "group")
	desk.Run("memory", "share", "news", "--with", "laptop")
	desk.Run("channel", "create", "news/chats:daily")
	postMessage(desk, "news/chats:daily", "For your information")
	tab := openView(t, laptop, "channels?ref=news/chats:daily")
	tab.WaitForText("For your information")
	tab.WaitForText("can read memory news but not write in it")
	assertEqual(t, "composers", tab.Eval(formatCount("textarea")), "0")
	desk.Run("memory", "share", "news", "--with", "laptop", "--write")
	tab.WaitForValue(formatCount("textarea"), "1")
}

func TestBrowserRendersMarkdownWithoutHTMLOrImages(t *testing.T) {
	desk, laptop := newCellPair(t)
	postMessage(
		laptop,
		"team",
		"@desk and @nobody: see [the plan](https://example.com/plan), [this](javascript:alert(1)), "+
			"[that](/#devices) and ![a chart](https://example.com/chart.png) <u>raw</u>\n```go\nif a < b {}\n```",
	)
	tab := openView(t, desk, "channels")
	tab.WaitFor(browser.FormatQuery(".message pre code", "if a < b {}"))
	tab.WaitForText("<u>raw</u>")
	assertEqual(
		t,
		"mentions",
		tab.Eval(`[...document.querySelectorAll(".mention")].map((e) => e.textContent)`),
		"@desk",
	)
	assertEqual(t, "links", tab.Eval(`[...document.querySelectorAll(".message a")].map((e) => e.href)`),
		"https://example.com/plan,https://example.com/chart.png")
	assertEqual(t, "images and raw elements", tab.Eval(formatCount("img, u")), "0")
}

func TestBrowserToastLeavesNavigationVisible(t *testing.T) {
	t.Parallel()
	tab := openView(t, newVessel(t, "desk").Init(), "channels")
	tab.Resize(390, 700)
	tab.Click("textarea", "")
	tab.Type("Hello\r")
	tab.WaitFor(fmt.Sprintf("%[1]s.top >= %[2]s.bottom && %[1]s.bottom <= %[3]s.top",
		formatBox(".toast", "Posted"), formatBox("aside", ""), formatBox("textarea", "")))
}
