//go:build upgrade && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// The upgrade tests run the released 0.1.0 binary beside the one under test. `make test-upgrade` builds it.

// version selects the binary that a vessel or a hub runs.
type version string

const (
	oldVersion version = "0.1.0"
	newVersion version = "current"
)

var bothVersions = []version{oldVersion, newVersion}

func (v version) other() version {
	if v == oldVersion {
		return newVersion
	}
	return oldVersion
}

func (v version) findBinary(t *testing.T) string {
	if v == newVersion {
		return binaryPath
	}
	path := os.Getenv("CREATURA_TEST_0_1_0")
	if path == "" {
		t.Fatal("CREATURA_TEST_0_1_0 is not set; run these tests with `make test-upgrade`")
	}
	return path
}

// newVessel returns a vessel that runs this version and has no cell yet.
func (v version) newVessel(t *testing.T, name string) *e2etest.Vessel {
	return e2etest.New(t, v.findBinary(t), name)
}

// startHub starts a hub of this version, and adds it to the fleet of owner.
func (v version) startHub(t *testing.T, owner *e2etest.Vessel) *e2etest.Hub {
	hub := v.newVessel(t, "hub").RunHub([]string{e2etest.NewLoopbackAddress() + "/tcp/0"}, nil, owner)
	owner.Run("hub", "add", hub.Addrs[0])
	return hub
}

// upgradeVessel installs the current binary. A running node or hub continues with the old one until it is replaced.
func upgradeVessel(vessel *e2etest.Vessel) { vessel.Binary = binaryPath }

// mixedFleet is an owner and a member that run different versions.
type mixedFleet struct {
	owner, member *e2etest.Vessel
	ownerVersion  version
	// hub is nil if the cells connect directly. Otherwise they accept no direct connections.
	hub *e2etest.Hub
}

// forEachMixedFleet runs test in parallel for each version of the owner, without a hub and with one of each version.
func forEachMixedFleet(t *testing.T, test func(t *testing.T, fleet *mixedFleet)) {
	t.Parallel()
	for _, ownerVersion := range bothVersions {
		for _, hubVersion := range []version{"none", oldVersion, newVersion} {
			t.Run(fmt.Sprintf("owner=%s,hub=%s", ownerVersion, hubVersion), func(t *testing.T) {
				t.Parallel()
				fleet := &mixedFleet{owner: ownerVersion.newVessel(t, "desk"), ownerVersion: ownerVersion}
				if hubVersion == "none" {
					fleet.owner.Init()
				} else {
					fleet.hub = hubVersion.startHub(t, fleet.owner.BlockInboundConnections().Init())
				}
				fleet.member = fleet.inviteCell(t, ownerVersion.other(), "laptop")
				waitForSameEntries(t, fleet.owner, fleet.member)
				test(t, fleet)
			})
		}
	}
}

// inviteCell adds a cell of the given version by an invite.
func (f *mixedFleet) inviteCell(t *testing.T, cellVersion version, name string) *e2etest.Vessel {
	joining := cellVersion.newVessel(t, name)
	if f.hub != nil {
		joining.BlockInboundConnections()
	}
	return f.owner.Invite(joining)
}

// listDirections returns the owner and the member as (writer, reader), in both orders.
func (f *mixedFleet) listDirections() [][2]*e2etest.Vessel {
	return [][2]*e2etest.Vessel{{f.owner, f.member}, {f.member, f.owner}}
}

// oldKinds are the entry kinds that 0.1.0 lists, except heartbeats, which a node may write at any time.
var oldKinds = strings.Fields(`hello claim progress handoff release artifact warning resume hub farewell memory share
	unshare title note channel message mark row link task decline withdraw reserve free redacted`)

// listOldKindEntries returns "id kind" for each entry of oldKinds that vessel can read, sorted.
func listOldKindEntries(vessel *e2etest.Vessel) (entries []string) {
	for _, listed := range listEntries(vessel) {
		if slices.Contains(oldKinds, listed.Kind) {
			entries = append(entries, listed.ID.Short()+" "+listed.Kind)
		}
	}
	slices.Sort(entries)
	return entries
}

// waitForSameEntries blocks until the vessels list the same entries of oldKinds and none waits for a key. It replaces
// e2etest.WaitForConvergence, because two versions may compute different digests. All must be in the same memories.
func waitForSameEntries(t *testing.T, vessels ...*e2etest.Vessel) {
	t.Helper()
	waitForNoDifference(t, func() string {
		expected := listOldKindEntries(vessels[0])
		for _, vessel := range vessels {
			if locked := vessel.GetDigest().LockedCount; locked > 0 {
				return fmt.Sprintf("%d entries wait for a key on %s", locked, vessel.Name)
			}
			if actual := listOldKindEntries(vessel); !slices.Equal(actual, expected) {
				return fmt.Sprintf("%s lists\n%q\nand %s lists\n%q", vessels[0].Name, expected, vessel.Name, actual)
			}
		}
		return ""
	})
}

// views maps a command line to its decoded JSON output.
type views map[string]any

// captureViews runs each command line with --json. From a list it drops the ledger entries that are not of oldKinds,
// and the rows whose JSON contains any of ignored.
func captureViews(vessel *e2etest.Vessel, commands []string, ignored ...string) views {
	isIgnored := func(row any) bool {
		fields, _ := row.(map[string]any)
		kind, _ := fields["kind"].(string)
		if fields["seq"] != nil && !slices.Contains(oldKinds, kind) {
			return true
		}
		encoded, err := json.Marshal(row)
		requireNoError(vessel.T, err)
		return slices.ContainsFunc(ignored, func(text string) bool { return strings.Contains(string(encoded), text) })
	}
	captured := views{}
	for _, command := range commands {
		output := e2etest.RunJSON[any](vessel, strings.Fields(command)...)
		if rows, isList := output.([]any); isList {
			output = slices.DeleteFunc(rows, isIgnored)
		}
		captured[command] = output
	}
	return captured
}

// waitForViews blocks until the commands of expected print it on vessel. See findJSONDifference for what may differ.
func waitForViews(t *testing.T, vessel *e2etest.Vessel, expected views, ignored ...string) {
	t.Helper()
	commands := slices.Sorted(maps.Keys(expected))
	waitForNoDifference(t, func() string {
		actual := captureViews(vessel, commands, ignored...)
		return findJSONDifference(vessel.Name, map[string]any(expected), map[string]any(actual))
	})
}

// volatileFields change without any change to the work: with time, or with entries that are not of oldKinds.
var volatileFields = []string{"last_heard", "entries"}

// findJSONDifference describes the first value of expected that actual lacks, or returns "". Objects in actual may have
// more fields, and volatileFields are not compared. Lists must have equal lengths.
func findJSONDifference(path string, expected, actual any) string {
	mismatch := fmt.Sprintf("%s is %v, expected %v", path, actual, expected)
	switch expected := expected.(type) {
	case map[string]any:
		object, isObject := actual.(map[string]any)
		if !isObject {
			return mismatch
		}
		for _, key := range slices.Sorted(maps.Keys(expected)) {
			difference := findJSONDifference(path+" > "+key, expected[key], object[key])
			if difference != "" && !slices.Contains(volatileFields, key) {
				return difference
			}
		}
	case []any:
		list, isList := actual.([]any)
		if !isList || len(list) != len(expected) {
			return mismatch
		}
		for index := range expected {
			difference := findJSONDifference(fmt.Sprintf("%s[%d]", path, index), expected[index], list[index])
			if difference != "" {
				return difference
			}
		}
	default:
		if actual != expected {
			return mismatch
		}
	}
	return ""
}
