package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/store"
	"creatura/node/api"
)

// removeProgressFiles leaves the links directory as 0.1.0 writes it.
func removeProgressFiles(t *testing.T, vessel *e2etest.Vessel) {
	paths, err := filepath.Glob(filepath.Join(vessel.Home().LinksDirectory(), "*.progress"))
	requireNoError(t, err)
	for _, path := range paths {
		requireNoError(t, os.Remove(path))
	}
}

func TestSlackLinkResumesAfterStoreLoss(t *testing.T) {
	desk, laptop := newCellPair(t)
	slack := startSlackRecorder(t)
	postMessage(laptop, "team", "before the link")
	desk.RequireSuccess(slack.linkChannel(desk))
	postMessage(laptop, "team", "sent")
	slack.assertPosts(desk, "sent")
	e2etest.WaitForConvergence(desk, laptop)

	// The laptop is offline, so it never receives the checkpoint for this message. Only the file records it.
	slack.setField(&slack.postError, "not_in_channel")
	postMessage(laptop, "team", "sent without a replicated checkpoint")
	e2etest.WaitForConvergence(desk, laptop)
	laptop.Run("node", "stop")
	slack.setField(&slack.postError, "")
	slack.assertPosts(desk, "sent", "sent without a replicated checkpoint")
	desk.Run("node", "stop")
	requireNoError(t, os.RemoveAll(desk.Home().StoreDirectory()))

	postMessage(laptop, "team", "pending")
	desk.Run("peer", "add", laptop.GetStatus().Addrs[0])
	slack.assertPosts(desk, "sent", "sent without a replicated checkpoint", "pending")
}

func TestSlackLinkOfVersion010ResumesAfterStoreRebuild(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	slack := startSlackRecorder(t)
	desk.RequireSuccess(slack.linkChannel(desk))
	slack.setField(&slack.postError, "not_in_channel")
	postMessage(desk, "team", "sent by 0.1.0")
	// 0.1.0 records a sent message in the store only.
	stored := desk.OpenLedger()
	requireNoError(t, stored.Update(func(tx *ledger.Tx) error {
		for _, access := range tx.ListMemories() {
			// Format 1 records the numbers that were sent, then the number and part count of one in progress.
			channel := tx.Channels().GetChannel(access, channels.TeamAddress)
			ledger.NewLocalTable[[]any](
				store.BridgeProgress,
			).Put(tx, channel.ID[:], []any{&channel.MessageNumbers, 0, 0})
		}
		return nil
	}))
	requireNoError(t, stored.Close())
	removeProgressFiles(t, desk)

	postMessage(desk, "team", "pending")
	desk.Run("node", "stop")
	corruptFiles(t, desk.Home().StoreDirectory(), "1/MANIFEST", removeFile)
	slack.setField(&slack.postError, "")
	slack.assertPosts(desk, "pending")
	waitForFinding(desk, "store", api.SeverityWarning, "set aside")
}

func TestSlackLinkWithNoProgressAnywhereSendsOnlyNewMessages(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	slack := startSlackRecorder(t)
	desk.RequireSuccess(slack.linkChannel(desk))
	slack.setField(&slack.postError, "not_in_channel")
	postMessage(desk, "team", "possibly sent by 0.1.0")
	desk.Run("node", "stop")
	slack.setField(&slack.postError, "")
	removeProgressFiles(t, desk)
	corruptFiles(t, desk.Home().StoreDirectory(), "1/MANIFEST", removeFile)

	postMessage(desk, "team", "new")
	slack.assertPosts(desk, "new")
	waitForFinding(desk, "links", api.SeverityWarning, "was lost")
}

func TestSlackLinkResumesAfterHomeRestore(t *testing.T) {
	desk, laptop := newCellPair(t)
	slack := startSlackRecorder(t)
	backup := newVessel(t, "backup")
	desk.RequireSuccess(slack.linkChannel(desk))
	copyHome(desk, backup)
	desk.Run("peer", "add", laptop.GetStatus().Addrs[0])
	sent := postMessage(laptop, "team", "sent from laptop")
	postMessage(desk, "team", "sent from desk")
	slack.assertPosts(desk, "sent from laptop", "sent from desk")
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("node", "stop")
	postMessage(laptop, "team", "pending")

	copyHome(backup, desk)
	desk.Run("peer", "add", laptop.GetStatus().Addrs[0])
	slack.assertPosts(desk, "sent from laptop", "sent from desk", "pending")
	assertEqual(t, "the readers", desk.Run("channel", "readers", sent.ID.String(), "--json"), "[]\n")
}

func TestSlackLinkSendsLateMessageOfForkedLog(t *testing.T) {
	desk, laptop := newCellPair(t)
	slack := startSlackRecorder(t)
	backup := newVessel(t, "backup")
	desk.RequireSuccess(slack.linkChannel(desk))
	e2etest.WaitForConvergence(desk, laptop)
	desk.Run("node", "stop")
	copyHome(laptop, backup)
	postMessage(laptop, "team", "earlier")
	export := laptop.Run("cell", "export", "--out", "-")
	laptop.Run("node", "stop")
	copyHome(backup, laptop)
	postMessage(laptop, "team", "later")

	desk.Run("peer", "add", laptop.GetStatus().Addrs[0])
	slack.assertPosts(desk, "later")
	desk.RunWithInput(export, "cell", "import", "-")
	slack.assertPosts(desk, "later", "earlier")
}

func TestChannelLinkRequiresChatWriteScope(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	slack := startSlackRecorder(t)
	for _, scopes := range []string{"", "channels:read,chat:write.customize"} {
		slack.setField(&slack.scopes, scopes)
		result := slack.linkChannel(desk)
		if result.ExitCode != 1 || !strings.Contains(result.Stderr, "chat:write") || getTeamChannel(desk).Link != nil {
			t.Fatalf("with scopes %q: %+v", scopes, result)
		}
	}
	slack.setField(&slack.scopes, "channels:read, chat:write")
	desk.RequireSuccess(slack.linkChannel(desk))
}

func TestDoctorReportsFailingSlackLink(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	slack := startSlackRecorder(t)
	desk.RequireSuccess(slack.linkChannel(desk))
	slack.setField(&slack.postError, "token_revoked")
	postMessage(desk, "team", "pending")
	waitUntil(t, "the post has failed", func() bool { return getTeamChannel(desk).Link.Problem != "" })
	desk.Run("node", "stop")
	// doctor starts the node, and must report the failure even if no new attempt has been made yet.
	if result := desk.TryRun("doctor"); result.ExitCode != 1 || !strings.Contains(result.Stdout, "token_revoked") {
		t.Fatalf("doctor exited %d: %s", result.ExitCode, result.Stdout)
	}
	slack.setField(&slack.postError, "")
	desk.RequireSuccess(slack.linkChannel(desk))
	slack.assertPosts(desk, "pending")
	waitForFinding(desk, "links", api.SeverityOK, "")

	desk.Run("node", "stop")
	corruptFiles(t, desk.Home().LinksDirectory(), "*.json", truncateToHalf)
	waitForFinding(desk, "links", api.SeverityError, "link the channel again")
}
