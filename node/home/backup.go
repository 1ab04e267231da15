package home

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// Backup is the owner's keys, and the data that a new cell needs to reconnect to the fleet.
type Backup struct {
	Owner Owner `cbor:"1,keyasint"`
	// Fleet has the trust records and the addresses of peers and hubs.
	Fleet identity.JoinResponse `cbor:"2,keyasint"`
}

// Encrypt returns the backup as an armored age file that passphrase decrypts.
func (b *Backup) Encrypt(passphrase string) ([]byte, error) {
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	armorWriter := armor.NewWriter(&output)
	encryptor, err := age.Encrypt(armorWriter, recipient)
	if err != nil {
		return nil, err
	}
	if _, err := encryptor.Write(encodeKeyFile(backupLabel, b)); err != nil {
		return nil, err
	}
	if err := encryptor.Close(); err != nil {
		return nil, err
	}
	if err := armorWriter.Close(); err != nil {
		return nil, err
	}
	return output.Bytes(), nil
}

// DecryptBackup is the inverse of Backup.Encrypt. It ignores all white space in text.
func DecryptBackup(text, passphrase string) (*Backup, error) {
	ciphertext, err := decodeAgeArmor(text)
	if err != nil {
		return nil, err
	}
	plaintext, err := decryptWithPassphrase(ciphertext, passphrase)
	if err != nil {
		return nil, err
	}
	backup := new(Backup)
	if err := decodeKeyFile(backupLabel, string(plaintext), backup); err != nil {
		return nil, err
	}
	backup.Owner.Keys, err = backup.Owner.Secrets.ParseKeys()
	if err != nil {
		return nil, err
	}
	return backup, nil
}

// decodeAgeArmor replaces armor.NewReader, which requires the original line breaks. Password managers and printed
// copies do not preserve them.
func decodeAgeArmor(text string) ([]byte, error) {
	_, body, _ := strings.Cut(codec.StripWhitespace(text), codec.StripWhitespace(armor.Header))
	body, _, hasFooter := strings.Cut(body, codec.StripWhitespace(armor.Footer))
	ciphertext, err := base64.StdEncoding.DecodeString(body)
	if !hasFooter || err != nil {
		return nil, fmt.Errorf("incomplete backup: expected base64 between %s and %s", armor.Header, armor.Footer)
	}
	return ciphertext, nil
}

func decryptWithPassphrase(ciphertext []byte, passphrase string) ([]byte, error) {
	scryptIdentity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	decryptor, err := age.Decrypt(bytes.NewReader(ciphertext), scryptIdentity)
	if _, isMismatch := errors.AsType[*age.NoIdentityMatchError](err); isMismatch {
		return nil, errors.New("the passphrase is wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("corrupt backup header: %w", err)
	}
	plaintext, err := io.ReadAll(decryptor)
	if err != nil {
		return nil, fmt.Errorf("corrupt backup payload: %w", err)
	}
	return plaintext, nil
}

// Restore writes the owner's keys from backup to the home. Unless the home has a cell of that fleet that can sign on
// this computer, it creates one called name, and returns the directory to which any previous cell was archived. The
// caller must hold Lock.
func (h Home) Restore(ctx context.Context, backup *Backup, name string) (archiveDirectory string, err error) {
	unlock, err := h.lockKeys(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	cell, err := h.findUsableCell(&backup.Owner)
	if err != nil {
		return "", err
	}
	if cell == nil {
		cell, err = h.generateRecoveredCell(backup, name)
		if err != nil {
			return "", err
		}
		archiveDirectory, err = h.archivePreviousCell(cell)
		if err != nil {
			return "", fmt.Errorf("archiving the previous cell: %w", err)
		}
	}
	if err := h.installOwner(&backup.Owner); err != nil {
		return archiveDirectory, err
	}
	return archiveDirectory, h.writeKeyFile(cellKeyFile, cellLabel, cell)
}

// findUsableCell returns the home's cell if it is in the fleet of owner and can sign on this computer, or nil.
func (h Home) findUsableCell(owner *Owner) (*Cell, error) {
	cell, err := h.readCell(cellKeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	trustedKeys, restoredKeys := cell.JoinResponse.GetOwnerKeys(), owner.GetOwnerKeys()
	if trustedKeys.First != restoredKeys.First {
		return nil, nil
	}
	if trustedKeys != restoredKeys {
		const message = "this home trusts another key of that fleet's owner; " +
			"a backup from before `creatura owner rotate` no longer works, and a later one needs `creatura owner accept` here first"
		return nil, api.Errorf(api.Conflict, message)
	}
	isOwnHardware, err := h.IsOnOwnHardware(cell)
	if err != nil || !isOwnHardware {
		return nil, err
	}
	return cell, nil
}

func (h Home) generateRecoveredCell(backup *Backup, name string) (*Cell, error) {
	cell, err := h.generateCell(name, nil)
	if err != nil {
		return nil, err
	}
	cell.IsRecovered = true
	if err := backup.Owner.endorseCell(cell, backup.Fleet); err != nil {
		return nil, err
	}
	return cell, nil
}

// installOwner writes the owner's key file. It fails rather than overwrite the key of another fleet.
func (h Home) installOwner(owner *Owner) error {
	existing, err := h.LoadOwner()
	if err != nil {
		return err
	}
	if existing != nil && existing.Keys.Public != owner.Keys.Public {
		return fmt.Errorf("%s is another fleet's owner key; move it away first", h.joinPath(ownerKeyFile))
	}
	return h.writeKeyFile(ownerKeyFile, ownerLabel, owner)
}

// RecordBackup records that a backup with the addresses hubAddrs was created now.
func (h Home) RecordBackup(hubAddrs []string) error {
	return disk.WriteFile(h.joinPath(backupRecordFile), []byte(strings.Join(hubAddrs, "\n")), 0o600)
}

// LoadLastBackup returns what RecordBackup last recorded. createdAt is zero if there is no record.
func (h Home) LoadLastBackup() (hubAddrs []string, createdAt time.Time) {
	path := h.joinPath(backupRecordFile)
	info, err := os.Stat(path)
	if err != nil {
		return nil, time.Time{}
	}
	content, _ := os.ReadFile(path) // An unreadable record lists no hubs.
	return strings.Fields(string(content)), info.ModTime()
}
