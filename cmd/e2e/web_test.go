package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestWebServerRejectsUnauthorizedRequests(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("the secret plan")
	pageURL, err := url.Parse(e2etest.RunJSON[api.WebAddress](desk, "web").URL)
	requireNoError(t, err)
	bearer := "Bearer " + pageURL.Query().Get("token")
	// sendRequest returns the status code and whether the body has the claim's goal.
	// headers alternates names and values.
	sendRequest := func(path string, headers ...string) string {
		method := http.MethodGet
		if path != "/" {
			method = http.MethodPost
		}
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+pageURL.Host+path,
			strings.NewReader("{}"))
		requireNoError(t, err)
		for header := range slices.Chunk(headers, 2) {
			request.Header.Set(header[0], header[1])
		}
		request.Host = request.Header.Get("Host")
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "closed"
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", strings.Contains(string(body), "secret plan"))
	}
	assertEqual(t, "the listen address", pageURL.Hostname(), "127.0.0.1")
	assertEqual(t, "the page", sendRequest("/"), "200 false")
	assertEqual(t, "a call",
		sendRequest("/api/who", "Authorization", bearer, "Origin", "http://"+pageURL.Host), "200 true")
	assertEqual(t, "a call with no token", sendRequest("/api/who"), "401 false")
	assertEqual(t, "a wrong token", sendRequest("/api/who", "Authorization", bearer+"0"), "401 false")
	assertEqual(t, "a foreign Host",
		sendRequest("/api/who", "Authorization", bearer, "Host", "example.com:"+pageURL.Port()), "403 false")
	assertEqual(t, "a foreign Origin",
		sendRequest("/api/who", "Authorization", bearer, "Origin", "http://127.0.0.1:1"), "403 false")
	assertEqual(t, "an invite", sendRequest("/api/invite", "Authorization", bearer), "404 false")
	assertEqual(t, "a call that prints a token", sendRequest("/api/web", "Authorization", bearer), "404 false")
	assertEqual(t, "a file with no token", sendRequest("/files/0123"), "401 false")
	assertEqual(t, "an answer with no signature",
		sendRequest("/api/prompt.answer", "Authorization", bearer), "400 false")
	desk.Run("web", "--origin", "https://desk.test")
	assertEqual(t, "the page at the origin", sendRequest("/", "Host", "desk.test"), "200 false")
	assertEqual(t, "the URL's token at the origin",
		sendRequest("/api/who", "Authorization", bearer, "Host", "desk.test"), "401 false")
	desk.Run("web", "--origin", "none")
	assertEqual(t, "the page at a former origin", sendRequest("/", "Host", "desk.test"), "403 false")
	desk.Run("node", "stop")
	desk.Run("node", "start")
	assertEqual(t, "the token of an earlier run", sendRequest("/api/who", "Authorization", bearer), "401 false")
	desk.Run("web", "--stop")
	assertEqual(t, "a stopped page", sendRequest("/"), "closed")
}

func TestWebCommandValidatesOriginAndPrintsQRCode(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	for _, origin := range []string{"http://desk.test", "desk.test", "https://desk.test/page", "https://me@desk.test"} {
		desk.AssertFails(2, "invalid origin", "web", "--origin", origin)
	}
	desk.AssertFails(2, "give --origin", "web", "--pair")
	desk.AssertFails(4, "creatura web devices", "web", "revoke", "0123")
	assertSubstrings(t, desk.Run("web", "--origin", "https://Desk.test:443/"), "▄", "https://desk.test/#pair?code=")
	screen := e2etest.NewTerminal(t, desk.NewCommand("web", "--pair"), 120, 50)
	waitUntil(t, "the code is white on black in any theme", func() bool { return screen.HasOutput("\x1b[97;40m█") })
	desk.Run("node", "stop")
	assertEqual(
		t,
		"the origin after a restart",
		e2etest.RunJSON[api.WebAddress](desk, "web").Origin,
		"https://desk.test",
	)
}
