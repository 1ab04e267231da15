//go:build browser

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"creatura/cmd/e2e/e2etest"
	"creatura/cmd/e2e/e2etest/browser"
	"creatura/node/api"
)

func listDevices(vessel *e2etest.Vessel) []api.Device {
	return e2etest.RunJSON[[]api.Device](vessel, "web", "devices")
}

func TestBrowserKeepsLoginThroughRestart(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("Fix the checkout")
	tab := openView(t, desk, "board")
	tab.Click(".row", "Fix the checkout")
	tab.WaitForText("History")
	tab.WaitForValue("location.search", "")
	bookmark := tab.Eval("location.href")

	desk.Run("node", "stop")
	desk.Run("node", "start")
	desk.Claim("Added after the restart")
	tab.Eval("history.back()")
	tab.WaitFor(browser.FormatQuery("[data-view=board]", "Added after the restart"))
	tab.Reload()
	tab.WaitForText("Added after the restart")
	tab.Navigate("about:blank")
	tab.Navigate(bookmark)
	tab.WaitForText("History")

	tab.Navigate(e2etest.RunJSON[api.WebAddress](desk, "web").URL)
	tab.WaitForText("machines online")
	assertEqual(t, "the device count after opening a new URL", len(listDevices(desk)), 1)
	otherTab := browser.Open(t)
	otherTab.Navigate(bookmark)
	otherTab.WaitForText("This browser is not paired")
}

// serveOnPort serves handler on a loopback port until the returned server is closed.
func serveOnPort(t *testing.T, port int, handler http.HandlerFunc) *httptest.Server {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:"+strconv.Itoa(port))
	requireNoError(t, err)
	server := httptest.NewUnstartedServer(handler)
	requireNoError(t, server.Listener.Close())
	server.Listener = listener
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func TestBrowserGivesNothingLastingToProgramOnItsPort(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	tab := openPage(t, desk)
	port := e2etest.RunJSON[api.WebAddress](desk, "web").Port
	origin := tab.Eval("location.origin")
	desk.Run("node", "stop")

	tokens := make(chan string, 100)
	otherProgram := serveOnPort(t, port, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = io.WriteString(w, `<!doctype html><div id="app">another program</div>`)
		case "/other-worker.js":
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = io.WriteString(w, `onfetch = (event) => event.respondWith(
				new Response('<div id="app">another worker</div>', { headers: { "Content-Type": "text/html" } }))`)
		case "/api/change":
			tokens <- r.Header.Get("Authorization")
			w.Header().Set("Creatura-Run", "chosen")
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	// The second token is the signature of the run id that the program chose.
	capturedTokens := []string{<-tokens, <-tokens}
	tab.Navigate(origin + "/?reloaded")
	tab.WaitForText("another program")
	const exportKey = `new Promise((done) => {
		indexedDB.open("keyval-store").onsuccess = ({ target }) => {
			target.result.transaction("keyval").objectStore("keyval").get("device").onsuccess = ({ target }) =>
				crypto.subtle.exportKey("pkcs8", target.result.privateKey).then(() => done("exported"), (e) => done(e.name));
		};
	})`
	assertEqual(t, "exporting the device's key", tab.Eval(exportKey), "InvalidAccessError")
	tab.Eval(`navigator.serviceWorker.register("/other-worker.js")`)
	tab.WaitForValue(`(await navigator.serviceWorker.ready).active.state`, "activated")
	tab.Navigate("about:blank")
	otherProgram.Close()

	desk.Run("node", "start")
	for _, token := range capturedTokens {
		request, err := http.NewRequestWithContext(
			t.Context(),
			http.MethodPost,
			origin+"/api/fleet",
			strings.NewReader("{}"),
		)
		requireNoError(t, err)
		request.Header.Set("Authorization", token)
		response, err := http.DefaultClient.Do(request)
		requireNoError(t, err)
		requireNoError(t, response.Body.Close())
		assertEqual(t, "the status for a captured token", response.StatusCode, http.StatusUnauthorized)
	}
	tab.Navigate(origin)
	tab.WaitForTextAcrossLoads("machines online")

	desk.Run("node", "stop")
	tab.Navigate("about:blank")
	serveOnPort(t, port, http.NotFound)
	assertSubstrings(t, desk.TryRun("web").Stderr, "must be paired again")
	assertEqual(t, "the device count on a new port", len(listDevices(desk)), 0)
}

// startTLSProxy returns the origin of a reverse proxy for port that keeps the Host header, as Caddy and Tailscale do.
func startTLSProxy(t *testing.T, port int) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + strconv.Itoa(port)})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewTLSServer(proxy)
	t.Cleanup(server.Close)
	return fmt.Sprintf("https://%s:%d", browser.ProxyHost, server.Listener.Addr().(*net.TCPAddr).Port)
}

func TestBrowserPairsOnceBehindProxyUntilRevoked(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	desk.Claim("Fix the checkout")
	origin := startTLSProxy(t, e2etest.RunJSON[api.WebAddress](desk, "web").Port)
	pairingURL := e2etest.RunJSON[api.WebAddress](desk, "web", "--origin", origin).PairingURL
	phone := browser.Open(t)
	phone.Resize(390, 820)
	phone.Navigate(pairingURL)
	phone.WaitForText("machines online")
	phone.Tap("aside a", "Board")
	phone.WaitForText("Fix the checkout")
	assertEqual(t, "the device's origin", listDevices(desk)[0].Origin, origin)

	tablet := browser.Open(t)
	tablet.Navigate(pairingURL)
	tablet.WaitForText("was used already")
	tablet.Click("input", "")
	tablet.Type(e2etest.RunJSON[api.WebAddress](desk, "web", "--pair").PairingURL + "\r")
	tablet.WaitForText("machines online")

	desk.Run("node", "stop")
	phone.WaitForText("The node cannot be reached")
	tablet.WaitForValue(`(await navigator.serviceWorker.ready).active.state`, "activated")
	tablet.OpenView("board")
	tablet.Reload()
	tablet.WaitForTextAcrossLoads("This page retries")
	desk.Claim("Added after the restart")
	phone.WaitForText("Added after the restart")
	tablet.WaitForTextAcrossLoads("Added after the restart")

	tablet.OpenView("devices")
	tablet.Eval("window.confirm = () => true")
	tablet.Click(".item button", "Revoke")
	phone.WaitForText("This browser is not paired")
	assertEqual(t, "the revoked page shows work", phone.Eval(`document.body.innerText.includes("checkout")`), "false")
	desk.Run("web", "revoke", listDevices(desk)[0].ID[:4])
	tablet.Reload()
	tablet.WaitForText("This browser is not paired")
}

func TestBrowserCanInstallThePage(t *testing.T) {
	t.Parallel()
	tab := openPage(t, newVessel(t, "desk").Init())
	tab.WaitForValue(formatCount("link[rel=manifest]"), "1")
	assertSubstrings(t, tab.Call(page.GetAppManifest, page.GetAppManifestParams{}).Data, "standalone")
	for _, failure := range tab.Call(page.GetInstallabilityErrors, cdp.Empty{}).InstallabilityErrors {
		t.Errorf("the page cannot be installed: %s", failure.ErrorID)
	}
}

func TestBrowserReportsStaleView(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	tab := openView(t, desk, "channels")
	tab.Click("textarea", "")
	resume := freezeProcess(t, desk.GetStatus().PID)
	tab.Type("Sent once\r")
	tab.WaitFor(browser.FormatQuery("[role=alert]", "does not respond, so this view is stale"))
	tab.WaitForText("creatura node stop")
	assertEqual(t, "green dots", tab.Eval(formatCount("aside .working")), "0")
	tab.WaitFor(formatBox(".composer", "") + ".bottom <= innerHeight")
	resume()
	tab.WaitForValue(formatCount("aside .working"), "1")
	tab.WaitFor(browser.FormatQuery(".message", "Sent once"))

	desk.Run("web", "--stop")
	tab.WaitFor(browser.FormatQuery("[role=alert]", "creatura web starts it and prints the page's current address"))
	tab.Navigate(e2etest.RunJSON[api.WebAddress](desk, "web").URL)
	tab.WaitForText("machines online")
}

func TestBrowserExecutesOnlyLibraryWithPinnedHash(t *testing.T) {
	desk := newVessel(t, "desk").Init()
	desk.Run("memory", "put", "fleet/plan", "**Ship** it")
	tab := openPage(t, desk)
	port := e2etest.RunJSON[api.WebAddress](desk, "web").Port
	desk.Run("node", "stop")
	otherProgram := serveOnPort(t, port, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/markdown.js" {
			w.Header().Set("Creatura-Run", "chosen")
			w.Header().Set("Content-Type", "text/javascript")
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
			_, _ = io.WriteString(w, "window.isReplaced = true")
		}
	})
	tab.OpenView("notes?ref=fleet/plan")
	tab.WaitForText("does not belong to this version of the page")
	assertEqual(t, "the effect of the other program's script", tab.Eval("window.isReplaced"), "undefined")

	otherProgram.Close()
	desk.Run("node", "start")
	tab.WaitFor(browser.FormatQuery(".markdown strong", "Ship"))
}
