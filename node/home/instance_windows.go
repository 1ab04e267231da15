package home

import (
	"os"

	"creatura/ledger/disk"
)

// readFileIdentity returns the file's ID. Its creation time would not do, because backup programs restore that.
func readFileIdentity(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return disk.ReadFileID(file)
}
