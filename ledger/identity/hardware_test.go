package identity_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

func readHardwareIDFrom(t *testing.T, content string) (identity.HardwareID, error) {
	path := filepath.Join(t.TempDir(), "machine-id")
	ledgertest.RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return identity.ReadHardwareID(path)
}

func TestReadHardwareIDHashesNormalizedMachineID(t *testing.T) {
	expected, err := readHardwareIDFrom(t, "0a1b")
	ledgertest.RequireNoError(t, err)
	if bytes.Contains(expected[:], []byte("0a1b")) {
		t.Error("the hardware id contains the machine id")
	}
	for _, content := range []string{"0a1b\n", "\xef\xbb\xbf0A1B\r\n", "\xff\xfe0\x00a\x001\x00b\x00"} {
		actual, err := readHardwareIDFrom(t, content)
		if err != nil || actual != expected {
			t.Errorf("%q: ReadHardwareID returned %x, %v; expected %x", content, actual, err, expected)
		}
	}
}

func TestReadHardwareIDRejectsUnsetMachineID(t *testing.T) {
	for _, content := range []string{"", "\n", "uninitialized\n"} {
		if _, err := readHardwareIDFrom(t, content); !errors.Is(err, identity.ErrNoHardwareID) {
			t.Errorf("%q: ReadHardwareID returned %v, expected %v", content, err, identity.ErrNoHardwareID)
		}
	}
}

func TestDeriveVesselDiffersBetweenFleets(t *testing.T) {
	hardware := identity.HardwareID{1}
	if (identity.Salt{1}).DeriveVessel(hardware) == (identity.Salt{2}).DeriveVessel(hardware) {
		t.Error("two salts derive the same vessel id")
	}
}
