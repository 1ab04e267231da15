package memory

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// KeyMetadata is the public part of a sealing key.
type KeyMetadata struct {
	ID     id.Key  `cbor:"1,keyasint"`
	Memory id.Hash `cbor:"2,keyasint"`
	Writer id.Cell `cbor:"3,keyasint"`
	// RevocationHeads lists the heads of the revocations that Writer had stored when it generated the key.
	RevocationHeads []id.Hash `cbor:"4,keyasint,omitempty"`
	// EndedGrants lists the memory's grants that Writer then knew to have ended.
	EndedGrants []id.Hash `cbor:"6,keyasint,omitempty"`
}

// Key is the key with which one cell seals its entries in one memory, until the next revocation or removal.
type Key struct {
	KeyMetadata
	Secret entry.Secret `cbor:"5,keyasint"`
}

// NewKey generates a key with which writer seals its entries in the memory.
func (a *Access) NewKey(writer id.Cell) *Key {
	key := &Key{
		Memory:          a.ID,
		Writer:          writer,
		RevocationHeads: a.trust.RevocationHeads(),
		EndedGrants:     a.listEndedGrants(),
		Secret:          entry.NewSecret(),
	}
	key.ID = key.computeID(a.trust.Fleet())
	return key
}

// computeID hashes the secret with all metadata, so that a cell that forwards the key can neither attribute it to
// another writer nor omit a revocation or removal that preceded it.
func (k *Key) computeID(fleet id.Fleet) id.Key {
	parts := [][]byte{
		k.Secret[:],
		fleet[:],
		k.Memory[:],
		k.Writer[:],
		store.EncodeUint64(uint64(len(k.RevocationHeads))),
	}
	for _, hash := range slices.Concat(k.RevocationHeads, k.EndedGrants) {
		parts = append(parts, hash[:])
	}
	digest := id.Sum("key", parts...)
	return id.Key(digest[:])
}

// IsKeyCurrent reports whether key was generated after every known revocation and removal.
func (a *Access) IsKeyCurrent(key *Key) bool {
	followsRevocations := slices.Equal(key.RevocationHeads, a.trust.RevocationHeads())
	return followsRevocations && slices.Equal(key.EndedGrants, a.listEndedGrants())
}

// CanWrap reports whether this cell may send a key of the memory to recipient.
//
// A cell that lacks a revocation that preceded the key cannot know whom to exclude, and so may not send it at all.
// Removals need not be stored, because the key itself lists the grants that had ended.
func (a *Access) CanWrap(key *KeyMetadata, recipient id.Cell) bool {
	hasRevocations := a.trust.HasRevocations(key.RevocationHeads)
	if !hasRevocations || GetRecipientKey(a.trust, recipient) == nil {
		return false
	}
	if recipient == GetRecoveryRecipient(a.trust.OwnerKeys()) {
		return a.isShared()
	}
	return a.IsEntitled(key, recipient)
}

// IsEntitled reports whether cell's membership entitles it to a key of the memory. A grant that the key lists as
// ended does not, even if its removal is unknown here or was invalidated by a revocation.
func (a *Access) IsEntitled(key *KeyMetadata, cell id.Cell) bool {
	if a.isImplicitMember(cell) {
		return true
	}
	isValidForKey := func(grantID id.Hash) bool { return !slices.Contains(key.EndedGrants, grantID) }
	return slices.ContainsFunc(a.ListGrants(cell, false), isValidForKey)
}

// GetRecoveryRecipient returns the id that denotes the owner's current recovery key among the recipients of a wrap. It
// is zero for the first key.
func GetRecoveryRecipient(ownerKeys identity.OwnerKeys) id.Cell {
	if ownerKeys.IsRotated() {
		return ownerKeys.Rotated.Cell()
	}
	return id.Cell{}
}

// GetRecipientKey returns the encryption key of recipient, or nil if recipient is unknown or not active.
func GetRecipientKey(trust *identity.Trust, recipient id.Cell) *identity.PublicKey {
	if recipient == GetRecoveryRecipient(trust.OwnerKeys()) {
		return trust.RecoveryKey()
	}
	if !trust.IsActive(recipient) {
		return nil
	}
	return &trust.Member(recipient).Keys.Encryption
}
