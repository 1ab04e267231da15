package home

import (
	"crypto/rand"
	"errors"
	"fmt"

	"creatura/ledger/disk"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// ErrOtherHardware is returned when a cell must sign on a computer other than the one that generated its keys.
var ErrOtherHardware = api.WithHint(
	api.Errorf(api.OtherHardware, "this home was made on another computer, so it can read but not sign here"),
	api.HintRejoinFleet,
)

// IsOnOwnHardware reports whether the keys of cell were generated on this computer.
func (h Home) IsOnOwnHardware(cell *Cell) (bool, error) {
	hardwareID, _, err := h.readHardwareID()
	if err != nil {
		return false, err
	}
	return hardwareID == cell.Request.Hardware, nil
}

// readHardwareID returns this computer's identifier. If it has none, it returns the home's random one, which it creates
// on first use.
func (h Home) readHardwareID() (hardwareID identity.HardwareID, isRandom bool, err error) {
	config, err := h.LoadConfig()
	if err != nil {
		return identity.HardwareID{}, false, err
	}
	hardwareID, err = identity.ReadHardwareID(config.MachineIDFile)
	if !errors.Is(err, identity.ErrNoHardwareID) {
		return hardwareID, false, err
	}
	path := h.joinPath(randomIDFile)
	if !fileExists(path) {
		if err := disk.WriteFile(path, fmt.Appendln(nil, rand.Text()), 0o600); err != nil {
			return identity.HardwareID{}, false, err
		}
	}
	hardwareID, err = identity.ReadHardwareID(path)
	return hardwareID, true, err
}
