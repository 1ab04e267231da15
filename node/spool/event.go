package spool

import (
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/process"
)

// Kind is the type of an event, independent of the host tool.
type Kind uint8

// The numeric values are stored in event files.
const (
	Resumed   Kind = 1 + iota // An earlier session was reopened.
	Prompted                  // A user or a script submitted a prompt.
	Woken                     // The host tool started a turn without a prompt.
	UsedTool                  // A tool call completed.
	Waiting                   // The session needs input from its user.
	Idle                      // The host tool reports that no turn is running.
	TurnEnded                 // A turn completed or was interrupted.
	Ended                     // The session was closed.
	Working                   // The user answered a prompt, or work continues after the end of a turn.
	Titled                    // The session has a new title.
)

// Transcript locates the host tool's record of a session.
type Transcript struct {
	_    struct{} `cbor:",toarray"`
	Path string
	// Reserved is a byte offset in what 0.1.0 stored.
	Reserved int64
}

// TmuxPane identifies a pane by its server's socket and its ID.
type TmuxPane struct {
	Socket string `cbor:"1,keyasint,omitempty"`
	ID     string `cbor:"2,keyasint,omitempty"`
}

// Event is the part of a hook's payload that may be stored, or the node's own observation of a session.
type Event struct {
	Kind    Kind       `cbor:"1,keyasint"`
	Time    entry.Time `cbor:"2,keyasint"`
	Process process.ID `cbor:"3,keyasint,omitzero"`
	// Goal is set only if the user chose to record the first line of each prompt.
	Goal        string      `cbor:"4,keyasint,omitempty"`
	ToolName    string      `cbor:"5,keyasint,omitempty"`
	EditedPaths []work.Path `cbor:"6,keyasint,omitempty"`
	// Reason is why the session ended or, for TurnEnded and Idle, the class of the model API error that ended the turn.
	Reason string `cbor:"7,keyasint,omitempty"`
	// IsProcessShared is set if Process also serves other sessions, and so can outlive this one.
	IsProcessShared bool `cbor:"8,keyasint,omitempty"`
	// Transcript is set at the start and the end of a turn.
	Transcript Transcript `cbor:"9,keyasint,omitzero"`
	// HasTitleGoal is set if the user chose to record the session's title. Title is empty otherwise.
	HasTitleGoal bool   `cbor:"15,keyasint,omitempty"`
	Title        string `cbor:"16,keyasint,omitempty"`
	Model        string `cbor:"17,keyasint,omitempty"`
	// Agent identifies the subagent that caused the event, if one did.
	Agent string `cbor:"18,keyasint,omitempty"`
	// ObservedSince is set in an observation, and is when the session entered the state that Kind names.
	ObservedSince entry.Time `cbor:"19,keyasint,omitempty"`
	// TmuxPane is set at the start of a turn of a session that runs in tmux.
	TmuxPane TmuxPane `cbor:"20,keyasint,omitzero"`
	// IsInterrupted is set if the user ended the turn.
	IsInterrupted bool `cbor:"21,keyasint,omitempty"`
	// SessionContext always has the tool and the session, and has the branch and the directory at the start and the end
	// of a turn. The node adds the repository, here and in each edited path.
	work.SessionContext
}

// IsObservation reports whether the event is a state that the node read from the host tool's files.
func (e *Event) IsObservation() bool { return e.ObservedSince != 0 }
