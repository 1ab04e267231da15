package e2e

import (
	"fmt"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

// assertTextErased checks that no command of the vessel prints text, and that no file in its home contains it.
func assertTextErased(t *testing.T, vessel *e2etest.Vessel, text string) {
	t.Helper()
	waitUntil(t, fmt.Sprintf("%s has erased %q", vessel.Name, text), func() bool {
		printed := vessel.Run("cell", "ledger", "--json") + vessel.Run("who", "--all", "--json") +
			vessel.Run("task", "list", "--all", "--json") + vessel.Run("search", text, "--json")
		return !strings.Contains(printed, text) && len(e2etest.FindFilesContaining(t, string(vessel.Home()), text)) == 0
	})
}

func putNote(vessel *e2etest.Vessel, ref, text string) string {
	return e2etest.RunJSON[api.Note](vessel, "memory", "put", ref, text).ID.String()
}

func getNoteText(vessel *e2etest.Vessel, ref string) string {
	return e2etest.RunJSON[api.Note](vessel, "memory", "get", ref).Text
}

func TestRedactErasesCopies(t *testing.T) {
	desk, laptop := newCellPair(t)
	taken := addTask(desk, "rotate taken-canary")
	declined := addTask(desk, "a declined task")
	moved := putNote(desk, "fleet/old", "moved-canary")
	putNote(desk, "fleet/same", "independent text")
	independent := putNote(desk, "fleet/other", "independent text")
	e2etest.WaitForConvergence(desk, laptop)
	laptop.Run("task", "take", taken, "--session", "first")
	laptop.Run("task", "take", declined, "--session", "second")
	laptop.Run("task", "decline", declined, "--reason", "declined-canary")
	laptop.Run("memory", "mv", "fleet/old", "fleet/new")
	laptop.Run("memory", "mv", "fleet/new", "fleet/newest")
	e2etest.WaitForConvergence(desk, laptop)

	for _, entryID := range []string{taken, moved, independent, listEntries(desk, "--kind", "decline")[0].ID.String()} {
		desk.Run("cell", "redact", entryID)
	}
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		for _, text := range []string{"taken-canary", "moved-canary", "declined-canary"} {
			assertTextErased(t, vessel, text)
		}
		assertEqual(t, "a note with equal text that is no copy", getNoteText(vessel, "fleet/same"), "independent text")
	}
}

func TestRedactErasesCopyMadeOffline(t *testing.T) {
	desk, laptop := newCellPair(t)
	task := addTask(desk, "rotate offline-canary")
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("node", "stop")
	laptop.Run("task", "take", task, "--session", "offline")
	laptop.Run("node", "stop")
	desk.Run("cell", "redact", task)

	laptop.Run("peer", "add", desk.GetStatus().Addrs[0])
	e2etest.WaitForConvergence(desk, laptop)
	assertTextErased(t, desk, "offline-canary")
	assertTextErased(t, laptop, "offline-canary")
}

func TestRedactKeepsEffect(t *testing.T) {
	desk, laptop := newCellPair(t)
	released := addTask(desk, "released")
	finished := addTask(desk, "finished")
	withdrawn := addTask(desk, "withdrawn")
	addTask(desk, "dependent", "--after", finished)
	desk.Run("task", "take", released, "--session", "first")
	release := e2etest.RunJSON[api.Entry](desk, "cell", "release", "--session", "first", "--evidence", "canary")
	desk.Run("task", "take", finished, "--session", "second")
	desk.Run("cell", "release", "--session", "second", "--evidence", "merged")
	desk.Run("task", "withdraw", withdrawn, "--reason", "canary")
	claim := desk.Claim("handed off")
	handOff := e2etest.RunJSON[api.Entry](desk, "cell", "handoff", "--claim", claim, "--reason", "canary")
	putNote(desk, "fleet/plan", "superseded")
	note := putNote(desk, "fleet/plan", "canary")
	question := postMessage(desk, "team", "canary").ID.String()
	postMessage(desk, "team", "a reply", "--reply-to", question)

	withdrawal := listEntries(desk, "--kind", "withdraw")[0]
	entryIDs := []string{release.ID.String(), finished, withdrawal.ID.String(), handOff.ID.String(), note, question}
	for _, entryID := range entryIDs {
		desk.Run("cell", "redact", entryID)
	}
	joined := desk.Endorse(newVessel(t, "joined"))
	e2etest.WaitForConvergence(desk, laptop, joined)

	for _, vessel := range []*e2etest.Vessel{desk, laptop, joined} {
		assertTextErased(t, vessel, "canary")
		expected := []string{
			"dependent ready", "released done first@desk", "[redacted] done second@desk", "withdrawn withdrawn",
		}
		assertEqual(t, vessel.Name+"'s tasks", listTasks(vessel, "--all"), expected)
		assertEqual(t, vessel.Name+"'s released claim", vessel.GetState("released"), api.StateReleased)
		assertEqual(t, vessel.Name+"'s handed-off claim", vessel.GetState("handed off"), api.StateHandedOff)
		assertEqual(t, vessel.Name+"'s note", getNoteText(vessel, "fleet/plan"), "[redacted]")
		assertEqual(t, vessel.Name+"'s thread",
			readMessages(vessel, "team", "--thread", question), []string{"[redacted]", "a reply"})
	}
}

func TestRedactOfUnreadableNoteRestoresNoOlderVersion(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Run("memory", "create", "diary", "--class", "private")
	putNote(laptop, "diary/plan", "superseded")
	note := putNote(laptop, "diary/plan", "private-canary")
	e2etest.WaitForConvergence(desk, laptop)

	desk.Run("cell", "redact", note)
	assertTextErased(t, laptop, "private-canary")
	assertEqual(t, "the note", getNoteText(laptop, "diary/plan"), "[redacted]")
}

func TestRedactRejectsEntryWithoutFreeText(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("channel", "create", "fleet/chats:old")
	desk.Run("channel", "delete", "fleet/chats:old")
	deletion := listEntries(desk, "--kind", "channel")[1]

	desk.AssertFails(3, "no free text", "cell", "redact", deletion.ID.String())
	assertEqual(t, "the channel is listed", strings.Contains(desk.Run("channel", "list"), "chats:old"), false)
}

func TestRedactErasesTextInCorruptStore(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	claim := desk.Claim("damaged-canary")
	desk.Run("node", "stop")
	corruptFiles(t, desk.Home().StoreDirectory(), "1/MANIFEST", removeFile)

	desk.Run("cell", "redact", claim)
	assertTextErased(t, desk, "damaged-canary")
}

func TestSearchPrintsTheIDThatRedactTakes(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Claim("kept")
	desk.Run("cell", "progress", "--row", "step-canary")

	row := strings.Split(desk.Run("search", "step-canary"), "\n")[1]
	desk.Run("cell", "redact", strings.Fields(row)[0])
	assertTextErased(t, desk, "step-canary")
	assertEqual(t, "the claim's state", desk.GetState("kept"), api.StateWorking)
}

func TestRedactErasesBodyOnCellsAndHub(t *testing.T) {
	desk, laptop, hub := newRelayedPair(t)
	const secretText = "the door code is plum-forty"
	claim := laptop.Claim(secretText, "--session", "s")
	laptop.Run("cell", "progress", "--claim", claim, "--row", "going well")
	laptop.Run("cell", "sync")
	e2etest.WaitForConvergence(desk, laptop)

	sealedBody := string(findSealedBody([]byte(desk.Run("cell", "export", "--out", "-")), claim))
	if len(e2etest.FindFilesContaining(t, hub.Dir, sealedBody)) == 0 || sealedBody == "" {
		t.Fatal("the hub does not store the body before the redaction")
	}
	laptop.AssertFails(1, "only the owner", "cell", "redact", claim)
	desk.Run("cell", "redact", claim[:10])
	for _, vessel := range []*e2etest.Vessel{desk, laptop, hub.Vessel} {
		waitUntil(t, vessel.Name+" has erased the body", func() bool {
			return len(e2etest.FindFilesContaining(t, vessel.Dir, secretText, sealedBody)) == 0
		})
	}
	assertSummaries(t, listEntries(laptop, "--cell", "laptop", "--limit", "2"), "redacted", "progress going well")
	desk.WaitForState("[redacted]", api.StateWorking)
	e2etest.WaitForConvergence(desk, laptop)
	laptop.Run("cell", "verify")
}
