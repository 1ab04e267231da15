// Package control defines the entries of the inbox and of remote answers, and folds them into views.
package control

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// MaxCiphertextBytes bounds an encrypted key. A real one has about 300 bytes.
const MaxCiphertextBytes = 2 << 10

// Key is the person's control key. The entry only distributes it: any member can write one, so a cell trusts only the
// key that is pinned in its home.
type Key struct {
	PublicKey identity.PublicKey `cbor:"1,keyasint" json:"-"`
	// Ciphertext is an age file of the private key, encrypted with a passphrase.
	Ciphertext []byte `cbor:"2,keyasint" json:"-"`
}

func (*Key) Kind() entry.Kind { return entry.KindControlKey }
func (k *Key) EraseText()     { k.Ciphertext = nil }

// Answer records that this cell accepted a signed answer to a prompt. It has nothing of the prompt's input.
type Answer struct {
	Claim id.Hash `cbor:"1,keyasint" json:"claim"`
	// From is the cell that sent the answer, and KeyFingerprint identifies the control key that signed it.
	From           id.Cell `cbor:"2,keyasint" json:"from"`
	KeyFingerprint string  `cbor:"3,keyasint" json:"key"`
	// ToolName is the tool call that asked.
	ToolName string `cbor:"4,keyasint" json:"tool"`
	Decision string `cbor:"5,keyasint" json:"decision"`
}

func (*Answer) Kind() entry.Kind { return entry.KindAnswer }

// Dismissal removes items from the inbox of every cell.
type Dismissal struct {
	ItemKeys id.Hashes `cbor:"1,keyasint" json:"items"`
}

func (*Dismissal) Kind() entry.Kind { return entry.KindDismissal }

// MaxDismissedCount bounds the items of one Dismissal.
const MaxDismissedCount = 100

// View reads and updates the views within one transaction.
type View struct{ txn *store.Txn }

// NewView returns the views of txn.
func NewView(txn *store.Txn) View { return View{txn: txn} }

// FoldKey adds key to the known ones.
func (v View) FoldKey(opened *entry.Opened, key *Key) {
	if len(key.Ciphertext) > 0 && len(key.Ciphertext) <= MaxCiphertextBytes {
		v.txn.Put(store.ControlKeys.Key(store.EncodeUint64(uint64(opened.Time)), opened.Hash[:]), key)
	}
}

// ListKeys returns the oldest maxCount keys.
func (v View) ListKeys(maxCount int) []Key {
	var keys []Key
	for _, key := range store.ScanValues[Key](v.txn, store.ControlKeys.Key()) {
		if len(keys) == maxCount {
			break
		}
		keys = append(keys, *key)
	}
	return keys
}

// FoldDismissal marks its items as dismissed.
func (v View) FoldDismissal(dismissal *Dismissal) {
	for _, key := range dismissal.ItemKeys[:min(len(dismissal.ItemKeys), MaxDismissedCount)] {
		v.txn.PutBytes(store.DismissedItems.Key(key[:]), nil)
	}
}

// IsDismissed reports whether any cell has dismissed the item with itemKey.
func (v View) IsDismissed(itemKey id.Hash) bool {
	return v.txn.Has(store.DismissedItems.Key(itemKey[:]))
}
