package api

import (
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// Operations on the inbox, on prompts and on notifications.
const (
	ListInbox    Method[InboxRequest, []InboxItem]   = "inbox"
	GetInboxItem Method[ItemRequest, ItemDetails]    = "inbox.item"
	DismissItems Method[DismissRequest, []InboxItem] = "inbox.dismiss"
	// FindTerminal returns where the session of an item runs. It also accepts the id of a claim or a session.
	FindTerminal Method[ItemRequest, Terminal] = "inbox.terminal"
	// AwaitAnswer holds a prompt in the node's memory until it is answered or closed, or the call is canceled.
	AwaitAnswer Method[AskRequest, Decision] = "prompt.await"
	// SendAnswer passes a signed answer to the cell of its prompt, which decides whether to accept it.
	SendAnswer      Method[SignedAnswer, None] = "prompt.answer"
	ListControlKeys Method[None, []ControlKey] = "control.keys"
	AddControlKey   Method[ControlKey, Entry]  = "control.key.add"

	AddDestination    Method[AddDestinationRequest, Destination] = "notify.add"
	ListDestinations  Method[None, []Destination]                = "notify.list"
	RemoveDestination Method[DestinationRequest, Destination]    = "notify.remove"
	TestDestinations  Method[DestinationRequest, []Destination]  = "notify.test"
)

// MaxPromptBytes bounds the text of a prompt that can be answered from elsewhere.
const MaxPromptBytes = 512 << 10

// ItemKind is why an item needs its person.
type ItemKind string

// The kinds, most urgent first.
const (
	ItemPermission ItemKind = "permission"
	ItemQuestion   ItemKind = "question"
	ItemFailed     ItemKind = "failed"
	ItemBlocked    ItemKind = "blocked"
	ItemDead       ItemKind = "dead"
	ItemMention    ItemKind = "mention"
	ItemFinished   ItemKind = "finished"
)

// ListItemKinds returns the kinds, most urgent first.
func ListItemKinds() []ItemKind {
	return []ItemKind{ItemPermission, ItemQuestion, ItemFailed, ItemBlocked, ItemDead, ItemMention, ItemFinished}
}

// InboxRequest lists the inbox.
type InboxRequest struct {
	// OmitPrompts asks no other cell what its prompts are. Such items then have no summary, and are not answerable.
	OmitPrompts bool `json:"omit_prompts,omitempty"`
}

// InboxItem is one thing that needs the person.
type InboxItem struct {
	// ID of a prompt names that prompt alone, and never a later one of its session.
	ID id.Hash `json:"id"`
	// Key stays the same while the item's cause does, even if its ID changes with a restart.
	Key     id.Hash  `json:"key"`
	Kind    ItemKind `json:"kind"`
	Name    string   `json:"name"`
	Cell    id.Cell  `json:"cell"`
	Tool    string   `json:"tool"`
	Session string   `json:"session"`
	Claim   id.Hash  `json:"claim,omitzero"`
	// Task is set for the result of a run, and for a task that was left unfinished. It then equals ID.
	Task    id.Hash   `json:"task,omitzero"`
	Goal    string    `json:"goal"`
	Summary string    `json:"summary"`
	Since   time.Time `json:"since"`
	// IsAnswerable is false for a prompt if Limitation says why.
	IsAnswerable bool   `json:"answerable"`
	Limitation   string `json:"limitation,omitempty"`
}

// IsPrompt reports whether the item is a dialog that a session is waiting at.
func (i InboxItem) IsPrompt() bool { return i.Kind == ItemPermission || i.Kind == ItemQuestion }

// ItemRequest names an item by its id or a prefix of it. For FindTerminal, an empty one is the most urgent item.
type ItemRequest struct {
	ID string `json:"id"`
}

// DismissRequest names items. With All, it selects every item that is not a prompt.
type DismissRequest struct {
	IDs []string `json:"ids"`
	All bool     `json:"all,omitempty"`
}

// ItemDetails is an item with all that it asks.
type ItemDetails struct {
	InboxItem
	Prompt *Prompt `json:"prompt,omitempty"`
	// ControlKey is the key that the item's cell has pinned, if the item is answerable.
	ControlKey *ControlKey `json:"control_key,omitempty"`
	// Fleet and Self are those of the cell that was asked, for an answer to name.
	Fleet id.Fleet `json:"fleet"`
	Self  id.Cell  `json:"self"`
}

// Prompt is what a host tool asks its user. It exists only in memory.
type Prompt struct {
	// ID is random, and is chosen by the node of the prompt's session.
	ID       id.Hash `json:"id"`
	ToolName string  `json:"tool"`
	// Summary is one line of Text.
	Summary string `json:"summary"`
	// Text is the whole input of the tool call.
	Text string `json:"text"`
	// Questions is empty for a permission.
	Questions []Question `json:"questions,omitempty"`
}

// Question is one question of a prompt.
type Question struct {
	Text    string   `json:"text"`
	Options []Option `json:"options,omitempty"`
	// IsMultiple is set if an answer can name several options, separated by ", ".
	IsMultiple bool `json:"multiple,omitempty"`
}

// Option is a suggested answer to a question.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// AskRequest reports an open dialog.
type AskRequest struct {
	Session  string     `json:"session"`
	Prompt   Prompt     `json:"prompt"`
	OpenedAt entry.Time `json:"opened"`
	// IsClosedByCaller is set if the caller cancels the call when the dialog closes. Otherwise the prompt lasts until
	// its session stops waiting, or has another.
	IsClosedByCaller bool `json:"closed_by_caller,omitempty"`
}

// Verdict is the kind of a Decision.
type Verdict string

// The verdicts. The empty one means that the prompt was closed without an answer from creatura.
const (
	VerdictAllow  Verdict = "allow"
	VerdictDeny   Verdict = "deny"
	VerdictChoice Verdict = "choice"
)

// Decision answers a prompt.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	// Message tells the model why it was denied.
	Message string `json:"message,omitempty"`
	// Choices has an answer for each question.
	Choices []string `json:"choices,omitempty"`
}

// SignedAnswer is an answer in the encoding of package controlkey.
type SignedAnswer struct {
	Signed []byte `json:"signed"`
}

// ControlKey is the person's key, whose private half is encrypted with a passphrase.
type ControlKey struct {
	PublicKey  []byte `json:"public_key"`
	Ciphertext []byte `json:"ciphertext"`
}

// Terminal is where a session runs.
type Terminal struct {
	Work Work `json:"work"`
	// Host is the host name of the session's computer, or empty if that is this one.
	Host string `json:"host,omitempty"`
	// TmuxSocket and TmuxPane are set for a session of this cell that runs in tmux.
	TmuxSocket string `json:"tmux_socket,omitempty"`
	TmuxPane   string `json:"tmux_pane,omitempty"`
}

// DesktopURL is the destination that shows notices on this computer's desktop.
const DesktopURL = "desktop"

// DefaultNoticeDelay lets a person who is at the terminal answer a prompt without getting a notice.
const DefaultNoticeDelay = 5 * time.Second

// AddDestinationRequest adds a destination, or changes the settings of the one with URL.
type AddDestinationRequest struct {
	URL   string        `json:"url"`
	Delay time.Duration `json:"delay"`
	// HasDetails adds goals and what is asked to the notices. The desktop always has them.
	HasDetails bool `json:"details,omitempty"`
	// Kinds selects the items. If it is empty, all are selected.
	Kinds []ItemKind `json:"kinds,omitempty"`
}

// DestinationRequest names a destination by its URL, its service, or its id or a prefix of that.
type DestinationRequest struct {
	Name string `json:"name"`
}

// Destination is where notices go. It omits the URL, which is a secret.
type Destination struct {
	ID         string     `json:"id"`
	Service    string     `json:"service"`
	Delay      string     `json:"delay"`
	HasDetails bool       `json:"details"`
	Kinds      []ItemKind `json:"kinds"`
	// Problem is the error of the last attempt, if it failed.
	Problem string `json:"problem,omitempty"`
}
