// Package spool is the on-disk queue between hooks and the node. Every event passes through it, so events are ordered
// and applied in the same way whether or not a node is running.
package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
)

const (
	eventSuffix     = ".event"
	temporarySuffix = ".draft"
	// temporaryFileTTL is the age at which a temporary file is assumed to be left by a killed hook.
	temporaryFileTTL = time.Hour
)

// Spool is the path of a directory with one file for each event. File names sort by event time.
type Spool string

func (s Spool) joinPath(fileName string) string { return filepath.Join(string(s), fileName) }

// Put adds event atomically. It does not sync the file, because a hook promises no durability.
func (s Spool) Put(event *Event) error {
	basePath := s.joinPath(fmt.Sprintf("%020d-%.8s", event.Time, rand.Text()))
	temporaryPath := basePath + temporarySuffix
	data := codec.Encode(event)
	err := os.WriteFile(temporaryPath, data, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		_ = os.Mkdir(string(s), 0o700) // A concurrent hook may have created it. The write reports any other failure.
		err = os.WriteFile(temporaryPath, data, 0o600)
	}
	if err != nil {
		_ = os.Remove(temporaryPath) // CleanUp removes it otherwise.
		return err
	}
	// If the hook runs under sudo, the node of the home's owner must still be able to read and remove the file.
	if owner, found := disk.FindOtherOwner(filepath.Dir(string(s))); found {
		_ = os.Lchown(string(s), owner.UserID, owner.GroupID)
		_ = os.Lchown(temporaryPath, owner.UserID, owner.GroupID)
	}
	return disk.RetryWhileInUse(func() error { return os.Rename(temporaryPath, basePath+eventSuffix) })
}

// IsEmpty reports whether no event is pending. It returns false if the directory is unreadable.
func (s Spool) IsEmpty() bool {
	fileNames, err := s.listFiles(eventSuffix)
	return err == nil && len(fileNames) == 0
}

// ListPending returns the file names of the pending events, oldest first.
//
// A directory listing can miss a file that is created concurrently, yet include a later one. To preserve the order, it
// lists twice, and returns the second listing up to the last name of the first.
func (s Spool) ListPending() ([]string, error) {
	firstListing, err := s.listFiles(eventSuffix)
	if err != nil || len(firstListing) == 0 {
		return nil, err
	}
	lastName := firstListing[len(firstListing)-1]
	secondListing, err := s.listFiles(eventSuffix)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(secondListing, func(fileName string) bool { return fileName > lastName }), nil
}

// listFiles returns the sorted names that end in suffix. A missing directory is empty.
func (s Spool) listFiles(suffix string) ([]string, error) {
	files, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var fileNames []string
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			fileNames = append(fileNames, file.Name())
		}
	}
	return fileNames, nil
}

// Read decodes the event in fileName. A power failure can leave the file corrupt.
func (s Spool) Read(fileName string) (*Event, error) {
	path := s.joinPath(fileName)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path) // Opening a FIFO would block.
	}
	var data []byte
	err = disk.RetryWhileInUse(func() (err error) {
		data, err = os.ReadFile(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	event := new(Event)
	if err := codec.Decode(data, event); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", path, err)
	}
	return event, nil
}

// Remove deletes the event in fileName. The removal is durable after CleanUp.
func (s Spool) Remove(fileName string) error {
	return disk.RetryWhileInUse(func() error { return os.Remove(s.joinPath(fileName)) })
}

// CheckWritable returns the error with which Put would fail to create a file.
func (s Spool) CheckWritable() error {
	probe, err := os.CreateTemp(string(s), "*"+temporarySuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Put creates the directory.
	}
	if err != nil {
		return err
	}
	closeErr := probe.Close()
	removeErr := os.Remove(probe.Name())
	return errors.Join(closeErr, removeErr)
}

// QuarantineDirectory returns the directory of the events that could not be read or applied.
func (s Spool) QuarantineDirectory() string { return s.joinPath("quarantine") }

// Quarantine moves the event in fileName to QuarantineDirectory.
func (s Spool) Quarantine(fileName string) error {
	if err := os.MkdirAll(s.QuarantineDirectory(), 0o700); err != nil {
		return err
	}
	return os.Rename(s.joinPath(fileName), filepath.Join(s.QuarantineDirectory(), fileName))
}

// CountQuarantined returns the number of events in QuarantineDirectory, or zero if that is unreadable.
func (s Spool) CountQuarantined() int {
	fileNames, _ := Spool(s.QuarantineDirectory()).listFiles(eventSuffix)
	return len(fileNames)
}

// CleanUp removes expired temporary files, and syncs the directory so that all earlier removals are durable.
func (s Spool) CleanUp() error {
	temporaryNames, err := s.listFiles(temporarySuffix)
	if err != nil {
		return err
	}
	for _, fileName := range temporaryNames {
		info, err := os.Stat(s.joinPath(fileName))
		if err == nil && time.Since(info.ModTime()) > temporaryFileTTL {
			_ = s.Remove(fileName) // The next call retries.
		}
	}
	err = disk.SyncDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
