package spool

import (
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

// lockBriefly opens path as a rename in progress does, with DELETE access, and does not share it.
func lockBriefly(t *testing.T, path string) {
	handle, err := windows.CreateFile(
		windows.StringToUTF16Ptr(path), windows.DELETE, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = windows.CloseHandle(handle) })
}

func TestEventInUseIsReadAndRemoved(t *testing.T) {
	spool := Spool(t.TempDir())
	if err := spool.Put(new(Event)); err != nil {
		t.Fatal(err)
	}
	fileNames, err := spool.ListPending()
	if len(fileNames) != 1 {
		t.Fatalf("ListPending returned %q, %v, expected one name", fileNames, err)
	}
	lockBriefly(t, spool.joinPath(fileNames[0]))
	if _, err := spool.Read(fileNames[0]); err != nil {
		t.Fatal(err)
	}
	lockBriefly(t, spool.joinPath(fileNames[0]))
	if err := spool.Remove(fileNames[0]); err != nil {
		t.Fatal(err)
	}
}
