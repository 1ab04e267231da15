package ledger

import (
	"errors"
	"fmt"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
)

// ErrUnknownSender means that an ephemeral message needs an endorsement or a key that a sync may deliver.
var ErrUnknownSender = errors.New("the sender or its key is not known yet")

// SignEphemeral seals plaintext to the fleet and signs it. It appends to the log only if it needs a new key.
func (l *Ledger) SignEphemeral(plaintext []byte) (entry.EphemeralMessage, error) {
	var key *memory.Key
	err := l.View(func(snapshot *Snapshot) error {
		key = snapshot.getSealingKey(snapshot.FleetMemory())
		return l.CheckCanSign()
	})
	if err != nil {
		return nil, err
	}
	if key == nil {
		err := l.Update(func(tx *Tx) error {
			newKey, err := tx.ensureKey(tx.FleetMemory())
			key = newKey
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	header := entry.Header{Fleet: l.Trust().Fleet(), Cell: l.self, Key: key.ID}
	return entry.SignEphemeral(l.options.Self.Signer, header, &key.Secret, plaintext)
}

// OpenEphemeral verifies and decrypts a member's ephemeral message. If the message is well-formed and of this fleet, it
// returns the stated sender even with an error.
func (l *Ledger) OpenEphemeral(encoded []byte) (sender id.Cell, plaintext []byte, err error) {
	current := l.state.Load()
	message, err := entry.ParseEphemeral(encoded)
	if err != nil || message.Fleet() != current.trust.Fleet() {
		return id.Cell{}, nil, fmt.Errorf("%w: not an ephemeral message of this fleet", ErrRejected)
	}
	sender = message.Cell()
	member := current.trust.Member(sender)
	if member != nil && !member.IsActive() {
		return sender, nil, ErrRevokedEntry
	}
	if member != nil && member.Role == identity.RoleGuest {
		return sender, nil, fmt.Errorf("%w: guest %s may not send ephemeral messages", ErrRejected, sender.Short())
	}
	key := current.keys[message.Key()]
	if member == nil || key == nil {
		return sender, nil, ErrUnknownSender
	}
	plaintext, err = verifyAndDecrypt(message, member.Keys.Signing, key)
	if err != nil {
		return sender, nil, fmt.Errorf("%w: ephemeral message from cell %s: %w", ErrRejected, sender.Short(), err)
	}
	return sender, plaintext, nil
}

func verifyAndDecrypt(message entry.EphemeralMessage, senderKey identity.PublicKey, key *memory.Key) ([]byte, error) {
	if err := message.Verify(senderKey); err != nil {
		return nil, err
	}
	return message.Open(&key.Secret)
}
