// Package e2etest runs the built binary as a user would, for tests and benchmarks.
// Every process gets a temporary HOME, a minimal environment and a random hardware
// identifier, and uses only loopback unless it is placed in a network namespace.
package e2etest

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"creatura/ledger"
	"creatura/ledger/ledgertest"
	"creatura/node/client"
	"creatura/node/home"
)

// Vessel is a simulated computer. Its methods fail T on any error, except those that return a Result.
type Vessel struct {
	T      ledgertest.T
	Name   string
	Binary string
	// Dir is HOME and the default working directory.
	Dir        string
	HardwareID string
	Env        []string
	// Namespace, if set, is the network namespace that commands run in.
	Namespace string
	// Output accumulates the stdout and stderr of every command.
	Output lockedBuffer
}

// New returns a vessel with an empty HOME. The test's cleanup stops its node and removes its files.
func New(t ledgertest.T, binary, name string) *Vessel {
	directory, err := os.MkdirTemp("", "vessel")
	ledgertest.RequireNoError(t, err)
	v := &Vessel{T: t, Name: name, Binary: binary, Dir: directory}
	v.SetHardwareID(strings.ToLower(rand.Text()))
	v.Env = []string{
		"HOME=" + directory,
		"PATH=/usr/bin:/bin",
		"CREATURA_MACHINE_ID_FILE=" + v.hardwareIDPath(),
		"CREATURA_MDNS=off",
		"CREATURA_LISTEN=/ip4/127.0.0.1/tcp/0",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", // for a binary built with the race detector
	}
	t.Cleanup(func() {
		v.TryRun("node", "stop")
		ledgertest.RequireNoError(t, os.Remove(v.hardwareIDPath()))
		ledgertest.RequireNoError(t, os.RemoveAll(directory))
	})
	return v
}

// hardwareIDPath is outside HOME, as on a real computer.
func (v *Vessel) hardwareIDPath() string { return v.Dir + ".id" }

// SetHardwareID replaces the identifier from which creatura derives the vessel's identity.
func (v *Vessel) SetHardwareID(hardwareID string) {
	v.HardwareID = hardwareID
	ledgertest.RequireNoError(v.T, os.WriteFile(v.hardwareIDPath(), []byte(hardwareID+"\n"), 0o600))
}

// EnterNamespace moves the vessel into a network namespace, where it uses the default mDNS and listen settings.
func (v *Vessel) EnterNamespace(namespace string) *Vessel {
	v.Namespace = namespace
	v.Env = append(v.Env, "CREATURA_MDNS=", "CREATURA_LISTEN=")
	return v
}

// BlockInboundConnections removes the vessel's listeners, so that it is reachable only through a hub.
func (v *Vessel) BlockInboundConnections() *Vessel {
	v.Env = append(v.Env, "CREATURA_LISTEN=/p2p-circuit")
	return v
}

// Path returns a path within the vessel's HOME.
func (v *Vessel) Path(parts ...string) string {
	return filepath.Join(append([]string{v.Dir}, parts...)...)
}

// Home returns the vessel's default creatura home.
func (v *Vessel) Home() home.Home { return home.Home(v.Path(".creatura")) }

// NewClient returns a client of the vessel's node. The client does not start the node.
func (v *Vessel) NewClient() *client.Client {
	node := client.New(v.Home(), nil)
	v.T.Cleanup(node.Close)
	return node
}

// OpenLedger stops the vessel's node and opens its ledger, which the caller must close.
func (v *Vessel) OpenLedger() *ledger.Ledger {
	v.Run("node", "start") // creates the store if it does not exist
	v.Run("node", "stop")
	return v.OpenStoppedLedger()
}

// OpenStoppedLedger is OpenLedger for a node that the caller has stopped and prevents from starting.
func (v *Vessel) OpenStoppedLedger() *ledger.Ledger {
	cell, err := v.Home().LoadCell()
	ledgertest.RequireNoError(v.T, err)
	options := ledger.Options{Owner: cell.JoinResponse.GetOwnerKeys(), Self: cell.Keys}
	opened, err := ledger.Open(v.Home().StoreDirectory(), options)
	ledgertest.RequireNoError(v.T, err)
	return opened
}

// FindFilesContaining returns "PATH contains SUBSTRING" for each file under directory and each substring in it.
func FindFilesContaining(t ledgertest.T, directory string, substrings ...string) []string {
	var matches []string
	err := filepath.WalkDir(directory, func(path string, dirEntry fs.DirEntry, err error) error {
		// Errors are ignored, because a running node may remove a file at any time.
		if err == nil && dirEntry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			for _, substring := range substrings {
				if bytes.Contains(data, []byte(substring)) {
					matches = append(matches, path+" contains "+substring)
				}
			}
		}
		return nil
	})
	ledgertest.RequireNoError(t, err)
	return matches
}
