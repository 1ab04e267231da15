package api

import (
	"cmp"
	"fmt"
	"time"

	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// Operations on memories and their notes. A ref is MEMORY/ADDRESS, where MEMORY is a name or an id.
const (
	CreateMemory  Method[CreateMemoryRequest, Memory] = "memory.create"
	ListMemories  Method[MemoriesRequest, []Memory]   = "memories"
	ShareMemory   Method[MembersRequest, Memory]      = "memory.share"
	UnshareMemory Method[MembersRequest, Memory]      = "memory.unshare"
	SetSteward    Method[StewardRequest, Memory]      = "memory.steward"

	PutNote          Method[NoteRequest, Note]   = "note.put"
	GetNote          Method[NoteRequest, Note]   = "note.get"
	ListNoteVersions Method[NoteRequest, []Note] = "note.history"
	ListNotes        Method[NoteRequest, []Note] = "notes"
	MoveNotes        Method[NoteRequest, []Note] = "notes.move"
	RemoveNotes      Method[NoteRequest, []Note] = "notes.remove"
)

// Actor identifies the caller within this cell: a worker, by its session id or handle, or the cell's person if the
// session is empty.
type Actor = memory.Actor

// CreateMemoryRequest creates a memory with this cell as its steward.
type CreateMemoryRequest struct {
	Name  string       `json:"name"`
	Class memory.Class `json:"class"`
}

// MemoriesRequest lists the memories that this cell can read or, with All, every one.
type MemoriesRequest struct {
	All bool `json:"all,omitempty"`
}

// Memory is a namespace of notes and channels that only its members can read.
type Memory struct {
	ID id.Hash `json:"id"`
	// Name is empty if this cell has never had the key that sealed it.
	Name       string       `json:"name"`
	Class      memory.Class `json:"class"`
	Steward    string       `json:"steward,omitempty"`
	Members    []Member     `json:"members"`
	IsReadable bool         `json:"readable"`
	IsWritable bool         `json:"writable"`
}

// Member is a cell that can read a memory.
type Member struct {
	Cell     id.Cell `json:"cell"`
	Name     string  `json:"name"`
	CanWrite bool    `json:"write"`
}

// MembersRequest admits cells to a memory, or removes them.
type MembersRequest struct {
	Memory   string   `json:"memory"`
	Cells    []string `json:"cells"`
	CanWrite bool     `json:"write,omitempty"`
}

// StewardRequest replaces a memory's steward. It requires the owner's key.
type StewardRequest struct {
	Memory string `json:"memory"`
	Cell   string `json:"cell"`
}

// NoteRequest names a note, or the notes at and under a ref.
type NoteRequest struct {
	Actor
	Ref string `json:"ref"`
	// Text is for a put, and To for a move.
	Text string `json:"text,omitempty"`
	To   string `json:"to,omitempty"`
}

// Author is the person or worker that wrote an entry.
type Author struct {
	// Name is MACHINE for a person, and HANDLE@MACHINE for a worker.
	Name    string  `json:"author"`
	Cell    id.Cell `json:"cell,omitzero"`
	Machine string  `json:"machine"`
	// Worker is the session's handle. It is empty for a person.
	Worker string `json:"worker,omitempty"`
	memory.Actor
	// IsGuest is set if the author is outside the reader's own fleet.
	IsGuest bool `json:"guest,omitempty"`
}

// Title returns the author's display name, which distinguishes a person from a worker and names the machine.
func (a Author) Title() string {
	switch {
	case a.IsGuest && a.Worker == "":
		return a.Machine + " (person outside the fleet)"
	case a.IsGuest: // A guest chooses its own tool name and handle.
		return a.Machine + " (agent outside the fleet)"
	case a.Worker == "":
		return a.Machine + " (person)"
	}
	return fmt.Sprintf("%s (%s on %s)", a.Worker, cmp.Or(a.Tool, "agent"), a.Machine)
}

// Note is one version of a note or, in a listing, a channel's root.
type Note struct {
	ID      id.Hash        `json:"id,omitzero"`
	Ref     string         `json:"ref"`
	Address memory.Address `json:"address"`
	Text    string         `json:"text"`
	Author
	Time      time.Time `json:"time,omitzero"`
	IsRemoved bool      `json:"removed,omitempty"`
	IsChannel bool      `json:"channel,omitempty"`
}
