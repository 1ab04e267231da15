package bridge

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/ledgertest"
)

var requireNoError = ledgertest.RequireNoError

// fakeSlack is an http.RoundTripper that implements chat.postMessage in memory.
type fakeSlack struct {
	mu sync.Mutex
	// failureStatuses are the status codes of the next responses. Requests succeed once it is empty.
	failureStatuses []int
	requestTimes    []time.Time
	acceptedTexts   []string
}

func (s *fakeSlack) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requestTimes = append(s.requestTimes, time.Now())
	w := httptest.NewRecorder()
	if len(s.failureStatuses) > 0 {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(s.failureStatuses[0])
		s.failureStatuses = s.failureStatuses[1:]
		return w.Result(), nil
	}
	s.acceptedTexts = append(s.acceptedTexts, r.PostFormValue("text"))
	w.Header().Set("Content-Type", "application/json")
	_, err := io.WriteString(w, `{"ok":true}`)
	return w.Result(), err
}

// fixture is a cell whose bridge posts to a fakeSlack.
type fixture struct {
	t         *testing.T
	cell      *ledgertest.Cell
	slack     *fakeSlack
	directory string
	bridge    *Bridge
	channelID channels.ID
}

// runWithFixture runs test in a synctest bubble. It replaces http.DefaultTransport, so tests must not be parallel.
func runWithFixture(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		cell := ledgertest.NewFleet(t).NewCells(1)[0]
		f := &fixture{
			t:         t,
			cell:      cell,
			slack:     new(fakeSlack),
			directory: t.TempDir(),
			channelID: channels.ComputeID(cell.FleetMemory(), channels.TeamAddress),
		}
		originalTransport := http.DefaultTransport
		http.DefaultTransport = f.slack
		t.Cleanup(func() { http.DefaultTransport = originalTransport })
		f.startBridge()
		test(t, f)
	})
}

func (f *fixture) startBridge() {
	f.bridge = &Bridge{
		Ledger:    f.cell.Ledger,
		Directory: f.directory,
		RenderMessage: func(_ *ledger.Snapshot, stored *channels.StoredMessage) (string, string) {
			return "author", stored.Message.Text
		},
		WaitForSync: func(context.Context) {},
	}
	requireNoError(f.t, f.bridge.Start(f.t.Context()))
	f.t.Cleanup(f.bridge.Close)
}

// appendLink appends a Link entry for the team channel. An empty provider ends the link.
func (f *fixture) appendLink(provider string) *Route {
	memoryID := f.cell.FleetMemory()
	channel := f.cell.GetChannel(memoryID, channels.TeamAddress)
	link := &channels.Link{Target: channel.Target(), Order: channel.Order.Next(f.cell.Clock), Provider: provider}
	if provider != "" {
		link.Destination = "C1"
	}
	return &Route{
		SlackChannel: link.Destination,
		Token:        "token",
		BaseURL:      "https://slack.invalid/api",
		Memory:       memoryID,
		Address:      channels.TeamAddress,
		Incarnation:  channel.Incarnation,
		Link:         f.cell.AppendEntryIn(memoryID, link),
		LinkOrder:    link.Order,
	}
}

func (f *fixture) linkChannel() {
	requireNoError(f.t, f.bridge.ReplaceRoute(f.channelID, func() (*Route, error) {
		route := f.appendLink(Slack)
		channel := f.cell.GetChannel(route.Memory, route.Address)
		return route, f.cell.Update(func(tx *ledger.Tx) error {
			InitProgress(tx, channel)
			return nil
		})
	}))
}

func (f *fixture) postMessages(texts ...string) {
	for _, text := range texts {
		f.cell.PostMessage(f.cell.FleetMemory(), channels.Message{Text: text})
	}
}

// advanceClock sleeps for duration, and then waits until the sender is blocked.
func advanceClock(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// assertSent checks that Slack has accepted one post for each of texts, in order.
func (f *fixture) assertSent(texts ...string) {
	f.t.Helper()
	var expected []string
	for _, text := range texts {
		expected = append(expected, formatPosts("author", text)...)
	}
	f.slack.mu.Lock()
	defer f.slack.mu.Unlock()
	if !slices.Equal(f.slack.acceptedTexts, expected) {
		f.t.Errorf("accepted posts = %.60q, expected %.60q", f.slack.acceptedTexts, expected)
	}
}

func (f *fixture) assertRequestIntervals(expected ...time.Duration) {
	f.t.Helper()
	f.slack.mu.Lock()
	defer f.slack.mu.Unlock()
	var actual []time.Duration
	for i := 1; i < len(f.slack.requestTimes); i++ {
		actual = append(actual, f.slack.requestTimes[i].Sub(f.slack.requestTimes[i-1]))
	}
	if !slices.Equal(actual, expected) {
		f.t.Errorf("intervals between requests = %v, expected %v", actual, expected)
	}
}

func TestBridgeSendsOnlyNewMessagesInOrderAtRateLimit(t *testing.T) {
	runWithFixture(t, func(_ *testing.T, f *fixture) {
		f.postMessages("before the link")
		f.linkChannel()
		f.postMessages("first", "second", "third")

		advanceClock(10 * time.Second)

		f.assertSent("first", "second", "third")
		f.assertRequestIntervals(postInterval, postInterval)
	})
}

func TestBridgeRetriesWithExponentialBackoff(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.slack.failureStatuses = slices.Repeat([]int{http.StatusInternalServerError}, 3)
		f.linkChannel()
		f.postMessages("text")

		synctest.Wait()
		if f.bridge.GetStatus(f.channelID).Problem == "" {
			t.Error("the status has no problem after a failed post")
		}
		advanceClock(10 * time.Second)

		f.assertSent("text")
		f.assertRequestIntervals(time.Second, 2*time.Second, 4*time.Second)
		if problem := f.bridge.GetStatus(f.channelID).Problem; problem != "" {
			t.Errorf("problem after a successful post = %q, expected none", problem)
		}
	})
}

func TestBridgeObeysRetryAfterWithoutReportingProblem(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.slack.failureStatuses = []int{http.StatusTooManyRequests}
		f.linkChannel()
		f.postMessages("text")

		synctest.Wait()
		if problem := f.bridge.GetStatus(f.channelID).Problem; problem != "" {
			t.Errorf("problem after one rate limit response = %q, expected none", problem)
		}
		advanceClock(time.Minute)

		f.assertSent("text")
		f.assertRequestIntervals(30 * time.Second)
	})
}

func TestBridgeResumesPartialMessageAfterRestart(t *testing.T) {
	runWithFixture(t, func(_ *testing.T, f *fixture) {
		longText := strings.Repeat("a", maxPostBytes) + strings.Repeat("b", maxPostBytes)
		f.linkChannel()
		f.postMessages(longText)
		synctest.Wait() // The sender has posted the first part.

		f.bridge.Close()
		f.startBridge()
		advanceClock(10 * time.Second)

		f.assertSent(longText)
	})
}

func TestBridgeRemovesRouteOfEndedLink(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		f.linkChannel()
		f.appendLink("")
		f.postMessages("after the end")

		advanceClock(10 * time.Second)

		f.assertSent()
		files, err := os.ReadDir(f.directory)
		if err != nil || len(files) > 0 {
			t.Errorf("ReadDir() = %v, %v, expected an empty directory", files, err)
		}
	})
}

func TestFormatPostsEscapesAndQuotesEveryLine(t *testing.T) {
	actual := formatPosts("first\nauthor", "<!channel>\u2028other: text")
	expected := []string{"first author:\n│ &lt;!channel&gt;\n│ other: text"}
	if !slices.Equal(actual, expected) {
		t.Errorf("formatPosts() = %q, expected %q", actual, expected)
	}
}

func TestIsSecureURLAllowsHTTPOnlyToLoopback(t *testing.T) {
	for rawURL, expected := range map[string]bool{
		"https://slack.invalid/api": true,
		"http://127.0.0.1:8080":     true,
		"http://localhost":          true,
		"http://slack.invalid/api":  false,
		"ftp://localhost":           false,
		"://":                       false,
	} {
		if actual := isSecureURL(rawURL); actual != expected {
			t.Errorf("isSecureURL(%q) = %v, expected %v", rawURL, actual, expected)
		}
	}
}
