//go:build unix

package e2e

import (
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// mustStayOnline is part of the warning that a patch exists only on its sender.
const mustStayOnline = "must stay online"

// prepareHandOff gives sender a repository with an open claim and the uncommitted file new.txt, and receiver a clone.
func prepareHandOff(sender, receiver *e2etest.Vessel) (claim string) {
	shop := initRepository(sender)
	output := runScript(sender, "git commit -qm first --allow-empty; echo work > new.txt; $C cell claim --goal g")
	runScript(receiver, "git clone -q "+shop+" shop")
	return strings.Fields(output)[2]
}

func TestPatchIsReplicatedToPeerWithoutHub(t *testing.T) {
	desk, laptop := newCellPair(t)
	frozen := desk.Endorse(newVessel(t, "frozen"))
	claim := prepareHandOff(desk, laptop)
	waitForConnections(t, 0, desk, laptop, frozen)
	shareFile(desk, "plain", "content")
	resume := freezeProcess(t, frozen.GetStatus().PID)

	assertFinishesWithin(t, failoverTimeout, "handoff", func() {
		result := tryRunScript(desk, "$C cell handoff --patch --reason later")
		desk.RequireSuccess(result)
		assertEqual(t, "warned", strings.Contains(result.Stderr, mustStayOnline), false)
	})
	desk.KillNode()
	resume()
	assertEqual(t, "copies on the laptop", len(listBlobs(laptop.Home().FilesDirectory())), 1)
	assertEqual(t, "content", runScript(laptop, "$C cell resume "+claim+" > /dev/null; cat new.txt"), "work\n")
}

func TestHandOffWarnsIfNoCellStoresPatch(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	laptop := newVessel(t, "laptop")
	writeFile(laptop, ".creatura/config.toml", "files_limit = \"100\"\n")
	desk.Endorse(laptop)
	prepareHandOff(desk, laptop)
	waitForConnections(t, 0, desk, laptop)

	result := tryRunScript(desk, "$C cell handoff --patch --reason later")
	desk.RequireSuccess(result)
	assertSubstrings(t, result.Stderr, mustStayOnline, "laptop", "files_limit")
	assertEqual(t, "copies on the laptop", len(listBlobs(laptop.Home().FilesDirectory())), 0)
}

func TestPatchOverHubLimitIsReplicatedThroughRelay(t *testing.T) {
	t.Parallel()
	desk := newRelayedVessel(t, "desk").Init()
	hub := startHub(t, desk, "--max-file", "1MiB")
	desk.Run("hub", "add", hub.Addrs[0])
	laptop := desk.Invite(newRelayedVessel(t, "laptop"))
	claim := prepareHandOff(desk, laptop)
	content := generateContent(3 << 20)
	writeFile(desk, "shop/large.bin", content)
	waitForConnections(t, 1, desk, laptop)

	result := tryRunScript(desk, "$C cell handoff --patch --reason later")
	desk.RequireSuccess(result)
	assertSubstrings(t, result.Stderr, "A hub rejected the patch", "a copy is on laptop")
	desk.KillNode()
	runScript(laptop, "$C cell resume "+claim)
	assertFileContent(laptop, "shop/large.bin", content)
}
