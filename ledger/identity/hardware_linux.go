package identity

import (
	"errors"
	"io/fs"

	"creatura/ledger/codec"
)

// readSystemMachineID returns an empty string if the system has no machine id. The DMI product UUID would identify
// the hardware better, but only root can read it.
func readSystemMachineID() (string, error) {
	for _, path := range []string{"/etc/machine-id", "/var/lib/dbus/machine-id"} {
		machineID, err := codec.ReadTextFile(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return machineID, err
		}
	}
	return "", nil
}
