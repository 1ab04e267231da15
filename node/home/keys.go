package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"creatura/ledger/codec"
	"creatura/ledger/disk"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// A key file is a PEM block with one of these labels. It contains keyFileVersion, followed by CBOR.
const (
	keyFileVersion = 1
	cellLabel      = "CELL PRIVATE KEY"
	ownerLabel     = "OWNER PRIVATE KEY"
	backupLabel    = "OWNER BACKUP PRIVATE KEY"
)

// ErrNotOwner is returned by an operation that needs the owner's key, in a home without it.
var ErrNotOwner = api.WithHint(
	api.Errorf(api.Failed, "only the owner can do that, and this cell does not have the owner's key"),
	api.HintUseOwnerKey,
)

// Cell is the content of a cell's key file.
type Cell struct {
	Secrets identity.Secrets     `cbor:"1,keyasint"`
	Request identity.JoinRequest `cbor:"2,keyasint"`
	// JoinResponse is kept so that the cell can rejoin its fleet with an empty store.
	JoinResponse identity.JoinResponse `cbor:"3,keyasint,omitzero"`
	// HasRandomHardwareID is set if the computer has no hardware identifier, and the home's random one replaces it.
	HasRandomHardwareID bool `cbor:"4,keyasint,omitempty"`
	// IsRecovered is set if the cell was created from the owner's backup. It then also decrypts with the recovery key.
	IsRecovered bool `cbor:"5,keyasint,omitempty"`
	// Predecessors are the secrets of the earlier cells of this home, with which the cell decrypts their files.
	Predecessors []identity.Secrets `cbor:"6,keyasint,omitempty"`

	// Keys is derived from Secrets.
	Keys *identity.Keys `cbor:"-"`
}

// GetInitialName returns the name under which the cell joined. The ledger has any later one.
func (c *Cell) GetInitialName() string { return cmp.Or(c.JoinResponse.Name, c.Request.Name) }

// Owner is the content of the owner's key file, which is the root of a fleet's trust.
type Owner struct {
	Secrets identity.Secrets `cbor:"1,keyasint"`
	Salt    identity.Salt    `cbor:"2,keyasint"`
	// FirstKey is the fleet's first owner key, if this one has replaced it.
	FirstKey identity.PublicKey `cbor:"3,keyasint,omitzero"`

	// Keys is derived from Secrets.
	Keys *identity.Keys `cbor:"-"`
}

// GetOwnerKeys returns the public keys of a cell that trusts this owner.
func (o *Owner) GetOwnerKeys() identity.OwnerKeys {
	if o.FirstKey == (identity.PublicKey{}) {
		return identity.OwnerKeys{First: o.Keys.Public.Signing}
	}
	return identity.OwnerKeys{First: o.FirstKey, Rotated: o.Keys.Public.Signing}
}

// SignRecord signs statement as the owner.
func (o *Owner) SignRecord(statement identity.Statement) (identity.Record, error) {
	return identity.SignRecord(o.GetOwnerKeys().Fleet(), o.Keys, statement)
}

// LoadCell reads the cell's key file. It returns an api.NoCell error if there is none.
func (h Home) LoadCell() (*Cell, error) {
	if err := h.RequireCell(); err != nil {
		return nil, err
	}
	return h.readCell(cellKeyFile)
}

func (h Home) readCell(fileName string) (*Cell, error) {
	cell := new(Cell)
	if err := h.readKeyFile(fileName, cellLabel, cell); err != nil {
		return nil, err
	}
	keys, err := cell.Secrets.ParseKeys()
	if err != nil {
		return nil, err
	}
	cell.Keys = keys
	return cell, nil
}

// LoadOwner reads the owner's key file. It returns nil and no error if there is none.
func (h Home) LoadOwner() (*Owner, error) {
	owner := new(Owner)
	err := h.readKeyFile(ownerKeyFile, ownerLabel, owner)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	owner.Keys, err = owner.Secrets.ParseKeys()
	if err != nil {
		return nil, err
	}
	return owner, nil
}

// DescribeCell returns the part of the cell's description that is available without a node, with its initial name.
func (h Home) DescribeCell() (api.Cell, error) {
	cell, err := h.LoadCell()
	if err != nil {
		return api.Cell{}, err
	}
	member, err := cell.JoinResponse.FindMember(cell.Keys.Cell())
	if err != nil {
		return api.Cell{}, err
	}
	isOwnHardware, err := h.IsOnOwnHardware(cell)
	return api.Cell{
		Role:              member.Role,
		Creatura:          member.Creatura,
		Cell:              cell.Keys.Cell(),
		Vessel:            member.Vessel,
		Name:              cell.GetInitialName(),
		Owner:             cell.JoinResponse.Owner.Fleet(),
		IsSelf:            true,
		HasOwnerKey:       fileExists(h.joinPath(ownerKeyFile)),
		HasRandomVesselID: cell.HasRandomHardwareID,
		IsOnOtherHardware: !isOwnHardware,
	}, err
}

func generateKeys() (identity.Secrets, *identity.Keys, error) {
	secrets, err := identity.NewSecrets()
	if err != nil {
		return identity.Secrets{}, nil, err
	}
	keys, err := secrets.ParseKeys()
	return secrets, keys, err
}

func (h Home) readKeyFile(fileName, label string, target any) error {
	path := h.joinPath(fileName)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decodeKeyFile(label, string(content), target); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

func (h Home) writeKeyFile(fileName, label string, value any) error {
	return disk.WriteFile(h.joinPath(fileName), encodeKeyFile(label, value), 0o600)
}

func decodeKeyFile(label, text string, target any) error {
	data, err := codec.Dearmor(label, text)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return errors.New("the key block is empty")
	}
	if data[0] != keyFileVersion {
		return fmt.Errorf("key format %d needs a newer creatura", data[0])
	}
	return codec.Decode(data[1:], target)
}

func encodeKeyFile(label string, value any) []byte {
	data := append([]byte{keyFileVersion}, codec.Encode(value)...)
	return []byte(codec.Armor(label, data))
}
