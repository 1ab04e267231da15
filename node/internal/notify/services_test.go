package notify

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWebhookPostsWhatItsURLSelects(t *testing.T) {
	var received string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received = fmt.Sprintf("%s|%s|%s|%s", r.URL, r.Header.Get("Content-Type"), r.Header.Get("X-Key"), body)
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/", http.StatusFound)
		}
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for serviceURL, expected := range map[string]string{
		"generic+http://" + host + "/a?b=c":                              "/a?b=c|text/plain||Hello",
		"generic://" + host + "/a?disabletls=yes&template=json&@X-Key=k": `/a|application/json|k|{"message":"Hello"}`,
		"generic+http://" + host + "/a?@Content-Type=text/markdown":      "/a|text/markdown||Hello",
	} {
		if err := sendNotice(t.Context(), serviceURL, "Hello"); err != nil || received != expected {
			t.Errorf("%s: received %q with error %v, expected %q", serviceURL, received, err, expected)
		}
	}
	for _, serviceURL := range []string{"generic+http://" + host + "/moved", "generic://" + host + "/moved"} {
		if err := sendNotice(t.Context(), serviceURL, ""); err == nil || strings.Contains(err.Error(), "moved") {
			t.Errorf("%s: the error is %v, expected one without the path", serviceURL, err)
		}
	}
}

func TestEveryServiceAcceptsItsURL(t *testing.T) {
	for _, serviceURL := range []string{
		"ntfy://ntfy.example/topic", "pushover://shoutrrr:token@user", "telegram://12345:token@telegram?chats=1",
		"slack://hook:T00000000-B00000000-XXXXXXXXXXXXXXXXXXXXXXXX@webhook", "discord://token@123",
		"gotify://gotify.example/Aaa.bbb.ccc.ddd",
	} {
		if err := validateURL(serviceURL); err != nil {
			t.Errorf("%s: %v", serviceURL, err)
		}
	}
}
