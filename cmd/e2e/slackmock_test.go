package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
)

const slackToken = "xoxb-" + "made-up-for-a-mock"

// slackMock implements Slack's documented behaviour: one message a second in a channel, 429 with Retry-After
// above that rate, errors as ok:false, and 5xx as HTML.
type slackMock struct {
	t *testing.T

	mu            sync.Mutex
	nextAllowedAt time.Time
	// failures are the responses to the next posts: an HTTP status code or a Slack error code.
	failures []string
	posts    []string
}

func (m *slackMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	failure := ""
	switch {
	case r.FormValue("token") != slackToken && r.Header.Get("Authorization") != "Bearer "+slackToken:
		failure = "invalid_auth"
	case r.URL.Path == "/auth.test":
	case r.FormValue("channel") != "C0123456789":
		failure = "channel_not_found"
	case time.Now().Before(m.nextAllowedAt):
		m.t.Error("a post arrived before the rate limit or Retry-After allowed it")
		failure = "429"
	case len(m.failures) > 0:
		failure = m.failures[0]
		m.failures = m.failures[1:]
	case len([]rune(r.FormValue("text"))) > 4000 || r.FormValue("mrkdwn") != "false" ||
		r.FormValue("link_names") != "false":
		m.t.Errorf("a post is too long, or would be parsed: %.300v", r.Form)
	default:
		m.posts = append(m.posts, r.FormValue("text"))
		m.nextAllowedAt = time.Now().Add(900 * time.Millisecond)
	}
	switch failure {
	case "":
		fmt.Fprint(w, `{"ok": true, "channel": "C0123456789", "ts": "1700000000.000100"}`)
	case "429":
		m.nextAllowedAt = time.Now().Add(2 * time.Second)
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	case "503":
		http.Error(w, "<html>Unavailable</html>", http.StatusServiceUnavailable)
	default:
		fmt.Fprintf(w, `{"ok": false, "error": %q}`, failure)
	}
}

// waitForPosts blocks until the mock has at least count posts, and returns them all.
func (m *slackMock) waitForPosts(count int) []string {
	var posts []string
	waitUntil(m.t, fmt.Sprint(count, " posts have arrived"), func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		posts = slices.Clone(m.posts)
		return len(posts) >= count
	})
	return posts
}

// slackRecorder is a Slack API that records the last line of each post.
type slackRecorder struct {
	t   *testing.T
	url string

	mu     sync.Mutex
	scopes string
	// postError is the error code that chat.postMessage returns, or empty for success.
	postError string
	texts     []string
}

func startSlackRecorder(t *testing.T) *slackRecorder {
	recorder := &slackRecorder{t: t, scopes: "channels:read,chat:write"}
	server := httptest.NewServer(recorder)
	t.Cleanup(server.Close)
	recorder.url = server.URL
	return recorder
}

func (s *slackRecorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-OAuth-Scopes", s.scopes)
	isPost := r.URL.Path == "/chat.postMessage"
	if isPost && s.postError != "" {
		fmt.Fprintf(w, `{"ok": false, "error": %q}`, s.postError)
		return
	}
	if isPost {
		_, text, _ := strings.CutLast(r.FormValue("text"), "│ ")
		s.texts = append(s.texts, text)
	}
	fmt.Fprint(w, `{"ok": true}`)
}

func (s *slackRecorder) setField(field *string, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*field = value
}

func (s *slackRecorder) linkChannel(vessel *e2etest.Vessel) e2etest.Result {
	return vessel.TryRunWithInput(slackToken, "channel", "link", "team", "--slack", "C0123456789", "--token-file", "-",
		"--api", s.url)
}

// assertPosts waits until vessel has no pending message and Slack has as many posts as expected, then compares them.
func (s *slackRecorder) assertPosts(vessel *e2etest.Vessel, expected ...string) {
	s.t.Helper()
	var texts []string
	waitUntil(s.t, fmt.Sprintf("Slack has received %q", expected), func() bool {
		link := getTeamChannel(vessel).Link
		s.mu.Lock()
		defer s.mu.Unlock()
		texts = slices.Clone(s.texts)
		return link != nil && link.PendingCount == 0 && len(texts) >= len(expected)
	})
	assertEqual(s.t, "the posts", texts, expected)
}
