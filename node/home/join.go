package home

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// ErrNoRequest means that the home has no pending join request.
var ErrNoRequest = errors.New("this home has no open request to join; make one with `creatura cell request`")

// CreateJoinRequest saves and returns a pending cell, which replaces the home's cell only in InstallCell. It returns
// the existing pending cell if that matches name and creatura, so that a response in transit stays valid. If creatura
// is nil and the home was moved from another computer, the request is for the creatura of the home's cell.
func (h Home) CreateJoinRequest(ctx context.Context, name string, creatura *id.Creatura) (*Cell, error) {
	unlock, err := h.lockKeys(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if creatura == nil {
		creatura = h.findMovedCreatura()
	}
	if pending := h.findMatchingRequest(name, creatura); pending != nil {
		return pending, nil
	}
	cell, err := h.generateCell(name, creatura)
	if err != nil {
		return nil, err
	}
	if err := h.writeKeyFile(requestKeyFile, cellLabel, cell); err != nil {
		return nil, err
	}
	return cell, nil
}

// findMovedCreatura returns the creatura of the home's cell if its keys were generated on another computer, or nil.
func (h Home) findMovedCreatura() *id.Creatura {
	cell, err := h.readCell(cellKeyFile)
	if err != nil {
		return nil
	}
	isOwnHardware, err := h.IsOnOwnHardware(cell)
	if err != nil || isOwnHardware {
		return nil
	}
	return &cell.Request.Creatura
}

// findMatchingRequest returns the pending cell if it is usable on this computer, or nil. An empty name and a nil
// creatura match any request.
func (h Home) findMatchingRequest(name string, creatura *id.Creatura) *Cell {
	pending, err := h.readCell(requestKeyFile)
	if err != nil {
		return nil
	}
	isOwnHardware, err := h.IsOnOwnHardware(pending)
	if err != nil || !isOwnHardware {
		return nil
	}
	if name != "" && name != pending.Request.Name {
		return nil
	}
	if creatura != nil && *creatura != pending.Request.Creatura {
		return nil
	}
	return pending
}

// OpenJoinResponse decrypts sealedResponse, and verifies that it matches the home's pending request and this computer.
// It returns the cell to pass to InstallCell.
func (h Home) OpenJoinResponse(sealedResponse []byte) (*Cell, error) {
	cell, err := h.readCell(requestKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoRequest
	}
	if err != nil {
		return nil, err
	}
	response, err := identity.OpenJoinResponse(sealedResponse, cell.Keys, &cell.Request)
	if err != nil {
		return nil, err
	}
	isOwnHardware, err := h.IsOnOwnHardware(cell)
	if err != nil {
		return nil, err
	}
	if !isOwnHardware {
		return nil, identity.ErrOtherVessel
	}
	cell.JoinResponse = *response
	return cell, nil
}

// InstallCell makes cell the home's cell, and returns the directory to which the previous cell was archived, or "".
// The caller must hold Lock.
func (h Home) InstallCell(ctx context.Context, cell *Cell) (archiveDirectory string, err error) {
	unlock, err := h.lockKeys(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	archiveDirectory, err = h.archivePreviousCell(cell)
	if err != nil {
		return "", fmt.Errorf("archiving the previous cell: %w", err)
	}
	if err := h.writeKeyFile(cellKeyFile, cellLabel, cell); err != nil {
		return archiveDirectory, err
	}
	return archiveDirectory, os.RemoveAll(h.joinPath(requestKeyFile))
}

// archivePreviousCell moves the home's cell, unless it is successor, to a new directory that it returns. It deletes
// nothing. A member that another member of its fleet succeeds leaves its data in place, and its secrets are added to
// successor.Predecessors. Any other cell is archived with all its data.
//
// The cell's key file moves last, so an interrupted call can be repeated.
func (h Home) archivePreviousCell(successor *Cell) (string, error) {
	previous, err := h.readCell(cellKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if previous.Keys.Cell() == successor.Keys.Cell() {
		return "", nil
	}
	directory := filepath.Join(h.joinPath(previousDirectory), previous.Keys.Cell().String())
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", err
	}
	if err := h.copySettings(directory); err != nil {
		return "", err
	}
	var names []string
	if previous.JoinResponse.Owner == successor.JoinResponse.Owner && previous.isMember() && successor.isMember() {
		successor.Predecessors = append(slices.Clone(previous.Predecessors), previous.Secrets)
	} else {
		names = []string{
			storeDirectory, filesDirectory, linksDirectory, webConfigFile, backupRecordFile, ownerKeyFile, controlFile,
		}
	}
	for _, name := range append(names, spoolDirectory, cellKeyFile) {
		if err := h.moveToDirectory(name, directory); err != nil {
			return "", err
		}
	}
	if err := disk.SyncDir(directory); err != nil {
		return "", err
	}
	return directory, nil
}

// isMember relies on the salt, which a reporter and a guest do not get.
func (c *Cell) isMember() bool { return c.JoinResponse.Salt != identity.Salt{} }

// copySettings copies the files that both the archived cell and its successor need. It skips any that is unreadable.
func (h Home) copySettings(directory string) error {
	for _, name := range []string{configFile, pricesFile, randomIDFile} {
		data, err := os.ReadFile(h.joinPath(name))
		if err != nil {
			continue
		}
		if err := disk.WriteFile(filepath.Join(directory, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// moveToDirectory moves the home's file or directory name, if it exists, without overwriting anything.
func (h Home) moveToDirectory(name, directory string) error {
	target := filepath.Join(directory, name)
	if fileExists(target) {
		target += "." + rand.Text() // The cell ran again after an interrupted archival.
	}
	err := os.Rename(h.joinPath(name), target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
