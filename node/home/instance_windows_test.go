package home

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

// robocopy and backup programs preserve every timestamp.
func TestFileIdentityDiffersInCopyWithSameTimes(t *testing.T) {
	createdAt := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	identities := map[string]bool{}
	for range 2 {
		path := filepath.Join(t.TempDir(), sentinelFile)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		setFileTimes(t, path, createdAt)
		identity, err := readFileIdentity(path)
		if err != nil {
			t.Fatal(err)
		}
		identities[identity] = true
	}
	if len(identities) != 2 {
		t.Fatalf("the identities are %v, expected two", identities)
	}
}

func setFileTimes(t *testing.T, path string, instant time.Time) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	filetime := windows.NsecToFiletime(instant.UnixNano())
	if err := windows.SetFileTime(windows.Handle(file.Fd()), &filetime, &filetime, &filetime); err != nil {
		t.Fatal(err)
	}
}
