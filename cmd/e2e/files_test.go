package e2e

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"creatura/artifacts"
	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestFetchReturnsSharedContentAndMetadata(t *testing.T) {
	files := []struct{ name, content, mediaType string }{
		{"the-private-report", "a private finding\n", "text/plain; charset=utf-8"},
		{"trace.png", generateContent(70_000), "image/png"},
		{"empty", "", "text/plain; charset=utf-8"},
		{"résumé 報告 🦀.json", "{}", "application/json"},
		{"under", generateContent(artifacts.ChunkBytes - 1), "application/octet-stream"},
		{"exact", generateContent(2 * artifacts.ChunkBytes), "application/octet-stream"},
		{"over", generateContent(artifacts.ChunkBytes + 1), "application/octet-stream"},
	}
	assertTransfers := func(t *testing.T, desk, laptop *e2etest.Vessel, afterShare func()) {
		claim := desk.Claim("goal")
		var fileIDs []string
		for _, file := range files {
			fileIDs = append(fileIDs, shareFile(desk, file.name, file.content, "--claim", claim).ID.Short())
		}
		afterShare()
		for i, file := range files {
			actual := e2etest.RunJSON[api.File](laptop, "cell", "fetch", fileIDs[i])
			assertFileContent(laptop, file.name, file.content)
			if actual.Name != file.name || actual.Type != file.mediaType ||
				actual.SizeBytes != uint64(len(file.content)) {
				t.Errorf("cell fetch of %s returned %+v", file.name, actual)
			}
		}
		assertEqual(t, "files of the claim", len(laptop.ListFiles("--claim", claim)), len(files))
		assertEqual(t, "entries of the claim", len(listEntries(laptop, "--path", claim)), 1+len(files))
	}
	t.Run("directly", func(t *testing.T) {
		desk, laptop := newCellPair(t)
		assertTransfers(t, desk, laptop, func() {})
	})
	t.Run("through a hub, while the sender is offline", func(t *testing.T) {
		desk, laptop, hub := newRelayedPair(t)
		laptop.Run("node", "stop")
		assertTransfers(t, desk, laptop, desk.KillNode)
		writeFile(hub.Vessel, "log", hub.Output.String())
		assertNoFileContains(t, hub.Dir, "private finding", "private-report", "résumé", "image/png",
			files[1].content[:32])
		assertEqual(t, "blobs on the hub", len(listHubBlobs(hub)), len(files))
	})
}

func TestShareAndFetchSupportDirectoriesAndPipes(t *testing.T) {
	desk, laptop := newCellPair(t)
	writeFile(desk, "traces/deep/one.txt", "one")
	writeFile(desk, "traces/two.bin", generateContent(600_000))
	directoryID := e2etest.RunJSON[api.Shared](desk, "cell", "share", "traces/").ID.String()
	laptop.Run("cell", "fetch", directoryID)
	assertFileContent(laptop, "traces/deep/one.txt", "one")
	assertFileContent(laptop, "traces/two.bin", generateContent(600_000))
	laptop.AssertFails(3, "exists", "cell", "fetch", directoryID, "--yes")
	desk.AssertFails(2, "private keys", "cell", "share", ".")

	desk.RunWithInput("from a pipe", "cell", "share", "-", "--name", "piped.txt")
	pipedID := desk.ListFiles()[1].ID.String()
	assertEqual(t, "the fetched content", laptop.Run("cell", "fetch", pipedID, "--out", "-"), "from a pipe")
	laptop.Run("cell", "fetch", pipedID, "--out", "traces")
	assertFileContent(laptop, "traces/piped.txt", "from a pipe")
	desk.AssertFails(4, "check the path", "cell", "share", "missing")
	laptop.AssertFails(4, "cell files", "cell", "fetch", "00000000")
}

func TestFetchRejectsUnsafeOutputPaths(t *testing.T) {
	desk, laptop := newCellPair(t)
	for _, name := range []string{"../escaped", laptop.Path("absolute"), "a/b", `a\b`, "..", "."} {
		fileID := shareFile(desk, "file", "theirs", "--name", name).ID.String()
		laptop.AssertFails(2, "not a plain file name", "cell", "fetch", fileID)
	}
	assertEqual(t, "files written", listUserFiles(laptop), nil)
	fileID := shareFile(desk, "file", "theirs").ID.String()
	writeFile(laptop, "precious", "mine")
	requireNoError(t, os.Symlink("precious", laptop.Path("file")))
	laptop.AssertFails(3, "exists", "cell", "fetch", fileID)
	laptop.AssertFails(3, "exists", "cell", "fetch", fileID, "--out", "precious")
	laptop.Run("cell", "fetch", fileID, "--yes")
	assertFileContent(laptop, "file", "theirs")
	assertFileContent(laptop, "precious", "mine")
}

func TestOnlyRecipientsDecryptFileContentAndName(t *testing.T) {
	desk, laptop, _ := newRelayedPair(t)
	nonRecipient := desk.Invite(newRelayedVessel(t, "non-recipient"))
	revoked := desk.Invite(newRelayedVessel(t, "revoked"))
	e2etest.WaitForConvergence(desk, laptop, nonRecipient, revoked)
	desk.Run("cell", "revoke", "--cell", "revoked", "--reason", "lost")
	desk.AssertFails(3, "is revoked", "cell", "share", os.DevNull, "--to", "revoked")
	desk.AssertFails(2, "--to is empty", "cell", "share", os.DevNull, "--to", "")
	laptopFileID := shareFile(desk, "salaries.csv", "the private bytes", "--to", "laptop").ID.String()
	fleetFileID := shareFile(desk, "roadmap.txt", "other private bytes").ID.String()
	laptop.Run("cell", "fetch", laptopFileID)
	nonRecipient.Run("cell", "fetch", fleetFileID)
	lateMember := desk.Invite(newRelayedVessel(t, "late"))

	// Each non-recipient gets the whole ledger and every blob.
	export := desk.Run("cell", "export", "--out", "-")
	foreign := newVessel(t, "foreign").Init()
	forbiddenFiles := map[*e2etest.Vessel]string{
		nonRecipient: laptopFileID,
		revoked:      fleetFileID,
		lateMember:   fleetFileID,
		foreign:      fleetFileID,
	}
	for vessel, fileID := range forbiddenFiles {
		vessel.TryRunWithInput(export, "cell", "import", "-")
		requireNoError(t, os.RemoveAll(vessel.Home().FilesDirectory()))
		requireNoError(t, os.CopyFS(vessel.Home().FilesDirectory(), os.DirFS(desk.Home().FilesDirectory())))
		vessel.AssertFails(4, "", "cell", "fetch", fileID)
		vessel.AssertFails(4, "", "cell", "grant", fileID)
		secrets := []string{"salaries", "the private bytes"}
		if fileID == fleetFileID {
			secrets = append(secrets, "roadmap", "other private bytes")
		}
		listings := vessel.Run("cell", "files", "--json") + vessel.Run("cell", "ledger", "--json")
		writeFile(vessel, "output", listings+vessel.Output.String())
		assertNoFileContains(t, vessel.Dir, secrets...)
	}

	originalBlobs := listBlobs(desk.Home().FilesDirectory())
	laptop.Run("cell", "grant", fleetFileID)
	laptop.Run("cell", "grant", laptopFileID, "--to", "late")
	lateMember.Run("cell", "fetch", fleetFileID)
	lateMember.Run("cell", "fetch", laptopFileID)
	assertFileContent(lateMember, "salaries.csv", "the private bytes")
	nonRecipient.AssertFails(4, "not a recipient", "cell", "fetch", laptopFileID)
	assertEqual(t, "the blobs after the grants", listBlobs(desk.Home().FilesDirectory()), originalBlobs)
}

func TestFetchSkipsCorruptReplica(t *testing.T) {
	desk, laptop := newCellPair(t)
	hub := startHub(t, desk)
	desk.Run("hub", "add", hub.Addrs[0])
	content := generateContent(700_000)
	fileID := shareFile(desk, "file", content).ID.String()
	waitUntil(t, "the laptop uses the hub", func() bool { return isSyncedWithHubs(laptop) })
	validBlob, err := os.ReadFile(listHubBlobs(hub)[0])
	requireNoError(t, err)
	corruptBlob := bytes.Clone(validBlob)
	corruptBlob[len(corruptBlob)-1]++
	requireNoError(t, os.WriteFile(listBlobs(desk.Home().FilesDirectory())[0], corruptBlob, 0o600))
	requireNoError(t, os.WriteFile(listHubBlobs(hub)[0], corruptBlob, 0o600))

	laptop.AssertFails(1, "corrupt", "cell", "fetch", fileID)
	assertEqual(t, "files written", listUserFiles(laptop), nil)
	stdout := laptop.TryRun("cell", "fetch", fileID, "--out", "-").Stdout
	assertEqual(t, "bytes written to stdout", len(stdout), 0)
	requireNoError(t, os.WriteFile(listHubBlobs(hub)[0], validBlob, 0o600))
	laptop.Run("cell", "fetch", fileID)
	assertFileContent(laptop, "file", content)
}

func TestHubEnforcesFileLimitAndRetention(t *testing.T) {
	t.Parallel()
	desk := newRelayedVessel(t, "desk").Init()
	hub := startHub(t, desk, "--max-file", "1MiB", "--file-retention", "1d")
	desk.Run("hub", "add", hub.Addrs[0])
	laptop := desk.Invite(newRelayedVessel(t, "laptop"))

	oversized := shareFile(desk, "big", generateContent(1<<20+1))
	assertEqual(t, "hubs with the oversized file", oversized.HubCount, 0)
	assertEqual(t, "blobs on the hub", listHubBlobs(hub), nil)
	assertSubstrings(t, desk.Output.String(), "over the hub's limit of 1.0 MiB. It is shared directly")
	waitUntil(t, "the cells are connected", func() bool { return laptop.GetPeer("desk").IsConnected })
	laptop.Run("cell", "fetch", oversized.ID.String())

	hub.Stop()
	offline := shareFile(desk, "offline", "shared while offline")
	hub.Start()
	waitUntil(t, "the node has uploaded the file in the background", func() bool {
		return len(listHubBlobs(hub)) == 1 && isSyncedWithHubs(desk)
	})
	desk.Run("node", "stop")

	hub.Stop()
	requireNoError(t, os.Chtimes(listHubBlobs(hub)[0], time.Time{}, time.Now().Add(-25*time.Hour)))
	hub.Start()
	waitUntil(t, "the laptop has the entry", func() bool {
		return isSyncedWithHubs(laptop) && len(laptop.ListFiles()) == 2
	})
	expired := laptop.TryRun("cell", "fetch", offline.ID.String())
	assertFails(t, expired, 4, "expired")
	assertEqual(t, "the error mentions corruption", strings.Contains(expired.Stderr, "corrupt"), false)
	assertEqual(t, "blobs on the hub", listHubBlobs(hub), nil)

	hub.Stop()
	laptop.Run("cell", "fetch", oversized.ID.String(), "--out", "again") // from the local copy
	assertFileContent(laptop, "again", generateContent(1<<20+1))
}

func TestEvictionKeepsLastReplica(t *testing.T) {
	desk, laptop := newCellPair(t)
	laptop.Run("node", "stop")
	writeFile(laptop, ".creatura/config.toml", "files_limit = \"250 kB\"\r\n")
	soleCopy := shareFile(laptop, "only", generateContent(100_000)).ID.String()
	for _, name := range []string{"first", "second"} {
		laptop.Run("cell", "fetch", shareFile(desk, name, generateContent(100_001)).ID.String())
	}
	listLocalFiles := func(vessel *e2etest.Vessel) (names []string) {
		for _, file := range vessel.ListFiles() {
			if file.IsLocal {
				names = append(names, file.Name)
			}
		}
		return names
	}
	waitUntil(t, "the oldest evictable copy is evicted", func() bool {
		return slices.Equal(listLocalFiles(laptop), []string{"only", "second"})
	})
	desk.Run("cell", "clean")
	laptop.Run("cell", "clean")
	assertEqual(t, "local files on desk", listLocalFiles(desk), []string{"first"})
	assertEqual(t, "local files on laptop", listLocalFiles(laptop), []string{"only", "second"})
	laptop.AssertFails(3, "may be the last", "cell", "clean", soleCopy)
	laptop.Run("cell", "clean", soleCopy, "--yes")
	desk.AssertFails(1, "has a copy", "cell", "fetch", soleCopy)
}

func TestKilledFetchLeavesNoOutputAndResumes(t *testing.T) {
	t.Parallel()
	desk := newRelayedVessel(t, "desk").Init()
	hub := startHub(t, desk)
	addrParts := strings.Split(hub.Addrs[0], "/")
	proxy := e2etest.NewStallingProxy(t, net.JoinHostPort(addrParts[2], addrParts[4]))
	desk.Run("hub", "add", proxy.Addr+"/p2p/"+addrParts[6])
	laptop := desk.Invite(newRelayedVessel(t, "laptop"))
	const fileBytes = 8 << 20
	fileID := shareFile(desk, "file", generateContent(fileBytes)).ID.String()
	desk.Run("node", "stop")
	laptop.Run("cell", "sync")

	proxy.AllowBytes(fileBytes / 2)
	fetch := laptop.NewCommand("cell", "fetch", fileID)
	requireNoError(t, fetch.Start())
	waitUntil(t, "a third of the file is downloaded", func() bool {
		partialPaths, _ := filepath.Glob(filepath.Join(laptop.Home().FilesDirectory(), "*.partial"))
		info, err := os.Stat(strings.Join(partialPaths, ""))
		return err == nil && info.Size() > fileBytes/3
	})
	requireNoError(t, fetch.Process.Kill())
	_ = fetch.Wait()
	laptop.KillNode()
	assertEqual(t, "files written", listUserFiles(laptop), nil)

	proxy.AllowBytes(fileBytes * 3 / 4) // too few for a download from the start
	laptop.Run("cell", "fetch", fileID)
	assertFileContent(laptop, "file", generateContent(fileBytes))
}
