package entry

import (
	"crypto"
	"fmt"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	ephemeralLabel      = "notice"
	ephemeralKeyOffset  = cellOffset + len(id.Cell{})
	ephemeralBodyOffset = ephemeralKeyOffset + len(id.Key{})
)

// EphemeralMessage is signed and sealed like an entry, but belongs to no log. It carries transient state, such as
// presence.
type EphemeralMessage []byte

// SignEphemeral seals plaintext with secret and signs it. It ignores header.Prev.
func SignEphemeral(signer crypto.Signer, header Header, secret *Secret, plaintext []byte) (EphemeralMessage, error) {
	sealed := secret.Seal(ephemeralLabel, plaintext)
	unsigned := slices.Concat([]byte{Version}, header.Fleet[:], header.Cell[:], header.Key[:], sealed)
	return identity.AppendSignature(signer, ephemeralLabel, unsigned)
}

// ParseEphemeral validates the length and the version of data.
func ParseEphemeral(data []byte) (EphemeralMessage, error) {
	if len(data) < ephemeralBodyOffset+identity.SignatureBytes || len(data) > MaxBatchBytes || data[0] != Version {
		return nil, fmt.Errorf("%w: ephemeral message of %d bytes has a bad length or version", ErrMalformed, len(data))
	}
	return data, nil
}

// Fleet returns the fleet that the message belongs to.
func (m EphemeralMessage) Fleet() id.Fleet { return id.Fleet(m[fleetOffset:]) }

// Cell returns the message's sender.
func (m EphemeralMessage) Cell() id.Cell { return id.Cell(m[cellOffset:]) }

// Key returns the id of the key that sealed the message.
func (m EphemeralMessage) Key() id.Key { return id.Key(m[ephemeralKeyOffset:]) }

// Verify checks the signature against senderKey.
func (m EphemeralMessage) Verify(senderKey identity.PublicKey) error {
	return senderKey.Verify(ephemeralLabel, m)
}

// Open decrypts the message with secret.
func (m EphemeralMessage) Open(secret *Secret) ([]byte, error) {
	return secret.Open(ephemeralLabel, m[ephemeralBodyOffset:len(m)-identity.SignatureBytes])
}
