package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
	"creatura/node/client"
)

const sharedChannel = "design/chats:team"

func waitForSharedMessage(t *testing.T, reader *e2etest.Vessel, text string) {
	t.Helper()
	waitUntil(
		t,
		reader.Name+" reads "+text,
		func() bool { return slices.Contains(readMessages(reader, sharedChannel), text) },
	)
}

func postFile(vessel *e2etest.Vessel, name, content string) (fileID string) {
	vessel.T.Helper()
	writeFile(vessel, name, content)
	return postMessage(vessel, sharedChannel, "See "+name, "--file", name).File.ID.String()
}

func TestGuestUsesOneMemoryAndKeepsItsOwnFleet(t *testing.T) {
	desk, laptop := newCellPair(t)
	desk.Claim("The fleet's goal")
	postMessage(desk, "team", "The fleet's message")
	privateFileID := shareFile(desk, "private.txt", "The fleet's file").ID.String()
	desk.Run("app", "create", "design")
	desk.Run("memory", "share", "design", "--with", "laptop", "--write")
	desk.Run("memory", "put", "design/plan", "The plan")
	earlierFileID := postFile(desk, "earlier.txt", "Shared earlier")
	bystander := desk.Invite(newVessel(t, "bystander"))
	desk.AssertFails(3, "no other cell can be", "invite", "--guest", "fleet")

	alice := newVessel(t, "alice").Init()
	alice.Claim("The guest's own goal")
	joined := alice.Run("join", desk.CreateInvite("--guest", "design", "--write"), "--name", "alice")
	assertSubstrings(t, joined, "guest alice", "read and write design@desk")
	assertEqual(t, "its own work", alice.GetState("The guest's own goal"), api.StateWorking)
	assertSubstrings(t, alice.Run("channel", "list"), "fleet/chats:team", "design@desk/chats:team")
	assertSubstrings(t, alice.Run("memory", "get", "design/plan"), "The plan")
	alice.Run("fetch", earlierFileID)
	assertFileContent(alice, "earlier.txt", "Shared earlier")

	worker := startAgent(laptop, "worker-1", "/tmp")
	worker.sendPrompt()
	postMessage(laptop, sharedChannel, "From a worker", "--session", worker.session)
	waitForSharedMessage(t, alice, "From a worker")
	wakeResult := worker.startWakeHook()
	postMessage(alice, sharedChannel, "@worker-1 @laptop wake up")
	guestFileID := postFile(alice, "sketch.txt", "The guest's file")
	alice.Run("memory", "put", "design/idea", "The guest's note")
	waitUntil(
		t,
		"the note has arrived",
		func() bool { return laptop.TryRun("memory", "get", "design/idea").ExitCode == 0 },
	)
	wake, err := client.Call(t.Context(), laptop.NewClient(), api.AwaitWake, api.WakeRequest{Session: worker.session})
	requireNoError(t, err)
	assertEqual(t, "a wake by the guest", wake.Channel != "" || len(wakeResult) > 0, false)
	assertEqual(t, "the inbox has a mention", strings.Contains(laptop.Run("inbox", "--json"), "mention"), false)
	assertSubstrings(t, laptop.Run("channel", "read", sharedChannel), "guest:alice")
	startMCP(
		t,
		laptop,
		laptop.Dir,
	).assertSucceeds("read", arguments{"channel": sharedChannel}, "guest:alice (person outside the fleet)")
	startMCP(
		t,
		alice,
		alice.Dir,
	).assertSucceeds("read", arguments{"channel": sharedChannel}, "laptop (agent outside the fleet)")
	alice.AssertFails(1, "guest", "channel", "delete", sharedChannel, "--yes")
	assertSubstrings(t, laptop.TryRun("memory", "get", "design/idea").Stderr, "guest:alice")
	assertSubstrings(t, alice.Run("search", "worker"), "From a worker")
	sharedAt := e2etest.RunJSON[[]api.File](alice, "cell", "files")[0].Time
	assertEqual(t, "the file is recent", time.Since(sharedAt) < time.Hour, true)
	laptop.Run("fetch", guestFileID)
	assertFileContent(laptop, "sketch.txt", "The guest's file")

	guestHome := string(alice.Home().ListGuestHomes()[0])
	output := alice.Run("--home", guestHome, "cell", "ledger") + alice.Run("--home", guestHome, "cell", "list") +
		alice.Run("--home", guestHome, "who", "--all")
	secrets := []string{"fleet's goal", "fleet's message", "private.txt", "bystander"}
	for _, secret := range secrets {
		assertEqual(t, "the guest shows "+secret, strings.Contains(output, secret), false)
	}
	assertNoFileContains(t, guestHome, secrets...)
	alice.AssertFails(4, "no file", "fetch", privateFileID)
	alice.AssertFails(1, "guest", "--home", guestHome, "claim", "--goal", "Outside")
	assertEqual(t, "the guest's work in the fleet", bystander.GetState("The guest's own goal"), api.State(""))

	desk.Run("memory", "unshare", "design", "--with", "alice")
	waitUntil(t, "the guest is told", func() bool {
		return strings.Contains(alice.TryRun("channel", "post", sharedChannel, "Too late").Stderr, "no longer shared")
	})
	e2etest.WaitForConvergence(desk, laptop)
	postMessage(laptop, sharedChannel, "After the unshare")
	alice.RunWithInput(laptop.Run("cell", "export", "--out", "-"), "--home", guestHome, "cell", "import", "-")
	assertNoFileContains(t, guestHome, "After the unshare")
	assertEqual(t, "the guest in the list", findCell(desk, "guest:alice").Name, "")
}

func TestGuestWithoutFleetReadsThroughAHubAndLeaves(t *testing.T) {
	desk, _, _ := newRelayedPair(t)
	desk.Run("app", "create", "design")
	token := desk.CreateInvite("--guest", "design")
	bob := newVessel(t, "bob")
	bob.Run("join", token, "--name", "bob")
	newVessel(t, "eve").AssertFails(1, "limit of uses", "join", token)
	bob.AssertFails(1, "not write", "channel", "post", sharedChannel, "Hello")
	assertSubstrings(t, bob.Run("doctor"), "design@desk")
	bob.Run("node", "stop")

	fileID := postFile(desk, "plan.txt", "The plan")
	desk.Run("cell", "sync")
	desk.Run("node", "stop")
	waitForSharedMessage(t, bob, "See plan.txt")
	bob.Run("fetch", fileID)
	assertFileContent(bob, "plan.txt", "The plan")

	bob.Run("cell", "leave", "--guest", "design")
	assertEqual(t, "the guest homes", len(bob.Home().ListGuestHomes()), 0)
	waitUntil(t, "the guest has left", func() bool { return !strings.Contains(desk.Run("memory", "list"), "bob") })
}
