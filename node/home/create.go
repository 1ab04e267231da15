package home

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// ValidateName returns an api.Usage error unless name is a valid cell name.
func ValidateName(name string) error {
	isUnprintable := func(character rune) bool { return !unicode.IsPrint(character) }
	isPrintable := utf8.ValidString(name) && !strings.ContainsFunc(name, isUnprintable)
	if name == "" || len(name) > api.MaxNameBytes || !isPrintable {
		return api.Errorf(api.Usage,
			"%.80q cannot be a cell's name; use 1 to %d bytes of printable text", name, api.MaxNameBytes)
	}
	if strings.HasPrefix(strings.ToLower(name), api.GuestPrefix) {
		return api.Errorf(api.Usage, "%.80q cannot be a cell's name, because %q marks a guest", name, api.GuestPrefix)
	}
	return nil
}

// getDefaultName returns the first label of the host name, if that is a valid cell name.
func getDefaultName() string {
	hostname, _ := os.Hostname()
	firstLabel, _, _ := strings.Cut(hostname, ".")
	if err := ValidateName(firstLabel); err != nil {
		return "computer"
	}
	return firstLabel
}

// generateCell returns a cell with new keys, without saving it. An empty name selects the default, and a nil creatura a
// random one.
func (h Home) generateCell(name string, creatura *id.Creatura) (*Cell, error) {
	name = strings.TrimSpace(name)
	if name == "" {
		name = getDefaultName()
	}
	if err := ValidateName(name); err != nil {
		return nil, err
	}
	if creatura == nil {
		creatura = new(id.Creatura)
		rand.Read(creatura[:])
	}
	hardwareID, isRandom, err := h.readHardwareID()
	if err != nil {
		return nil, err
	}
	secrets, keys, err := generateKeys()
	if err != nil {
		return nil, err
	}
	return &Cell{
		Secrets: secrets,
		Request: identity.JoinRequest{
			Keys:     keys.Public,
			Hardware: hardwareID,
			Creatura: *creatura,
			Name:     name,
		},
		HasRandomHardwareID: isRandom,
		Keys:                keys,
	}, nil
}

// Init creates a new fleet, with its owner's key and its first cell in this home. It does nothing if the home already
// has a cell.
func (h Home) Init(ctx context.Context, name string) (isCreated bool, err error) {
	unlock, err := h.lockKeys(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	if h.HasCell() {
		return false, nil
	}
	cell, err := h.generateCell(name, nil)
	if err != nil {
		return false, err
	}
	owner, err := h.loadOrCreateOwner()
	if err != nil {
		return false, err
	}
	charter, err := owner.SignRecord(&identity.Charter{RecoveryKey: owner.Keys.Public.Encryption})
	if err != nil {
		return false, err
	}
	if err := owner.endorseCell(cell, identity.JoinResponse{Records: []identity.Record{charter}}); err != nil {
		return false, err
	}
	if err := h.writeKeyFile(cellKeyFile, cellLabel, cell); err != nil {
		return false, err
	}
	return true, nil
}

// loadOrCreateOwner reuses the key that an interrupted Init left.
func (h Home) loadOrCreateOwner() (*Owner, error) {
	owner, err := h.LoadOwner()
	if err != nil || owner != nil {
		return owner, err
	}
	secrets, keys, err := generateKeys()
	if err != nil {
		return nil, err
	}
	owner = &Owner{Secrets: secrets, Keys: keys}
	rand.Read(owner.Salt[:])
	if err := h.writeKeyFile(ownerKeyFile, ownerLabel, owner); err != nil {
		return nil, err
	}
	return owner, nil
}

// endorseCell sets the JoinResponse of cell to response, completed with the owner's identity and a new endorsement.
func (o *Owner) endorseCell(cell *Cell, response identity.JoinResponse) error {
	endorsement, err := o.SignRecord(cell.Request.NewEndorsement(o.Salt))
	if err != nil {
		return err
	}
	response.Owner, response.RotatedOwner = o.GetOwnerKeys().First, o.GetOwnerKeys().Rotated
	response.Salt = o.Salt
	response.Records = append(response.Records, endorsement)
	cell.JoinResponse = response
	return nil
}
