// Package memory implements access control and key distribution. A memory is a set of cells that can read the same
// entries. Each member seals its entries with a key of its own and wraps that key for the others, so no two cells
// ever have to agree on a key.
package memory

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// Class determines how a memory's members are chosen.
type Class string

// The classes of memories.
const (
	ClassApp     Class = "app"     // a group that also has a team channel and a register
	ClassGroup   Class = "group"   // the readers and writers that its steward adds
	ClassPrivate Class = "private" // every cell of its creator's creatura
)

func (c Class) isValid() bool { return c == ClassApp || c == ClassGroup || c == ClassPrivate }

// CreateMemory creates a memory, whose id is the entry's hash.
//
// Like Share and Unshare it is sealed to the fleet, so that any cell can determine who is entitled to a key. All other
// entries of a memory are sealed to that memory.
type CreateMemory struct {
	Class Class `cbor:"1,keyasint" json:"class"`
}

// StewardAction has the fields that Share and Unshare have in common.
type StewardAction struct {
	Memory id.Hash `cbor:"1,keyasint" json:"memory"`
	// Term is the hash of the CreateMemory entry or succession record that made the author the steward.
	Term id.Hash `cbor:"2,keyasint" json:"-"`
	Cell id.Cell `cbor:"3,keyasint" json:"cell"`
}

// Share grants a cell access. The grant's id is the entry's hash.
type Share struct {
	StewardAction
	CanWrite bool `cbor:"4,keyasint,omitempty" json:"write"`
}

// Unshare ends a cell's grants. Of the entries written under them, only Pins and their ancestors remain valid.
type Unshare struct {
	StewardAction
	Grants []id.Hash `cbor:"4,keyasint" json:"grants"`
	Pins   []id.Ref  `cbor:"5,keyasint,omitempty" json:"pins"`
}

// GrantRef identifies the grant that authorizes an entry. Embedding it implements [Content].
type GrantRef struct {
	// Grant is zero in the fleet's memory and in private ones, which have no grants.
	Grant id.Hash `cbor:"1,keyasint,omitzero" json:"-"`
}

// Content is the content of an entry that can be written to any memory.
type Content interface {
	entry.Content
	grantRef() *GrantRef
}

func (r *GrantRef) grantRef() *GrantRef { return r }

// Title sets the name of the memory that it is sealed to.
type Title struct {
	GrantRef
	Name string `cbor:"2,keyasint" json:"name"`
}

func (*CreateMemory) Kind() entry.Kind { return entry.KindMemory }
func (*Share) Kind() entry.Kind        { return entry.KindShare }
func (*Unshare) Kind() entry.Kind      { return entry.KindUnshare }
func (*Title) Kind() entry.Kind        { return entry.KindTitle }

// Actor identifies the worker that wrote an entry. It is empty if the cell's user did.
type Actor struct {
	Tool    string `cbor:"13,keyasint,omitempty" json:"tool,omitempty"`
	Session string `cbor:"14,keyasint,omitempty" json:"session,omitempty"`
}
