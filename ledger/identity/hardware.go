package identity

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"creatura/ledger/codec"
	"creatura/ledger/id"
)

// ErrNoHardwareID means that the system has no machine id, as in many containers.
var ErrNoHardwareID = errors.New("this system has no hardware identifier")

// HardwareID is a one-way hash of a computer's machine id.
type HardwareID [sha256.Size]byte

// Salt is a secret that a fleet's cells share. It makes one computer's vessel ids in two fleets unlinkable.
type Salt [32]byte

// DeriveVessel returns the vessel id of hardware in this salt's fleet.
func (s Salt) DeriveVessel(hardware HardwareID) id.Vessel {
	return id.Vessel(computeHMAC(s[:], hardware[:]))
}

// DeriveSecret returns a fleet-wide secret, with label as the domain separator.
func (s Salt) DeriveSecret(label string) [32]byte {
	return [32]byte(computeHMAC(s[:], []byte("creatura/1/derive/"+label)))
}

// ReadHardwareID hashes the machine id in the file at overridePath or, if that is empty, the system's. The machine id
// itself is never returned, not even in an error.
func ReadHardwareID(overridePath string) (HardwareID, error) {
	machineID, err := readMachineID(overridePath)
	if err != nil {
		return HardwareID{}, fmt.Errorf("reading the hardware identifier: %w", err)
	}
	machineID = strings.ToLower(strings.TrimSpace(machineID))
	// systemd writes "uninitialized" into images that have not booted yet.
	if machineID == "" || machineID == "uninitialized" {
		return HardwareID{}, ErrNoHardwareID
	}
	return HardwareID(computeHMAC([]byte("creatura/1/hardware"), []byte(machineID))), nil
}

func readMachineID(overridePath string) (string, error) {
	if overridePath != "" {
		return codec.ReadTextFile(overridePath)
	}
	return readSystemMachineID()
}

func computeHMAC(key, message []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return mac.Sum(nil)
}
