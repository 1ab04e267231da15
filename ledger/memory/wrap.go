package memory

import (
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	wrapLabel   = "keys"
	secretBytes = len(entry.Secret{})
)

// These limits keep a wrap within the maximum size of an entry's body.
const (
	maxKeysPerWrap   = 16
	maxBoxesPerWrap  = 128
	maxHashesPerWrap = 2048 // of revocations and grants, in the metadata of all keys
)

// Wrap is the body of a key wrap entry: keys that are encrypted for some recipients, or requests for keys.
type Wrap struct {
	Keys     []KeyMetadata `cbor:"1,keyasint,omitempty"`
	Boxes    []Box         `cbor:"2,keyasint,omitempty"`
	Requests []KeyRequest  `cbor:"3,keyasint,omitempty"`
}

// Box is the concatenated secrets of a wrap's keys, encrypted for one recipient.
type Box struct {
	_         struct{} `cbor:",toarray"`
	Recipient id.Cell
	Secrets   []byte
}

// KeyRequest asks the other members to wrap a key for the entry's author.
type KeyRequest struct {
	_   struct{} `cbor:",toarray"`
	Key id.Key
	// UnusableCount counts the wraps of the key that were addressed to the author so far. The request is outstanding
	// until there is one more, so an invalid wrap cannot deny the author the key.
	UnusableCount int
}

// WrapKeys returns the bodies of the entries that send every key to every recipient. The caller must have checked
// each pair with [Access.CanWrap].
func WrapKeys(trust *identity.Trust, keys []*Key, recipients []id.Cell) ([][]byte, error) {
	var bodies [][]byte
	for keyChunk := range slices.Chunk(keys, computeKeysPerWrap(keys)) {
		var metadata []KeyMetadata
		var secrets []byte
		for _, key := range keyChunk {
			metadata = append(metadata, key.KeyMetadata)
			secrets = append(secrets, key.Secret[:]...)
		}
		for recipientChunk := range slices.Chunk(recipients, maxBoxesPerWrap) {
			boxes, err := encryptBoxes(trust, secrets, recipientChunk)
			if err != nil {
				return nil, err
			}
			bodies = append(bodies, codec.Encode(Wrap{Keys: metadata, Boxes: boxes}))
		}
	}
	return bodies, nil
}

// computeKeysPerWrap returns how many of keys fit into one wrap if all are as large as the largest, and at least one.
func computeKeysPerWrap(keys []*Key) int {
	keyCount := maxKeysPerWrap
	for _, key := range keys {
		hashCount := 1 + len(key.RevocationHeads) + len(key.EndedGrants)
		keyCount = min(keyCount, maxHashesPerWrap/hashCount)
	}
	return max(1, keyCount)
}

func encryptBoxes(trust *identity.Trust, secrets []byte, recipients []id.Cell) ([]Box, error) {
	boxes := make([]Box, 0, len(recipients))
	for _, recipient := range recipients {
		ciphertext, err := GetRecipientKey(trust, recipient).Encrypt(wrapLabel, secrets)
		if err != nil {
			return nil, err
		}
		boxes = append(boxes, Box{Recipient: recipient, Secrets: ciphertext})
	}
	return boxes, nil
}

// ParseWrap decodes the body of a key wrap entry. It returns an empty wrap if body is malformed or exceeds a limit.
func ParseWrap(body []byte) *Wrap {
	wrap := new(Wrap)
	if err := codec.Decode(body, wrap); err != nil {
		return new(Wrap)
	}
	if max(len(wrap.Keys), len(wrap.Requests)) > maxKeysPerWrap || len(wrap.Boxes) > maxBoxesPerWrap {
		return new(Wrap)
	}
	return wrap
}

// Unwrap decrypts the box of recipient with recipientKeys. It omits any key whose id does not match its content.
func (w *Wrap) Unwrap(fleet id.Fleet, recipient id.Cell, recipientKeys *identity.Keys) []*Key {
	boxIndex := slices.IndexFunc(w.Boxes, func(box Box) bool { return box.Recipient == recipient })
	if boxIndex < 0 {
		return nil
	}
	secrets, err := recipientKeys.Decrypt(wrapLabel, w.Boxes[boxIndex].Secrets)
	if err != nil || len(secrets) != secretBytes*len(w.Keys) {
		return nil
	}
	var keys []*Key
	for i, metadata := range w.Keys {
		key := &Key{KeyMetadata: metadata, Secret: entry.Secret(secrets[i*secretBytes:])}
		if key.computeID(fleet) == key.ID {
			keys = append(keys, key)
		}
	}
	return keys
}
