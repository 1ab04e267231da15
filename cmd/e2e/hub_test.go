package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestHubRelaysCellsAndStoresNoPlaintext(t *testing.T) {
	desk, laptop, hub := newRelayedPair(t)
	worker := startAgent(laptop, "3f6e2b1a-private-session", initRepository(laptop))
	worker.sendPrompt()
	worker.sendEvent("PermissionRequest")
	desk.WaitForState("shop (main)", api.StateWaiting)
	if peer := desk.GetPeer("laptop"); !peer.IsConnected || !peer.IsRelayed {
		t.Errorf("peer list returned %+v", peer)
	}
	desk.Claim("a private goal", "--branch", "a-private-branch")
	desk.Run("cell", "sync")
	laptop.Run("cell", "sync")

	hostname, _ := os.Hostname()
	privateTexts := []string{
		"a private goal", "a-private-branch", "example.com/dev/shop", laptop.Dir, "private-session", "laptop",
	}
	if len(hostname) > 5 { // a shorter name occurs in ciphertext by chance
		privateTexts = append(privateTexts, hostname)
	}
	writeFile(hub.Vessel, "log", hub.Output.String())
	deskID := getOwnCell(desk).Cell
	assertNoFileContains(t, hub.Dir, privateTexts...)
	headerFiles := e2etest.FindFilesContaining(t, hub.Path("data"), string(deskID[:]))
	assertEqual(t, "the hub stores entry headers", len(headerFiles) > 0, true)
}

func TestCellsThatAreNeverOnlineTogetherConverge(t *testing.T) {
	t.Parallel()
	desk := newRelayedVessel(t, "desk").Init()
	desk.Run("hub", "add", startHub(t, desk).Addrs[0])
	laptop := newRelayedVessel(t, "laptop")
	laptop.Run("cell", "request", "--name", "laptop", "--out", desk.Path("request"))
	desk.Run("cell", "endorse", "--request", "request", "--out", laptop.Path("endorsement"))
	startAgent(desk, "session", initRepository(desk)).sendPrompt()
	desk.Run("cell", "sync")
	desk.Run("node", "stop")

	laptop.Run("cell", "accept", "--endorsement", "endorsement")
	laptop.WaitForState("shop (main)", api.StateUnreachable) // entries from a hub do not imply presence
	laptop.Claim("by night")
	laptop.Run("cell", "sync")
	laptop.Run("node", "stop")
	desk.WaitForState("by night", api.StateUnreachable)
}

func TestFleetToleratesHubLossAndRestoresHubData(t *testing.T) {
	desk, laptop := newCellPair(t)
	first := startHub(t, desk)
	second := startHub(t, desk)
	desk.Run("hub", "add", first.Addrs[0])
	laptop.Run("hub", "add", second.Addrs[0])
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		waitUntil(t, "each cell uses both hubs", func() bool {
			return len(e2etest.RunJSON[[]api.Peer](vessel, "hub", "list")) == 2 && isSyncedWithHubs(vessel)
		})
	}
	first.Stop()
	second.Stop()
	desk.Claim("with the hubs down")
	laptop.WaitForState("with the hubs down", api.StateWorking)

	requireNoError(t, os.RemoveAll(first.Path("data")))
	first.Start()
	desk.Run("hub", "remove", second.Addrs[0])
	waitUntil(t, "the emptied hub is synchronized and the other is removed", func() bool {
		return isSyncedWithHubs(laptop)
	})

	server := newRelayedVessel(t, "server")
	server.Run("cell", "request", "--out", desk.Path("request"))
	desk.Run("cell", "endorse", "--request", "request", "--out", server.Path("endorsement"))
	desk.Run("node", "stop")
	laptop.Run("node", "stop")
	server.Run("cell", "accept", "--endorsement", "endorsement")
	server.WaitForState("with the hubs down", api.StateUnreachable)
}

func TestHubSupportsEveryTransport(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"/udp/0/quic-v1", "/tcp/0/ws", "proxied"} {
		t.Run(transport, func(t *testing.T) {
			desk := newRelayedVessel(t, "desk").Init()
			listen := "/ip4/127.0.0.1" + strings.Replace(transport, "proxied", "/tcp/0/ws", 1)
			addr := newVessel(t, "hub").RunHub([]string{listen}, nil, desk).Addrs[0]
			if transport == "proxied" {
				port := strings.Split(addr, "/")[4]
				backend := &url.URL{Scheme: "http", Host: "127.0.0.1:" + port}
				proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(backend))
				t.Cleanup(proxy.Close)
				_, proxyPort, _ := net.SplitHostPort(proxy.Listener.Addr().String())
				addr = strings.Replace(addr, "/"+port+"/", "/"+proxyPort+"/", 1)
			}
			desk.Run("hub", "add", addr)
			desk.Invite(newRelayedVessel(t, "laptop")).Claim("goal")
			desk.WaitForState("goal", api.StateWorking)
		})
	}
}

func TestTrustFileAcceptsOnlyOwnerPublicKeys(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	hub := newVessel(t, "hub")
	publicKey := desk.Run("cell", "owner-key", "--out", "-")
	privateKey, err := os.ReadFile(desk.Path(".creatura", "owner.key"))
	requireNoError(t, err)
	for content, cause := range map[string]string{
		string(privateKey):               "private key",
		publicKey + string(privateKey):   "private key",
		publicKey + "\nsomething else\n": "line 3",
		publicKey[:len(publicKey)-9]:     "line 1",
		"\r\n":                           "no key",
	} {
		writeFile(hub, "bad", content)
		hub.AssertFails(1, cause, "hub", "run", "--trust", "bad", "--data", "data", "--listen", "/ip4/127.0.0.1/tcp/0")
	}
	if _, err := os.Stat(hub.Path("data")); err == nil {
		t.Error("a hub that failed to start created its data directory")
	}
	privateKeyLine := strings.Split(string(privateKey), "\n")[1]
	assertEqual(t, "the hub printed the private key", strings.Contains(hub.Output.String(), privateKeyLine), false)

	runningHub := hub.RunHub([]string{"/ip4/127.0.0.1/tcp/0"}, nil, newVessel(t, "other").Init())
	desk.AssertFails(1, "owner-key", "hub", "add", runningHub.Addrs[0])
	runningHub.Stop()
	writeFile(hub, "trust", "\ufeff\r\n\r\n"+publicKey[:60]+"\r\n  "+publicKey[60:]+"\r\n\ufeff"+publicKey)
	runningHub.Addrs = []string{"/ip4/127.0.0.1/tcp/0"}
	runningHub.Start()
	if peer := e2etest.RunJSON[api.Peer](desk, "hub", "add", runningHub.Addrs[0]); !peer.IsConnected {
		t.Errorf("hub add returned %+v", peer)
	}
}

func TestHubServesMetricsAndEnforcesQuota(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	hub := startHub(t, desk, "--metrics", "127.0.0.1:0", "--max-ledger", "8KiB")
	desk.Run("hub", "add", hub.Addrs[0])
	desk.Run("cell", "sync")
	logPattern := regexp.MustCompile(`"msg":"serving metrics","addr":"([^"]+)"`)
	metricsAddr := logPattern.FindStringSubmatch(hub.Output.String())[1]
	getBody := func(path string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+metricsAddr+path, nil)
		requireNoError(t, err)
		response, err := http.DefaultClient.Do(request)
		requireNoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		requireNoError(t, err)
		return string(body)
	}
	desk.Claim(strings.Repeat("large ", 2000))
	desk.AssertFails(1, "quota", "cell", "sync")
	fleetLabel := `{fleet="` + getOwnCell(desk).Owner.String() + `"}`
	assertSubstrings(t, getBody("/metrics"), "creatura_hub_cells_online"+fleetLabel+" 1\n",
		"creatura_hub_entries"+fleetLabel+" 3\n")
	assertEqual(t, "the health check", getBody("/healthz"), "ok\n")
}
