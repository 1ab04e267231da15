package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

var fixtureOutputPath = flag.String("fixture", "", "write a `file` like "+formatTwoFixture+" with this build")

// fixtureFleet is the fleet of which a fixture is made. Its cells connect only through the hub, so that the fixture has
// no address of a cell.
type fixtureFleet struct {
	t *testing.T
	// desk is the owner, alice a guest and job a reporter.
	desk, laptop, alice, job *e2etest.Vessel
	hub                      *e2etest.Hub
	manifest                 fixtureManifest
}

func TestWriteFormatFixture(t *testing.T) {
	if *fixtureOutputPath == "" {
		t.Skip("the -fixture flag is not set")
	}
	fleet := &fixtureFleet{t: t}
	fleet.desk = fleet.newVessel("desk").Init()
	fleet.hub = startHub(t, fleet.desk)
	fleet.desk.Run("hub", "add", fleet.hub.Addrs[0])
	fleet.laptop = fleet.desk.Invite(fleet.newVessel("laptop"))
	fleet.addFormatOneContent()
	fleet.addSessionsAndRun()
	fleet.addRoles()
	fleet.rotateOwnerKey()
	fleet.writeArchive(*fixtureOutputPath)
}

func (f *fixtureFleet) newVessel(name string) *e2etest.Vessel {
	return useFixtureHardwareID(newRelayedVessel(f.t, name))
}

func (f *fixtureFleet) addFormatOneContent() {
	desk := f.desk
	sold := desk.Invite(f.newVessel("sold"))
	sold.Claim("before it was sold")
	e2etest.WaitForConvergence(desk, sold, f.laptop)
	fillLedger(f.t, desk, 64)
	f.manifest.File = shareFile(desk, "file", strings.Repeat("two chunks ", 25_000)).ID.String()
	desk.Run("cell", "redact", desk.Claim("a slip"))
	for _, commandLine := range []string{
		"cell revoke --cell sold --reason sold",
		"memory create plans --class group",
		"memory share plans --with laptop --write",
		"memory put plans/api:auth tokens",
		"channel create plans/chats:api",
		"channel post plans/chats:api first",
		"channel read plans/chats:api --session reader",
		"channel post plans/chats:api second",
		"register add plans/chats:api --attendee laptop",
		"task add --goal later",
		"reserve src/** --session reader",
	} {
		desk.Run(strings.Fields(commandLine)...)
	}
}

// addSessionsAndRun adds a title, usage, output, an answer, inbox items, a run and a reassigned task.
func (f *fixtureFleet) addSessionsAndRun() {
	desk := f.desk
	laptop := f.laptop
	cloneShop(desk, laptop)
	enableAnswers(desk, laptop)
	enableRuns(desk)
	desk.Run("notify", "add", "generic+https://notices.invalid/topic", "--kind", "question")

	worker := startTranscriptAgent(desk, claudeSession, desk.Path("shop"), "title")
	worker.sendEvent("UserPromptSubmit", "prompt", "Go", "session_title", "Round the total",
		"transcript_path", desk.Path(worker.getPath()))
	worker.startEdit("cart/total.go")
	worker.finishCall("", false)
	decision := worker.openShellDialog("make")
	laptop.RequireSuccess(tryAnswer(laptop, waitForItem(laptop, api.ItemPermission, "make"), "--allow"))
	<-decision
	worker.sendEvent("Stop")
	worker.sendEvent("SessionEnd")

	for _, reason := range []string{"Dismissed blocker", "Open blocker"} {
		desk.Run("progress", "--claim", desk.Claim("Has a blocker: "+reason), "--row", reason, "--blocked")
	}
	laptop.Run("inbox", "dismiss", waitForItem(laptop, api.ItemBlocked, "Dismissed blocker").ID.Short())

	f.manifest.Run = startRun(laptop, "sh: echo new >new", "--on", "desk")
	waitForTask(laptop, f.manifest.Run, api.TaskDone, "")
	waitForCleanUp(desk)
	desk.Run("task", "assign", addTask(desk, "reassigned"), "--to", "laptop")
}

// addRoles adds a guest, an active reporter, one that has left, and a revoked invite.
func (f *fixtureFleet) addRoles() {
	desk := f.desk
	desk.Run("app", "create", "design")
	f.manifest.Attachment = postFile(desk, "sketch.txt", "A sketch")
	f.alice = f.newVessel("alice")
	f.alice.Run("join", desk.CreateInvite("--guest", "design", "--write"), "--name", "alice")
	postMessage(f.alice, sharedChannel, "From the guest")
	waitForSharedMessage(f.t, desk, "From the guest")

	invitation := createInvitation(desk, "--reusable", "--role", "reporter")
	f.job = f.newVessel("job")
	finished := f.newVessel("finished")
	for _, reporter := range []*e2etest.Vessel{f.job, finished} {
		reporter.Run("join", invitation.Token, "--name", reporter.Name)
		reporter.Claim("The goal of " + reporter.Name)
		desk.WaitForState("The goal of "+reporter.Name, api.StateWorking)
	}
	finished.Run("cell", "leave")
	desk.WaitForState("The goal of finished", api.StateEnded)
	desk.Run("invite", "revoke", invitation.ID.Short())
}

func (f *fixtureFleet) rotateOwnerKey() {
	desk := f.desk
	e2etest.WaitForConvergence(desk, f.laptop)
	f.manifest.OwnerFingerprint = e2etest.RunJSON[api.OwnerKey](desk, "owner", "rotate", "--yes").Fingerprint
	f.hub.Stop()
	writeFile(f.hub.Vessel, "trust", desk.Run("cell", "owner-key"))
	f.hub.Start()
	waitUntil(f.t, "the hub has the rotation", func() bool { return isSyncedWithHubs(desk) })
	for _, vessel := range []*e2etest.Vessel{f.laptop, f.alice, f.job} {
		waitUntil(f.t, vessel.Name+" accepts the new key", func() bool {
			return vessel.TryRun("owner", "accept", f.manifest.OwnerFingerprint).ExitCode == 0
		})
	}
	postMessage(desk, sharedChannel, "After the rotation")
	waitForSharedMessage(f.t, f.alice, "After the rotation")
	waitUntilDoctorOmits(desk, unconfirmedGuestDetail)
}

// writeArchive packs the owner's HOME, with those of the hub, the guest and the reporter as subdirectories.
func (f *fixtureFleet) writeArchive(path string) {
	t := f.t
	desk := f.desk
	e2etest.WaitForConvergence(desk, f.laptop)
	for _, vessel := range []*e2etest.Vessel{f.laptop, f.alice, f.job} {
		vessel.Run("node", "stop")
	}
	desk.Run("cell", "sync")
	desk.Run("owner", "backup", "--out", "backup", "--passphrase-file", passphraseFileName)
	f.manifest.Entries = listEntries(desk)
	f.manifest.Digest = desk.GetDigest()
	f.manifest.Usage = listUsage(desk, "--by", "model")
	desk.Run("cell", "export", "--out", "export")
	desk.Run("cell", "sync")
	desk.Run("node", "stop")
	f.hub.Stop()

	packedNames := []string{".creatura", ".local", "backup", "export", passphraseFileName}
	for _, name := range listUserFiles(desk) {
		if !slices.Contains(packedNames, name) {
			requireNoError(t, os.RemoveAll(desk.Path(name)))
		}
	}
	requireNoError(t, os.Remove(desk.Home().LogPath()))
	for _, vessel := range []*e2etest.Vessel{f.hub.Vessel, f.alice, f.job} {
		requireNoError(t, os.CopyFS(desk.Path(vessel.Name), os.DirFS(vessel.Dir)))
	}
	encoded, err := json.Marshal(f.manifest)
	requireNoError(t, err)
	writeFile(desk, fixtureManifestName, string(encoded))

	var compressed bytes.Buffer
	gzipWriter := gzip.NewWriter(&compressed)
	tarWriter := tar.NewWriter(gzipWriter)
	requireNoError(t, tarWriter.AddFS(os.DirFS(desk.Dir)))
	requireNoError(t, tarWriter.Close())
	requireNoError(t, gzipWriter.Close())
	requireNoError(t, os.WriteFile(path, compressed.Bytes(), 0o600))
}
