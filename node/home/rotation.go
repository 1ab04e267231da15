package home

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
	"creatura/ledger/identity"
)

// rotationsSuffix turns a TrustDirectory into the directory that has each cell's accepted Rotation.
const rotationsSuffix = "-owner"

// Rotation is a new owner key, with the trust records that are valid under it.
type Rotation struct {
	OwnerKey identity.PublicKey `cbor:"1,keyasint"`
	Records  []identity.Record  `cbor:"2,keyasint"`
}

// NewRotatedOwner generates an owner key for the fleet of response, without saving it.
func NewRotatedOwner(response *identity.JoinResponse) (*Owner, error) {
	secrets, keys, err := generateKeys()
	if err != nil {
		return nil, err
	}
	return &Owner{Secrets: secrets, Salt: response.Salt, FirstKey: response.Owner, Keys: keys}, nil
}

func getRotationPath(cell *Cell) (string, error) {
	directory, err := TrustDirectory(cell.JoinResponse.Owner.Fleet())
	return filepath.Join(directory+rotationsSuffix, cell.Keys.Cell().String()), err
}

// InstallRotation makes the home's cell trust the key of rotation from the next start of its node. owner is that key's
// private half, or nil. Any earlier owner key is archived.
func (h Home) InstallRotation(ctx context.Context, rotation Rotation, owner *Owner) error {
	unlock, err := h.lockKeys(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	cell, err := h.LoadCell()
	if err != nil {
		return err
	}
	if err := h.archiveOwner(cell, rotation.OwnerKey); err != nil {
		return fmt.Errorf("archiving the replaced owner key: %w", err)
	}
	if owner != nil {
		if err := h.writeKeyFile(ownerKeyFile, ownerLabel, owner); err != nil {
			return err
		}
	}
	// The copy outside the home comes first, because ReapplyRotation takes it for the newest.
	path, err := getRotationPath(cell)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := disk.WriteFile(path, codec.Encode(rotation), 0o600); err != nil {
		return err
	}
	cell.JoinResponse.RotatedOwner = rotation.OwnerKey
	cell.JoinResponse.Records = rotation.Records
	return h.writeKeyFile(cellKeyFile, cellLabel, cell)
}

// archiveOwner moves the owner's key file away, unless that has currentKey. A cell that was created from a backup keeps
// the old recovery key, for the files that were shared before it existed.
func (h Home) archiveOwner(cell *Cell, currentKey identity.PublicKey) error {
	previous, err := h.LoadOwner()
	if err != nil || previous == nil || previous.Keys.Public.Signing == currentKey {
		return err
	}
	if cell.IsRecovered {
		cell.Predecessors = append(slices.Clone(cell.Predecessors), previous.Secrets)
	}
	directory := filepath.Join(h.joinPath(previousDirectory), "owner-"+previous.GetOwnerKeys().Fingerprint().String())
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	if err := h.moveToDirectory(backupRecordFile, directory); err != nil {
		return err
	}
	return h.moveToDirectory(ownerKeyFile, directory)
}

// ReapplyRotation installs the rotation that the home's cell last accepted, if a restored backup has undone it.
func (h Home) ReapplyRotation(ctx context.Context) error {
	cell, err := h.LoadCell()
	if err != nil {
		return err
	}
	path, err := getRotationPath(cell)
	if err != nil {
		return nil //nolint:nilerr // Without a user's home directory, no rotation was saved.
	}
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil //nolint:nilerr // The same applies to a file that cannot be read.
	}
	var rotation Rotation
	if err := codec.Decode(encoded, &rotation); err != nil {
		return fmt.Errorf("reading %s: %w; delete that file", path, err)
	}
	if rotation.OwnerKey == cell.JoinResponse.RotatedOwner {
		return nil
	}
	return h.InstallRotation(ctx, rotation, nil)
}
