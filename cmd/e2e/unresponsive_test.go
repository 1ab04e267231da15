//go:build unix

package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestFrozenHubDoesNotStallCommands(t *testing.T) {
	desk, laptop := newCellPair(t)
	hub := startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	claim := laptop.Claim("handed off")
	laptop.Run("cell", "handoff", "--reason", "done for today")
	secret := desk.Claim("a secret")
	task := addTask(desk, "a task")
	slack := httptest.NewServer(&slackMock{t: t})
	defer slack.Close()
	waitForConnections(t, 1, desk, laptop)
	resume := freezeProcess(t, hub.PID())

	assertFinishesWithin(t, failoverTimeout, "reserve", func() {
		reservation := e2etest.RunJSON[api.Reserved](desk, "reserve", "src/**", "--repo", "example.com/dev/shop")
		assertEqual(t, "provisional although every cell responded", reservation.IsProvisional, false)
	})
	assertFinishesWithin(t, failoverTimeout, "sync", func() {
		assertSubstrings(t, desk.Run("cell", "sync"), "laptop: received", "not synced ("+noResponse)
	})
	assertFinishesWithin(t, failoverTimeout, "share", func() {
		shared := shareFile(desk, "file", "content")
		assertEqual(t, "hubs with the file", shared.HubCount, 0)
		assertSubstrings(t, strings.Join(shared.Caveats, " "), "hub 12D3", noResponse)
	})
	assertFinishesWithin(t, failoverTimeout, "doctor", func() {
		assertSubstrings(t, desk.TryRun("doctor").Stdout, "hub 12D3", noResponse)
	})
	var token string
	assertFinishesWithin(t, failoverTimeout, "invite", func() {
		token = desk.CreateInvite()
	})
	assertFinishesWithin(t, failoverTimeout, "resume", func() { desk.Run("cell", "resume", claim) })
	assertFinishesWithin(t, failoverTimeout, "redact", func() { desk.Run("cell", "redact", secret) })
	assertFinishesWithin(t, failoverTimeout, "task take", func() { desk.Run("task", "take", task) })
	assertFinishesWithin(t, failoverTimeout, "channel link", func() {
		arguments := []string{"channel", "link", "team", "--slack", "C0123456789", "--token-file", "-"}
		desk.RunWithInput(slackToken, append(arguments, "--api", slack.URL)...)
	})
	assertFinishesWithin(t, failoverTimeout, "node stop", func() { laptop.Run("node", "stop") })

	resume()
	waitUntil(t, "the hub has the file", func() bool { return len(listHubBlobs(hub)) == 1 && isSyncedWithHubs(desk) })
	newRelayedVessel(t, "server").Run("cell", "join", token)
}

func TestHubReceivesInviteAndFileAfterShortFreeze(t *testing.T) {
	desk, _, hub := newRelayedPair(t)
	resume := freezeProcess(t, hub.PID())
	assertFinishesWithin(t, outageTimeout, "sync", func() { desk.AssertFails(1, noResponse, "cell", "sync") })
	shareFile(desk, "file", "content")
	token := desk.CreateInvite()

	resume()
	waitUntil(t, "the hub has the file", func() bool { return len(listHubBlobs(hub)) == 1 && isSyncedWithHubs(desk) })
	server := newRelayedVessel(t, "server")
	waitUntil(t, "the invite works through the hub", func() bool {
		return server.TryRun("cell", "join", token).ExitCode == 0
	})
}

func TestFrozenCellDoesNotStallCommands(t *testing.T) {
	desk, laptop := newCellPair(t)
	server := desk.Endorse(newVessel(t, "server"))
	desk.Run("hub", "add", startHub(t, desk).Addrs[0])
	// A share reaches only the hubs that its cell is connected to.
	waitForConnections(t, 1, desk, laptop, server)
	replicated := shareFile(laptop, "replicated", "content").ID.String()
	freezeProcess(t, laptop.GetStatus().PID)

	assertFinishesWithin(t, failoverTimeout, "fetch", func() { desk.Run("cell", "fetch", replicated) })
	assertFinishesWithin(t, failoverTimeout, "clean of the last copy", func() {
		desk.AssertFails(3, "laptop: "+noResponse, "cell", "clean", replicated)
	})
	assertFinishesWithin(t, failoverTimeout, "sync", func() {
		assertSubstrings(t, desk.Run("cell", "sync"), "server: received", "laptop: not synced ("+noResponse)
	})
	assertFinishesWithin(t, failoverTimeout, "doctor", func() {
		assertSubstrings(t, desk.TryRun("doctor").Stdout, "not connected: laptop")
	})
	assertFinishesWithin(t, failoverTimeout, "reserve", func() {
		reservation := e2etest.RunJSON[api.Reserved](desk, "reserve", "src/**", "--repo", "example.com/dev/shop")
		assertEqual(t, "provisional", reservation.IsProvisional, true)
	})
	assertFinishesWithin(t, failoverTimeout, "revoke", func() {
		revocation := e2etest.RunJSON[api.Revocation](desk, "cell", "revoke", "--cell", "laptop", "--reason", "lost")
		assertEqual(t, "peers informed", revocation.InformedCount, 2)
	})
}

func TestFetchNamesFrozenSoleHolder(t *testing.T) {
	desk, laptop := newCellPair(t)
	fileID := shareFile(laptop, "file", "content").ID.String()
	waitForConnections(t, 0, desk, laptop)
	resume := freezeProcess(t, laptop.GetStatus().PID)
	assertFinishesWithin(t, outageTimeout, "fetch", func() {
		desk.AssertFails(1, "laptop: "+noResponse, "cell", "fetch", fileID)
	})
	resume()
	waitUntil(t, "the fetch succeeds", func() bool { return desk.TryRun("cell", "fetch", fileID).ExitCode == 0 })
}

// newThrottledFleet returns two directly linked cells that reach their hub through a proxy.
func newThrottledFleet(t *testing.T) (desk, laptop *e2etest.Vessel, hub *e2etest.Hub, proxy *e2etest.ThrottlingProxy) {
	desk, laptop = newCellPair(t)
	hub = startHub(t, desk)
	proxy = e2etest.NewThrottlingProxy(t, hub.Addrs[0])
	desk.Run("hub", "add", proxy.Addr)
	waitForConnections(t, 1, desk, laptop)
	return desk, laptop, hub, proxy
}

func TestUploadCompletesOverSlowLink(t *testing.T) {
	desk, _, _, proxy := newThrottledFleet(t)
	// The hub sends nothing until it has received 128 KiB, which takes longer than the response timeout.
	proxy.SetRate(50_000)
	shared := shareFile(desk, "file", generateContent(150_000))
	assertEqual(t, "caveats", shared.Caveats, nil)
	assertEqual(t, "hubs with the file", shared.HubCount, 1)
}

func TestDownloadCompletesOverSlowLink(t *testing.T) {
	desk, laptop, _, proxy := newThrottledFleet(t)
	content := generateContent(60_000)
	fileID := shareFile(desk, "file", content).ID.String()
	e2etest.WaitForConvergence(desk, laptop)
	for _, path := range listBlobs(desk.Home().FilesDirectory()) {
		requireNoError(t, os.Remove(path))
	}
	// The file is a single multiplexer frame, which takes longer than the response timeout to arrive.
	proxy.SetRate(20_000)
	laptop.Run("cell", "fetch", fileID)
	assertFileContent(laptop, "file", content)
}

func TestShareReturnsWhenHubFreezesDuringUpload(t *testing.T) {
	desk, _, hub, proxy := newThrottledFleet(t)
	proxy.SetRate(8 << 20)
	writeFile(desk, "file", generateContent(12<<20))
	results := make(chan e2etest.Result, 1)
	go func() { results <- desk.TryRun("cell", "share", "file") }()
	waitUntil(t, "the hub has the first piece", func() bool {
		paths, _ := filepath.Glob(hub.Path("data", "fleets", "*", "files", "*"))
		return len(paths) > 0
	})
	freezeProcess(t, hub.PID())
	assertFinishesWithin(t, outageTimeout, "share", func() { desk.RequireSuccess(<-results) })
}
