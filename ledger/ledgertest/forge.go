package ledgertest

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// RawContent is already encoded content of any kind.
type RawContent struct {
	EntryKind entry.Kind
	CBOR      []byte
}

func (r RawContent) Kind() entry.Kind             { return r.EntryKind }
func (r RawContent) MarshalCBOR() ([]byte, error) { return r.CBOR, nil }

// ForgeEntry signs an entry with arbitrary predecessors and body, as a modified client could. It does not store it.
func (c *Cell) ForgeEntry(prev []id.Ref, keyID id.Key, body []byte) entry.Entry {
	header := entry.Header{Fleet: c.Trust().Fleet(), Cell: c.Self(), Prev: prev, Key: keyID}
	forged, err := entry.Sign(c.Keys.Signer, header, body)
	RequireNoError(c.fleet.t, err)
	return forged
}

// ForkAtInvalidSignature returns two batches. The first is an entry with an invalid signature and a valid child of it.
// The second is another valid child of that entry.
func (c *Cell) ForkAtInvalidSignature() (first, second []byte) {
	parent := c.ForgeEntry(c.ListTips(), id.Key{}, []byte("x"))
	parent[len(parent)-10] ^= 1 // This byte is in the signature.
	prev := []id.Ref{parent.Ref()}
	firstChild := c.ForgeEntry(prev, id.Key{}, []byte("y"))
	secondChild := c.ForgeEntry(prev, id.Key{}, []byte("z"))
	return slices.Concat(parent, firstChild), secondChild
}

// ForgeContent stores content in memoryID without checking c's role or grants, as a modified client could. It seals it
// with a new key that it wraps for every reader, and returns the entry's hash.
func (c *Cell) ForgeContent(memoryID id.Hash, content entry.Content) id.Hash {
	access := c.GetAccess(memoryID)
	key := access.NewKey(c.Self())
	wraps, err := memory.WrapKeys(c.Trust(), []*memory.Key{key}, access.ListRecipients())
	RequireNoError(c.fleet.t, err)
	storeBody := func(keyID id.Key, body []byte) id.Hash {
		forged := c.ForgeEntry(c.ListTips(), keyID, body)
		_, err := c.Merge(forged)
		RequireNoError(c.fleet.t, err)
		return forged.Hash()
	}
	for _, wrap := range wraps {
		storeBody(id.Key{}, wrap)
	}
	c.Clock += clockStep
	return storeBody(key.ID, entry.NewBody(content, c.Clock).Seal(&key.Secret))
}
