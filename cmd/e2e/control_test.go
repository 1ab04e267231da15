package e2e

import (
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/cmd/e2e/e2etest"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/controlkey"
	"creatura/relay"
)

func getItemDetails(t *testing.T, vessel *e2etest.Vessel, summary string) api.ItemDetails {
	request := api.ItemRequest{ID: waitForItem(vessel, api.ItemPermission, summary).ID.String()}
	details, err := client.Call(t.Context(), vessel.NewClient(), api.GetInboxItem, request)
	requireNoError(t, err)
	return details
}

func unlockKey(t *testing.T, key api.ControlKey, passphrase string) *controlkey.Unlocked {
	unlocked, err := controlkey.Unlock(key, passphrase)
	requireNoError(t, err)
	return unlocked
}

// sendApproval signs an approval of details, after change has modified it, and sends it through the node of vessel.
func sendApproval(
	t *testing.T,
	vessel *e2etest.Vessel,
	key *controlkey.Unlocked,
	details api.ItemDetails,
	change func(*controlkey.Answer),
) error {
	answer := controlkey.NewAnswer(details, api.Decision{Verdict: api.VerdictAllow})
	if change != nil {
		change(&answer)
	}
	signed, err := key.Sign(answer)
	requireNoError(t, err)
	_, err = client.Call(t.Context(), vessel.NewClient(), api.SendAnswer, signed)
	return err
}

func assertRejected(t *testing.T, situation string, err error, expectedCause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expectedCause) {
		t.Errorf("%s: the error is %v, expected %q", situation, err, expectedCause)
	}
}

func TestOnlyThePersonsAnswerToTheShownPromptApproves(t *testing.T) {
	desk, laptop := newCellPair(t)
	enableAnswers(desk, laptop)
	worker := startPromptedAgent(desk, claudeSession)
	output := worker.openShellDialog("first")
	first := getItemDetails(t, laptop, "first")
	key := unlockKey(t, *first.ControlKey, testPassphrase)

	laptop.AssertFails(2, "needs the control key's passphrase", "answer", first.ID.Short(), "--allow")
	assertFails(t, laptop.TryRunWithInput("a guess", "answer", first.ID.Short(), "--allow", "--passphrase-file", "-"),
		1, "passphrase is wrong")
	for _, args := range [][]string{
		{"answer", first.ID.Short(), "--allow", "--passphrase-file", laptop.Path(passphraseFileName)},
		{"control", "enable", "--answer", "--new-key"},
	} {
		inAgentShell := laptop.NewCommand(args...)
		inAgentShell.Env = append(inAgentShell.Env, "CODEX_SESSION_ID=0123")
		assertFails(t, laptop.RunCommand(inAgentShell), 1, "an agent's shell")
	}

	// A member can add a key of its own to the ledger.
	type enabled struct{ Passphrase string }
	otherPassphrase := e2etest.RunJSON[enabled](laptop, "control", "enable", "--new-key").Passphrase
	otherPolicy, err := controlkey.LoadPolicy(laptop.Home().ControlPolicyPath())
	requireNoError(t, err)
	e2etest.WaitForConvergence(desk, laptop)
	otherKey := unlockKey(t, otherPolicy.Key, otherPassphrase)
	assertRejected(t, "another key", sendApproval(t, laptop, otherKey, first, nil), "has pinned")
	assertRejected(t, "another sender", sendApproval(t, desk, key, first, nil), "on another computer")
	assertRejected(t, "another fleet", sendApproval(t, laptop, key, first, func(answer *controlkey.Answer) {
		answer.Fleet = id.Fleet{}
	}), "for another computer")
	assertRejected(t, "changed input", sendApproval(t, laptop, key, first, func(answer *controlkey.Answer) {
		shown := *first.Prompt
		shown.Text = "command: ls"
		answer.PromptHash = controlkey.HashPrompt(shown)
	}), "differs")

	policy, err := controlkey.LoadPolicy(desk.Home().ControlPolicyPath())
	requireNoError(t, err)
	requireNoError(t, controlkey.Policy{Key: policy.Key}.Save(desk.Home().ControlPolicyPath()))
	assertRejected(t, "no opt-in", sendApproval(t, laptop, key, first, nil), "not enabled")
	assertFails(t, tryAnswer(laptop, first.InboxItem, "--allow"), 1, "control enable --answer")
	requireNoError(t, policy.Save(desk.Home().ControlPolicyPath()))

	assertEqual(t, "hooks that have ended", len(output), 0)
	requireNoError(t, sendApproval(t, laptop, key, first, nil))
	assertSubstrings(t, (<-output).Stdout, `"behavior":"allow"`)

	output = worker.openShellDialog("first")
	second := getItemDetails(t, laptop, "first")
	assertRejected(t, "a replay", sendApproval(t, laptop, key, first, nil), "too late")
	worker.sendEvent("PostToolUse", "tool_name", "Bash")
	assertRejected(t, "after a local answer", sendApproval(t, laptop, key, second, nil), "too late")
	assertEqual(t, "the output after a local answer", (<-output).Stdout, "")
}

// callCellAs connects to the node of target with key, makes a request that only members may make, and returns its
// error.
func callCellAs(t *testing.T, key crypto.PrivKey, target *e2etest.Vessel, method string, body []byte) error {
	caller, err := transport.NewHost(key, nil, nil)
	requireNoError(t, err)
	defer caller.Close()
	address, err := peer.AddrInfoFromString(target.GetStatus().Addrs[0])
	requireNoError(t, err)
	if err := caller.Connect(t.Context(), *address); err != nil {
		return err
	}
	response, err := transport.Call(t.Context(), caller, address.ID, "/creatura/cell/1", []byte(method), body)
	if err != nil {
		return err
	}
	defer response.Close()
	return rpc.ReadResponse(response, new(any))
}

func TestHubAndRevokedCellNeitherReadNorApprovePrompts(t *testing.T) {
	desk, laptop := newCellPair(t)
	hub := startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	enableAnswers(desk, laptop)
	output := startPromptedAgent(desk, claudeSession).openShellDialog("make")
	details := getItemDetails(t, laptop, "make")
	approval, err := unlockKey(t, *details.ControlKey, testPassphrase).
		Sign(controlkey.NewAnswer(details, api.Decision{Verdict: api.VerdictAllow}))
	requireNoError(t, err)

	hub.Stop()
	hubKey, err := relay.LoadKey(hub.Path("hub.key"))
	requireNoError(t, err)
	laptop.Run("node", "stop")
	laptopCell, err := laptop.Home().LoadCell()
	requireNoError(t, err)
	laptopKey, err := transport.NewHostKey(laptopCell.Keys)
	requireNoError(t, err)
	listRequest := codec.Encode(struct{}{})
	requireNoError(t, callCellAs(t, laptopKey, desk, "prompts", listRequest))

	desk.Run("cell", "revoke", "--cell", "laptop", "--reason", "Stolen", "--yes")
	for name, key := range map[string]crypto.PrivKey{"a hub": hubKey, "a revoked cell": laptopKey} {
		assertRejected(t, name+" reads", callCellAs(t, key, desk, "prompts", listRequest), "")
		assertRejected(t, name+" approves", callCellAs(t, key, desk, "answer", approval.Signed), "")
	}
	assertEqual(t, "hooks that have ended", len(output), 0)
}

func TestControlKeyIsCreatedOnceAndProvedOnEachComputer(t *testing.T) {
	desk, laptop := newCellPair(t)
	assertSubstrings(t, desk.Run("control", "status"), "accepts no answers")
	enableArgs := []string{"control", "enable", "--answer", "--passphrase-file", "-", "--json"}
	assertFails(t, desk.TryRunWithInput("password1234567890123", enableArgs...), 2, "too weak")
	created := desk.RunWithInput(testPassphrase, enableArgs...)
	assertFails(t, laptop.TryRunWithInput(testPassphrase+"x", enableArgs...), 1, "passphrase is wrong")
	assertEqual(t, "the status of the second computer", laptop.RunWithInput(testPassphrase, enableArgs...), created)
	laptop.AssertFails(3, "control disable", "control", "enable", "--new-key")
	desk.Run("node", "stop")
	newVessel(t, "other").Init().Invite(desk)
	assertSubstrings(t, desk.Run("control", "status"), "accepts no answers")
	assertSubstrings(t, laptop.Run("control", "disable"), "accepts no answers")
	assertEqual(t, "the status", laptop.Run("control", "status", "--json"), `{"answer":false}`+"\n")
}
