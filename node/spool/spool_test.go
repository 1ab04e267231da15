package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"creatura/ledger/entry"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMissingSpoolDirectoryIsEmptyAndWritable(t *testing.T) {
	events := Spool(filepath.Join(t.TempDir(), "spool"))
	if !events.IsEmpty() {
		t.Error("IsEmpty() = false, expected true")
	}
	requireNoError(t, events.CheckWritable())
	requireNoError(t, events.CleanUp())
}

func TestListPendingOrdersEventsByTime(t *testing.T) {
	events := Spool(filepath.Join(t.TempDir(), "spool"))
	for _, eventTime := range []entry.Time{100, 9, 20} {
		requireNoError(t, events.Put(&Event{Kind: Prompted, Time: eventTime}))
	}

	fileNames, err := events.ListPending()
	requireNoError(t, err)
	var actual []entry.Time
	for _, fileName := range fileNames {
		event, err := events.Read(fileName)
		requireNoError(t, err)
		actual = append(actual, event.Time)
	}

	if expected := []entry.Time{9, 20, 100}; !slices.Equal(actual, expected) {
		t.Errorf("event times = %v, expected %v", actual, expected)
	}
}

func TestUnreadableEventsCanBeQuarantined(t *testing.T) {
	events := Spool(t.TempDir())
	requireNoError(t, os.WriteFile(events.joinPath("truncated.event"), []byte{0xa3}, 0o600))
	requireNoError(t, os.Mkdir(events.joinPath("directory.event"), 0o700))

	for _, fileName := range []string{"truncated.event", "directory.event"} {
		if _, err := events.Read(fileName); err == nil {
			t.Errorf("Read(%q) succeeded, expected an error", fileName)
		}
		requireNoError(t, events.Quarantine(fileName))
	}

	if !events.IsEmpty() {
		t.Error("IsEmpty() = false, expected true")
	}
	if count := events.CountQuarantined(); count != 2 {
		t.Errorf("CountQuarantined() = %d, expected 2", count)
	}
}

func TestCleanUpRemovesTemporaryFileAfterTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := Spool(t.TempDir())
		path := events.joinPath("abandoned" + temporarySuffix)
		requireNoError(t, os.WriteFile(path, nil, 0o600))
		// The file system does not use the bubble's clock.
		requireNoError(t, os.Chtimes(path, time.Now(), time.Now()))

		time.Sleep(temporaryFileTTL)
		requireNoError(t, events.CleanUp())
		_, err := os.Stat(path)
		requireNoError(t, err)

		time.Sleep(time.Second)
		requireNoError(t, events.CleanUp())
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Stat after the TTL returned %v, expected %v", err, fs.ErrNotExist)
		}
	})
}
