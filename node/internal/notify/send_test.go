package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"creatura/node/api"
)

func TestMergedNoticeFitsEveryService(t *testing.T) {
	item := api.InboxItem{Kind: api.ItemQuestion, Name: "desk", Summary: strings.Repeat("😀", 500)}
	for _, itemCount := range []int{1, 4, 5, 10, maxSentItemCount} {
		body := formatNotice(slices.Repeat([]api.InboxItem{item}, itemCount), true)
		const pushoverRuneCount, ntfyBytes = 1024, 4096
		if runeCount := utf8.RuneCountInString(body); runeCount > pushoverRuneCount || len(body) >= ntfyBytes {
			t.Errorf("the notice of %d items has %d characters in %d bytes", itemCount, runeCount, len(body))
		}
		omittedCount := itemCount - strings.Count(body, "desk has a question")
		if omittedCount > 0 && !strings.HasSuffix(body, fmt.Sprintf("\nand %d more", omittedCount)) {
			t.Errorf("the notice of %d items does not count the %d that it omits", itemCount, omittedCount)
		}
	}
}

// On macOS, beeep quotes the text with %q, and AppleScript has no \u escape.
func TestNoticeNeedsNoUnicodeEscape(t *testing.T) {
	body := formatNotice([]api.InboxItem{{Kind: api.ItemQuestion, Summary: "a\u00a0b\u3000c\u202ed"}}, true)
	if quoted := strconv.Quote(body); strings.Contains(quoted, `\u`) {
		t.Errorf("the quoted notice is %s", quoted)
	}
}

func TestOptionsThatParseTheNoticeAreRejected(t *testing.T) {
	for _, serviceURL := range []string{
		"telegram://12345:token@telegram?chats=1&parsemode=MarkdownV2",
		"telegram://12345:token@telegram?chats=1&ParseMode=html",
		"discord://token@123?json=yes",
	} {
		if err := validateURL(serviceURL); !api.HasCode(err, api.Usage) {
			t.Errorf("%s: the error is %v, expected a usage error", serviceURL, err)
		}
	}
}

// recordingClient responds to every request itself.
type recordingClient struct{ body []byte }

func (c *recordingClient) Do(request *http.Request) (*http.Response, error) {
	var err error
	c.body, err = io.ReadAll(request.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("ok"))}, err
}

func TestSlackNoticeIsEscapedAndHasAPreview(t *testing.T) {
	sender, err := newService("SLACK://hook:T00000000-B00000000-XXXXXXXXXXXXXXXXXXXXXXXX@webhook")
	if err != nil {
		t.Fatal(err)
	}
	client := new(recordingClient)
	sender.(*slackService).SetHTTPClient(client)
	if err := sender.SendContext(t.Context(), "<!channel> & more", nil); err != nil {
		t.Fatal(err)
	}
	var posted struct {
		Text        string
		Attachments []struct{ Text string }
	}
	if err := json.Unmarshal(client.body, &posted); err != nil {
		t.Fatal(err)
	}
	if posted.Text != noticeTitle || posted.Attachments[0].Text != "&lt;!channel&gt; &amp; more" {
		t.Errorf("Slack received %s", client.body)
	}
}

func TestGotifyNoticeHasTheTitleOfItsURLOrTheProduct(t *testing.T) {
	var posted struct{ Title string }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewDecoder(r.Body).Decode(&posted)
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	for query, expected := range map[string]string{"": noticeTitle, "&Title=fleet": "fleet"} {
		err := sendNotice(t.Context(), "gotify://"+address.Host+"/Aaa.bbb.ccc.ddd?disabletls=yes"+query, "Hello")
		if err != nil || posted.Title != expected {
			t.Errorf("the title is %q with error %v, expected %q", posted.Title, err, expected)
		}
	}
}
