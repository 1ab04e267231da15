package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"creatura/artifacts/archive"
	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/codec"
	"creatura/node/api"
)

// The fixtures are data that a release stored, which every later version must read. Never regenerate one after its
// release. Their keys protect nothing.
const (
	formatOneFixture = "testdata/format-1.tar.gz"
	formatTwoFixture = "testdata/format-2.tar.gz"

	fixtureManifestName = "remembered.json"
)

// fixtureManifest is the content of a fixture's ledger when the fixture was written.
type fixtureManifest struct {
	Digest  api.LedgerDigest
	Entries []api.Entry
	File    string

	// Format 1 lacks these. Run and Attachment are ids.
	OwnerFingerprint, Run, Attachment string
	Usage                             []api.UsageRow
}

// useFixtureHardwareID gives vessel the hardware identifier that the vessel of the same name has in a fixture.
func useFixtureHardwareID(vessel *e2etest.Vessel) *e2etest.Vessel {
	vessel.SetHardwareID("the fixture's " + vessel.Name)
	return vessel
}

// unpackFixture marks the test as parallel and returns a vessel with the fixture as its HOME.
func unpackFixture(t *testing.T, path string) (desk *e2etest.Vessel, expected fixtureManifest) {
	t.Parallel()
	desk = useFixtureHardwareID(newVessel(t, "desk"))
	compressed, err := os.Open(path)
	requireNoError(t, err)
	defer compressed.Close()
	gzipReader, err := gzip.NewReader(compressed)
	requireNoError(t, err)
	requireNoError(t, archive.Unpack(gzipReader, 1<<30, desk.Dir))
	encoded, err := os.ReadFile(desk.Path(fixtureManifestName))
	requireNoError(t, err)
	requireNoError(t, json.Unmarshal(encoded, &expected))
	return desk, expected
}

// assertEntriesIntact checks that vessel stores every entry of the fixture, with unchanged fields.
func (m fixtureManifest) assertEntriesIntact(t *testing.T, vessel *e2etest.Vessel) {
	t.Helper()
	entriesByID := map[string]api.Entry{}
	for _, stored := range listEntries(vessel) {
		entriesByID[stored.ID.String()] = stored
	}
	for _, expected := range m.Entries {
		var expectedFields, actualFields map[string]json.RawMessage
		actual := entriesByID[expected.ID.String()]
		requireNoError(t, json.Unmarshal(expected.Body, &expectedFields))
		requireNoError(t, json.Unmarshal(actual.Body, &actualFields))
		assertEqual(t, "an entry", []any{actual.Cell, actual.Seq, actual.Kind, actual.Time},
			[]any{expected.Cell, expected.Seq, expected.Kind, expected.Time})
		for field := range expectedFields {
			assertEqual(t, expected.Kind+" "+field, string(actualFields[field]), string(expectedFields[field]))
		}
	}
	vessel.Run("cell", "verify")
}

func (m fixtureManifest) assertFileReadable(t *testing.T, vessel *e2etest.Vessel) {
	t.Helper()
	assertEqual(t, "the sealed file",
		vessel.Run("cell", "fetch", m.File, "--out", "-"), strings.Repeat("two chunks ", 25_000))
}

func TestFormatOneHomeIsReadable(t *testing.T) { assertHomeReadable(t, formatOneFixture) }
func TestFormatTwoHomeIsReadable(t *testing.T) { assertHomeReadable(t, formatTwoFixture) }

func assertHomeReadable(t *testing.T, fixturePath string) {
	desk, expected := unpackFixture(t, fixturePath)
	expected.assertEntriesIntact(t, desk)
	expected.assertFileReadable(t, desk)
	assertEqual(t, "a note", strings.TrimSpace(desk.Run("memory", "get", "plans/api:auth")), "tokens")
	assertEqual(t, "the messages after a read marker",
		readMessages(desk, "plans/chats:api", "--unread", "--session", "reader"), []string{"second"})
	assertEqual(t, "the next number", postMessage(desk, "plans/chats:api", "third").Number, 3)
	assertEqual(t, "a task", e2etest.RunJSON[api.Task](desk, "task", "take").Goal, "later")
	assertEqual(t, "a search", searchKinds(desk, "before it was sold"), []string{"claim"})
	assertEqual(t, "corrupt stores", listCorruptStores(desk), nil)
	desk.Endorse(newVessel(t, "new"))
}

func TestFormatOneExportAndHubDataAreReadable(t *testing.T) {
	assertExportAndHubReadable(t, formatOneFixture)
}
func TestFormatTwoExportAndHubDataAreReadable(t *testing.T) {
	assertExportAndHubReadable(t, formatTwoFixture)
}

func assertExportAndHubReadable(t *testing.T, fixturePath string) {
	desk, expected := unpackFixture(t, fixturePath)
	restoreOwner := func() *e2etest.Vessel {
		vessel := newVessel(t, "restored")
		vessel.Run("owner", "restore", desk.Path("backup"), "--passphrase-file", desk.Path("passphrase"))
		return vessel
	}
	byExport := restoreOwner()
	byHub := restoreOwner()
	server := newVessel(t, "hub")
	byExport.Run("cell", "import", desk.Path("export"))
	expected.assertEntriesIntact(t, byExport)

	requireNoError(t, os.CopyFS(server.Dir, os.DirFS(desk.Path("hub"))))
	flags := []string{"--file-retention", "36500d"} // The fixture's file is older than the default.
	hub := server.RunHub([]string{"/ip4/127.0.0.1/tcp/0"}, flags, byHub)
	byHub.Run("hub", "add", hub.Addrs[0])
	byHub.Run("cell", "sync")
	expected.assertEntriesIntact(t, byHub)
	expected.assertFileReadable(t, byHub)
	assertEqual(t, "the hub logs corruption", strings.Contains(hub.Output.String(), "corrupt"), false)
}

func TestNewerFormatIsRejectedAndUnmodified(t *testing.T) {
	desk, _ := unpackFixture(t, formatOneFixture)
	assertRejected := func(directory, path string, modify func([]byte) []byte, args ...string) {
		t.Helper()
		original, err := os.ReadFile(path)
		requireNoError(t, err)
		requireNoError(t, os.WriteFile(path, modify(bytes.Clone(original)), 0o600))
		snapshotFiles := func() (pathsAndContents []string) {
			requireNoError(t, filepath.WalkDir(directory, func(path string, _ fs.DirEntry, err error) error {
				data, _ := os.ReadFile(path)
				pathsAndContents = append(pathsAndContents, path, string(data))
				return err
			}))
			return pathsAndContents
		}
		before := snapshotFiles()
		assertFails(t, desk.TryRun(args...), 1, "needs a newer creatura")
		assertEqual(t, directory+" is unmodified", slices.Equal(snapshotFiles(), before), true)
		requireNoError(t, os.WriteFile(path, original, 0o600))
	}
	toNewerStore := func([]byte) []byte { return []byte(`{"format": 3, "generation": "later"}`) }
	store := desk.Home().StoreDirectory()
	key := desk.Path(".creatura", "cell.key")
	assertRejected(store, filepath.Join(store, "store.json"), toNewerStore, "who")
	assertRejected(key, key, func([]byte) []byte { return []byte(codec.Armor("CELL PRIVATE KEY", []byte{2})) }, "who")
	hubStores, _ := filepath.Glob(desk.Path("hub", "data", "fleets", "*", "store"))
	hubCommand := strings.Fields("hub run --trust hub/trust --data hub/data --listen /ip4/127.0.0.1/tcp/0")
	assertRejected(hubStores[0], filepath.Join(hubStores[0], "store.json"), toNewerStore, hubCommand...)
	assertRejected(desk.Path("export"), desk.Path("export"), func(export []byte) []byte {
		export[len("creatura export\n")]++
		return export
	}, "cell", "import", "export")
}
