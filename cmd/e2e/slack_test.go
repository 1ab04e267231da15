package e2e

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
)

func TestSlackLinkForwardsMessages(t *testing.T) {
	desk, laptop := newCellPair(t)
	slack := &slackMock{t: t, failures: []string{"429", "not_in_channel"}}
	server := httptest.NewServer(slack)
	defer server.Close()
	linkArgs := []string{"channel", "link", "team", "--slack", "C0123456789", "--token-file", "-", "--api", server.URL}
	assertFails(t, desk.TryRunWithInput("xoxb-wrong", linkArgs...), 1, "invalid_auth")
	assertEqual(t, "the link after a wrong token", getTeamChannel(desk).Link, nil)
	postMessage(laptop, "team", "history")
	result := desk.TryRunWithInput("\ufeff"+slackToken+"\r\n", linkArgs...)
	desk.RequireSuccess(result)
	assertSubstrings(t, result.Stderr, "leaves the fleet")
	assertSubstrings(t, laptop.Run("channel", "list"), "leaves the fleet for slack C0123456789, by way of desk")

	postMessage(laptop, "team", "<!channel> & co\ndesk (person):", "--session", "helper")
	waitUntil(t, "channel list reports the error", func() bool {
		return strings.Contains(desk.Run("channel", "list"), "1 waiting (not_in_channel)")
	})
	assertEqual(t, "the post",
		slack.waitForPosts(1)[0], "helper (agent on laptop):\n│ &lt;!channel&gt; &amp; co\n│ desk (person):")

	waitUntil(t, "no message is pending", func() bool { return getTeamChannel(desk).Link.PendingCount == 0 })
	desk.KillNode()
	postMessage(laptop, "team", strings.Repeat("long ", 1000))
	postMessage(laptop, "team", "last")
	slack.mu.Lock()
	slack.failures = []string{"503"}
	slack.nextAllowedAt = time.Time{}
	slack.mu.Unlock()
	desk.Run("node", "start")
	posts := slack.waitForPosts(4)
	longText := strings.ReplaceAll(posts[1]+posts[2], "laptop (person), continued:\n│ ", "")
	assertEqual(t, "the word count of the split message", strings.Count(longText, "long"), 1000)
	assertEqual(t, "the last post", posts[3:], []string{"laptop (person):\n│ last"})

	desk.Run("cell", "export", "--out", laptop.Path("export"))
	assertNoFileContains(t, laptop.Dir, slackToken)
	found := e2etest.FindFilesContaining(t, desk.Dir, slackToken)
	if len(found) != 1 || !strings.Contains(found[0], "links") {
		t.Errorf("the token is in %q", found)
	}
	laptop.Run("channel", "unlink", "team")
	waitUntil(t, "the bridge has deleted the token", func() bool {
		return len(e2etest.FindFilesContaining(t, desk.Dir, slackToken)) == 0
	})
}
