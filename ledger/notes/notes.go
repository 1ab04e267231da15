// Package notes stores versioned text at addresses in a memory.
package notes

import (
	"iter"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// Note writes or removes the text at an address.
type Note struct {
	memory.GrantRef
	Address memory.Address `cbor:"2,keyasint" json:"address"`
	Order   memory.HLC     `cbor:"4,keyasint" json:"-"`
	Text    string         `cbor:"5,keyasint,omitempty" json:"text"`
	Removed bool           `cbor:"6,keyasint,omitempty" json:"removed,omitempty"`
	memory.Actor
}

func (*Note) Kind() entry.Kind { return entry.KindNote }

// EraseText implements entry.Redactable.
func (n *Note) EraseText() { entry.RedactText(&n.Text) }

// StoredNote is one version of a note. The greatest Version at an address is the current one.
type StoredNote struct {
	_       struct{} `cbor:",toarray"`
	Version memory.Version
	Note    Note
}

// View reads and folds notes within one transaction.
type View struct{ txn *store.Txn }

// NewView returns the view of the notes in txn.
func NewView(txn *store.Txn) View { return View{txn: txn} }

func makeLatestKey(memoryID id.Hash, address memory.Address) []byte {
	return store.Notes.Key(memoryID[:], []byte(address))
}

// makeVersionsPrefix terminates address, so that the prefix does not match a longer one.
func makeVersionsPrefix(memoryID id.Hash, address memory.Address) []byte {
	return store.NoteVersions.Key(memoryID[:], []byte(address), []byte{0})
}

// Fold adds an authorized entry to the view. It ignores a note with an invalid address.
func (v View) Fold(opened *entry.Opened, note *Note) {
	if note.Address.Validate() != nil {
		return
	}
	stored := StoredNote{Version: memory.NewVersion(opened, note.Order), Note: *note}
	versionKey := append(makeVersionsPrefix(opened.Memory, note.Address), opened.Hash[:]...)
	v.txn.Put(versionKey, stored)
	latest := v.GetLatest(opened.Memory, note.Address)
	if stored.Version.Compare(latest.Version) > 0 {
		v.txn.Put(makeLatestKey(opened.Memory, note.Address), stored)
	}
}

// GetLatest returns the current version at address. If nothing was ever written there, it returns a removal.
func (v View) GetLatest(memoryID id.Hash, address memory.Address) StoredNote {
	var latest StoredNote
	if !v.txn.Get(makeLatestKey(memoryID, address), &latest) {
		latest.Note.Removed = true
	}
	return latest
}

// ScanUnder yields the notes at root and its descendants, sorted by address. It omits removed notes.
func (v View) ScanUnder(memoryID id.Hash, root memory.Address) iter.Seq[*StoredNote] {
	return func(yield func(*StoredNote) bool) {
		for _, stored := range store.ScanValues[StoredNote](v.txn, makeLatestKey(memoryID, root)) {
			if stored.Note.Removed || !root.Contains(stored.Note.Address) {
				continue
			}
			if !yield(stored) {
				return
			}
		}
	}
}

// ListVersions returns every version at address, oldest first.
func (v View) ListVersions(memoryID id.Hash, address memory.Address) []*StoredNote {
	var versions []*StoredNote
	for _, stored := range store.ScanValues[StoredNote](v.txn, makeVersionsPrefix(memoryID, address)) {
		versions = append(versions, stored)
	}
	slices.SortFunc(versions, func(a, b *StoredNote) int { return a.Version.Compare(b.Version) })
	return versions
}
