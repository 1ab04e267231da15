// Package channels defines the entries of persistent message channels, and folds them.
//
// Transcripts and the register are views, and are identical on every cell. Message numbers and each attendee's read
// state are local to a cell, and survive a rebuild of the views.
package channels

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// TeamAddress is the address of the channel that every App has implicitly.
const TeamAddress memory.Address = "chats:team"

// MaxMentionCount limits the mentions of one message. A fold ignores the excess.
const MaxMentionCount = 64

// Target identifies one incarnation of a channel in the entry's memory. It refers to no entry, so two cells that
// concurrently create a channel at the same address create the same channel.
type Target struct {
	memory.GrantRef
	Address     memory.Address `cbor:"2,keyasint" json:"address"`
	Incarnation uint32         `cbor:"3,keyasint" json:"incarnation"`
}

// ChannelChange creates or deletes a channel.
type ChannelChange struct {
	Target
	Deleted bool `cbor:"6,keyasint,omitempty" json:"deleted,omitempty"`
}

// Message is a post in a channel.
type Message struct {
	Target
	Order   memory.HLC `cbor:"4,keyasint" json:"-"`
	Text    string     `cbor:"5,keyasint" json:"text"`
	ReplyTo id.Hash    `cbor:"6,keyasint,omitzero" json:"reply_to,omitzero"`
	// Thread is the root of the reply chain that the message belongs to, or zero if it is not a reply.
	Thread   id.Hash   `cbor:"7,keyasint,omitzero" json:"thread,omitzero"`
	Mentions []Mention `cbor:"8,keyasint,omitempty" json:"mentions,omitempty"`
	File     id.Hash   `cbor:"9,keyasint,omitzero" json:"file,omitzero"`
	memory.Actor
}

// Mention is an @name in a message, with the attendee that the author's cell resolved it to.
type Mention struct {
	_        struct{} `cbor:",toarray"`
	Name     string   `json:"name"`
	Attendee Attendee `json:"attendee"`
}

// ReadMarker publishes how far an attendee has read.
type ReadMarker struct {
	Target
	Positions []StreamPosition `cbor:"5,keyasint" json:"-"`
	memory.Actor
}

// StreamPosition is the last message that a reader saw of one stream. A stream is the messages that one cell posted in
// one channel under one sealing key.
type StreamPosition struct {
	_      struct{} `cbor:",toarray"`
	Stream id.Key
	Last   id.Ref
	// Checksum is the checksum of the stream's messages that the reader's cell had received up to Last. A cell with a
	// different checksum has a message that the reader may have missed, as after a fork.
	Checksum uint64
}

// Link declares that its author bridges a channel to an external service, or ends the bridge.
type Link struct {
	Target
	Order memory.HLC `cbor:"4,keyasint" json:"-"`
	// Provider is empty to end the bridge.
	Provider    string `cbor:"5,keyasint,omitempty" json:"provider"`
	Destination string `cbor:"6,keyasint,omitempty" json:"to"`
}

func (*ChannelChange) Kind() entry.Kind { return entry.KindChannel }
func (*Message) Kind() entry.Kind       { return entry.KindMessage }
func (*ReadMarker) Kind() entry.Kind    { return entry.KindReadMarker }
func (*Link) Kind() entry.Kind          { return entry.KindLink }
func (*Row) Kind() entry.Kind           { return entry.KindRow }

// EraseText implements entry.Redactable.
func (m *Message) EraseText() { entry.RedactText(&m.Text) }

// EraseText implements entry.Redactable.
func (r *Row) EraseText() { entry.RedactText(&r.Note) }
