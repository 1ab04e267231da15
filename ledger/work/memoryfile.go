package work

import (
	"iter"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// MemoryFile is an Artifact that is sealed to one memory, because a guest can neither write nor read the fleet's.
type MemoryFile struct {
	memory.GrantRef
	Artifact Artifact `cbor:"2,keyasint" json:"artifact"`
	// Original, if set, is the entry that shared the file. This entry then repeats it, with wraps for some guests.
	Original *FileOrigin `cbor:"3,keyasint,omitempty" json:"original,omitempty"`
}

// FileOrigin identifies the entry that shared a file.
type FileOrigin struct {
	_    struct{}   `cbor:",toarray"`
	Cell id.Cell    `json:"cell"`
	Time entry.Time `cbor:"time" json:"-"`
	Hash id.Hash    `json:"id"`
}

func (*MemoryFile) Kind() entry.Kind { return entry.KindMemoryFile }

// Attachment is a file that a message in a memory refers to.
type Attachment struct {
	// Posters are the cells that wrote such a message.
	Posters []id.Cell `cbor:"1,keyasint,omitempty"`
	// InformedCells are those for which an entry of the memory has the file's record and key.
	InformedCells []id.Cell `cbor:"2,keyasint,omitempty"`
}

func (v *View) editAttachment(memoryID, fileID id.Hash) *Attachment {
	return store.Edit[Attachment](v.txn, store.Attachments.Key(memoryID[:], fileID[:]))
}

func insertCell(sortedCells []id.Cell, cell id.Cell) []id.Cell {
	if index, found := slices.BinarySearchFunc(sortedCells, cell, id.Cell.Compare); !found {
		return slices.Insert(sortedCells, index, cell)
	}
	return sortedCells
}

// FoldAttachment records that the message opened refers to the file fileID.
func (v *View) FoldAttachment(opened *entry.Opened, fileID id.Hash) {
	attachment := v.editAttachment(opened.Memory, fileID)
	attachment.Posters = insertCell(attachment.Posters, opened.Cell)
}

// FoldMemoryFile records a guest's file, or further recipients of any file. isGuest is set if this cell is a guest,
// which may have no other record of it.
func (v *View) FoldMemoryFile(opened *entry.Opened, file *MemoryFile, isGuest bool) {
	artifact := file.Artifact
	artifact.Claim, artifact.Extends = nil, nil
	record := newAuthored(opened, &artifact)
	if file.Original == nil {
		v.txn.Put(store.Files.Key(record.Hash[:]), record)
	} else {
		record.Cell, record.Time, record.Hash = file.Original.Cell, file.Original.Time, file.Original.Hash
		record.Content.Wraps = nil
		v.txn.Put(store.FileGrants.Key(record.Hash[:], opened.Hash[:]), artifact.Wraps)
		if key := store.Files.Key(record.Hash[:]); isGuest && !v.txn.Has(key) {
			v.txn.Put(key, record)
		}
	}
	attachment := v.editAttachment(opened.Memory, record.Hash)
	for recipient := range artifact.Wraps {
		attachment.InformedCells = insertCell(attachment.InformedCells, recipient)
	}
}

// ScanAttachments yields the attachments of a memory by file id.
func (v *View) ScanAttachments(memoryID id.Hash) iter.Seq2[id.Hash, *Attachment] {
	return func(yield func(id.Hash, *Attachment) bool) {
		for fileID, attachment := range store.ScanValues[Attachment](v.txn, store.Attachments.Key(memoryID[:])) {
			if !yield(id.Hash(fileID), attachment) {
				return
			}
		}
	}
}

// GetFile returns the shared file with fileID, or nil.
func (v *View) GetFile(fileID id.Hash) *File {
	return getAuthored[Artifact](v.txn, store.Files.Key(fileID[:]))
}
