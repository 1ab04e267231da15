//go:build upgrade && unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestUpgradeMixedFleetSyncsBothWays(t *testing.T) {
	forEachMixedFleet(t, func(t *testing.T, fleet *mixedFleet) {
		for _, direction := range fleet.listDirections() {
			writer, reader := direction[0], direction[1]
			text := "from " + writer.Name
			writer.Claim(text)
			postMessage(writer, "team", text)
			writer.Run("memory", "create", writer.Name, "--class", "group")
			writer.Run("memory", "share", writer.Name, "--with", reader.Name)
			writer.Run("memory", "put", writer.Name+"/note", text)
			task := addTask(writer, "task "+text)
			fileID := shareFile(writer, writer.Name+".bin", generateContent(100_000)).ID.String()
			waitForSameEntries(t, writer, reader)

			reader.WaitForState(text, api.StateWorking)
			assertSubstrings(t, strings.Join(readMessages(reader, "team"), "\n"), text)
			assertSubstrings(t, reader.Run("memory", "get", writer.Name+"/note"), text)
			reader.Run("cell", "fetch", fileID)
			assertFileContent(reader, writer.Name+".bin", generateContent(100_000))
			reader.Run("task", "take", task, "--session", "taker")
			reader.Run("cell", "release", "--session", "taker", "--evidence", "done")
			waitUntil(t, writer.Name+" lists the task as done", func() bool {
				return slices.Contains(listTasks(writer, "--all"), "task "+text+" done taker@"+reader.Name)
			})
		}
		waitForSameEntries(t, fleet.owner, fleet.member)
		assertSyncTransfersNothing(t, fleet.owner, fleet.member)
	})
}

// assertSyncTransfersNothing waits for a sync on each vessel that succeeds with every peer and transfers no entry.
func assertSyncTransfersNothing(t *testing.T, vessels ...*e2etest.Vessel) {
	t.Helper()
	for _, vessel := range vessels {
		waitForNoDifference(t, func() string {
			for _, round := range e2etest.RunJSON[[]api.SyncRound](vessel, "cell", "sync") {
				if round.Problem != "" || round.PulledCount+round.PushedCount > 0 {
					return fmt.Sprintf("a sync on %s reports %+v", vessel.Name, round)
				}
			}
			return ""
		})
		assertLedgerValid(t, vessel)
	}
}

func TestUpgradeMixedFleetCatchesUpAfterBeingOffline(t *testing.T) {
	forEachMixedFleet(t, func(t *testing.T, fleet *mixedFleet) {
		for _, direction := range fleet.listDirections() {
			writer, reader := direction[0], direction[1]
			reader.Run("node", "stop")
			text := writer.Name + " wrote this alone"
			postMessage(writer, "team", text)
			fileID := shareFile(writer, writer.Name+".txt", text).ID.String()
			if fleet.hub != nil { // the reader then has only the hub's copy
				writer.Run("cell", "sync")
				writer.Run("node", "stop")
			}
			waitUntil(t, reader.Name+" fetches the file", func() bool {
				return reader.TryRun("cell", "fetch", fileID).ExitCode == 0
			})
			assertFileContent(reader, writer.Name+".txt", text)
			assertSubstrings(t, strings.Join(readMessages(reader, "team"), "\n"), text)
		}
	})
}

func TestUpgradeNewMemberReadsHistoryAfterRevocations(t *testing.T) {
	forEachMixedFleet(t, func(t *testing.T, fleet *mixedFleet) {
		owner := fleet.owner
		member := fleet.member
		var expected []string
		postFrom := func(writer *e2etest.Vessel) {
			text := fmt.Sprintf("message %d from %s", len(expected), writer.Name)
			postMessage(writer, "team", text)
			expected = append(expected, text)
		}
		for index := range 4 {
			temporary := fleet.inviteCell(t, bothVersions[index%2], fmt.Sprint("temporary-", index))
			postFrom(temporary)
			waitForSameEntries(t, owner, member, temporary)
			owner.Run("cell", "revoke", "--cell", temporary.Name, "--reason", "no longer in use")
			waitForSameEntries(t, owner, member)
			postFrom(owner)
			postFrom(member)
			waitForSameEntries(t, owner, member)

			// Even with the whole ledger, the revoked cell cannot read the last two messages.
			temporary.RunWithInput(member.Run("cell", "export", "--out", "-"), "cell", "import", "-")
			readable := strings.Join(summarizeEntries(listEntries(temporary)), "\n")
			assertSubstrings(t, readable, expected[len(expected)-3])
			for _, text := range expected[len(expected)-2:] {
				assertEqual(t, fmt.Sprintf("%s reads %q", temporary.Name, text),
					strings.Contains(readable, text), false)
			}
			temporary.Run("node", "stop")
		}

		slices.Sort(expected)
		for index, joiningVersion := range bothVersions {
			joining := fleet.inviteCell(t, joiningVersion, fmt.Sprint("server-", index))
			waitForSameEntries(t, owner, member, joining)
			actual := slices.Sorted(slices.Values(readMessages(joining, "team")))
			assertEqual(t, fmt.Sprint("the history on a new member of version ", joiningVersion), actual, expected)
		}
	})
}

func TestUpgradeRedactionErasesTextOnBothVersions(t *testing.T) {
	forEachMixedFleet(t, func(t *testing.T, fleet *mixedFleet) {
		owner := fleet.owner
		member := fleet.member
		messageID := postMessage(owner, "team", redactedText).ID.String()
		claimID := member.Claim(redactedText)
		waitForSameEntries(t, owner, member)
		owner.Run("cell", "sync")
		export := []byte(owner.Run("cell", "export", "--out", "-"))
		erased := []string{redactedText, string(findSealedBody(export, messageID)),
			string(findSealedBody(export, claimID))}
		if slices.Contains(erased, "") {
			t.Fatal("the export lacks the body of an entry that is to be redacted")
		}

		owner.Run("cell", "redact", messageID)
		owner.Run("cell", "redact", claimID)
		holders := []*e2etest.Vessel{owner, member}
		if fleet.hub != nil {
			holders = append(holders, fleet.hub.Vessel)
		}
		for _, vessel := range holders {
			waitUntil(t, vessel.Name+" has erased both bodies", func() bool {
				return len(e2etest.FindFilesContaining(t, vessel.Dir, erased...)) == 0
			})
		}
		joining := fleet.inviteCell(t, fleet.ownerVersion.other(), "server")
		waitForSameEntries(t, owner, member, joining)
		for _, vessel := range []*e2etest.Vessel{owner, member, joining} {
			output := vessel.Run("cell", "ledger") + vessel.Run("who", "--all") + vessel.Run("channel", "read", "team")
			assertEqual(t, "the redacted text is shown on "+vessel.Name, strings.Contains(output, redactedText), false)
			assertLedgerValid(t, vessel)
		}
	})
}

// waitForSessionState blocks until `who --all` on vessel shows a session in a state.
func waitForSessionState(t *testing.T, vessel *e2etest.Vessel, session string, state api.State) {
	t.Helper()
	waitUntil(t, fmt.Sprintf("%s shows session %s as %s", vessel.Name, session, state), func() bool {
		return slices.ContainsFunc(vessel.ListWork("--all"), func(row api.Work) bool {
			return row.Session == session && row.State == state
		})
	})
}

func TestUpgradePresenceCrossesVersions(t *testing.T) {
	forEachMixedFleet(t, func(t *testing.T, fleet *mixedFleet) {
		for _, direction := range fleet.listDirections() {
			writer, reader := direction[0], direction[1]
			worker := startAgent(writer, writer.Name+"-session", initRepository(writer))
			worker.sendPrompt()
			waitForSessionState(t, reader, worker.session, api.StateWorking)
			worker.sendEvent("PermissionRequest")
			waitForSessionState(t, reader, worker.session, api.StateWaiting)
			worker.sendEvent("Stop")
			waitForSessionState(t, reader, worker.session, api.StateIdle)
			writer.Run("node", "stop")
			waitForSessionState(t, reader, worker.session, api.StateUnreachable)
			worker.kill()
			writer.Run("node", "start")
			waitForSessionState(t, reader, worker.session, api.StateDead)
		}
	})
}

func TestUpgradeGuardSeesEditsAndReservationsOfOtherVersion(t *testing.T) {
	forEachMixedFleet(t, func(t *testing.T, fleet *mixedFleet) {
		workers := map[*e2etest.Vessel]*agent{}
		for _, vessel := range []*e2etest.Vessel{fleet.owner, fleet.member} {
			workers[vessel] = startAgent(vessel, vessel.Name+"-session", initRepository(vessel))
			// Clones of one project share their root commit as well as their remote.
			runScript(vessel, `export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
				git commit -q --allow-empty -m first`)
			workers[vessel].sendPrompt()
		}
		for _, direction := range fleet.listDirections() {
			writer, reader := direction[0], direction[1]
			holder, competitor := workers[writer], workers[reader]
			glob := writer.Name + "/**"
			writer.RunIn(holder.directory, "reserve", glob, "--session", holder.session)
			waitForSameEntries(t, writer, reader)
			assertSubstrings(t, competitor.tryEdit(writer.Name+"/reserved.go"), `"deny"`, glob)
			conflict := reader.TryRunIn(competitor.directory, "reserve", glob, "--session", competitor.session)
			assertEqual(t, "exit code of a conflicting reservation", conflict.ExitCode, 3)
			assertEqual(t, "the guard's output for an unrelated file", competitor.tryEdit("unrelated.go"), "")

			edited := writer.Name + "-edited.go"
			holder.reportEdit(edited)
			waitUntil(t, "the guard on "+reader.Name+" reports the edit", func() bool {
				return strings.Contains(competitor.tryEdit(edited), "on "+writer.Name+") edited")
			})
		}
	})
}

func TestUpgradeHandOffWarnsIfOnlyPeerCannotReplicate(t *testing.T) {
	t.Parallel()
	desk := newVersion.newVessel(t, "desk").Init()
	laptop := desk.Invite(oldVersion.newVessel(t, "laptop"))
	claim := prepareHandOff(desk, laptop)
	waitForSameEntries(t, desk, laptop)

	assertFinishesWithin(t, failoverTimeout, "handoff", func() {
		result := tryRunScript(desk, "$C cell handoff --patch --reason later")
		desk.RequireSuccess(result)
		assertSubstrings(t, result.Stderr, mustStayOnline, "laptop", "upgrade")
	})
	assertEqual(t, "content", runScript(laptop, "$C cell resume "+claim+" > /dev/null; cat new.txt"), "work\n")
}
