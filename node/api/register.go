package api

import (
	"creatura/ledger/channels"
	"creatura/ledger/id"
)

// Operations on the register, which records who attends which channel.
const (
	AddRow           Method[RowRequest, Row]                    = "register.add"
	RemoveRow        Method[RowRequest, Row]                    = "register.remove"
	ListRows         Method[RowsRequest, []Row]                 = "register"
	GetAttention     Method[AttentionRequest, AttentionSummary] = "attention"
	AckNotifications Method[AckNotificationsRequest, None]      = "notices.ack"
)

// RowRequest adds or removes a row of the register.
type RowRequest struct {
	Ref string `json:"ref"`
	// Attendee is a cell or a creatura's id, a worker's handle or session id, or session:ID for a worker of this cell.
	Attendee string `json:"attendee"`
	// App owns the row. It is the fleet by default.
	App           string        `json:"app,omitempty"`
	Role          channels.Role `json:"role,omitempty"`
	IsMentionOnly bool          `json:"mention_only,omitempty"`
	Note          string        `json:"note,omitempty"`
}

// RowsRequest lists every row, or the rows that apply to one attendee. Attendee requires that the actor may act as that
// attendee; ViewAs does not.
type RowsRequest struct {
	Actor
	Attendee string `json:"attendee,omitempty"`
	ViewAs   string `json:"view_as,omitempty"`
}

// Reason is why an attendee cannot do all that its row specifies.
type Reason string

// The reasons.
const (
	HostMemoryNotReadable Reason = "HOST_MEMORY_NOT_READABLE"
	HostMemoryNotWritable Reason = "HOST_MEMORY_NOT_WRITABLE"
	ChannelDeleted        Reason = "CHANNEL_DELETED"
	DriverNotParticipant  Reason = "DRIVER_NOT_PARTICIPANT"
	UnknownActor          Reason = "UNKNOWN_ACTOR"
	Impersonation         Reason = "IMPERSONATION"
)

// Row is an attendee's subscription to a channel.
type Row struct {
	Channel       string        `json:"channel"`
	Attendee      string        `json:"attendee"`
	App           string        `json:"app"`
	Role          channels.Role `json:"role"`
	IsMentionOnly bool          `json:"mention_only"`
	Note          string        `json:"note"`
	Reason        Reason        `json:"reason"`
	CanWatch      bool          `json:"can_watch"`
	CanPost       bool          `json:"can_post"`
	// IsOverridden is set if a more specific row takes precedence.
	IsOverridden bool `json:"overridden,omitempty"`
}

// AttentionRequest names an attendee. A hook adds the other fields, and gets a briefing too.
type AttentionRequest struct {
	Actor
	Directory      string `json:"directory,omitempty"`
	IsSessionStart bool   `json:"session_start,omitempty"`
}

// Briefing counts what is open for a session. It is zero once the session was told, until something is added.
type Briefing struct {
	WarningCount int `json:"warnings,omitempty"`
	// HandOffCount is for the session's repository, and TaskCount for its cell.
	HandOffCount int `json:"handoffs,omitempty"`
	TaskCount    int `json:"tasks,omitempty"`
	// ContinuedClaim is a claim that the person resumed, and that the session now holds.
	ContinuedClaim id.Hash `json:"continues,omitzero"`
}

// BriefingReceipt identifies the items of a Briefing.
type BriefingReceipt struct {
	ItemIDs []id.Hash `json:"items"`
}

// AttentionSummary is the context to add to an attendee's next turn.
type AttentionSummary struct {
	Channels []ChannelActivity `json:"news"`
	// Notifications report a lost reservation or task. They are repeated until AckNotifications confirms them.
	Notifications []string `json:"notices,omitempty"`
	Briefing
	// Receipt, if set, must be passed to AckNotifications.
	Receipt *BriefingReceipt `json:"receipt,omitempty"`
}

// AckNotificationsRequest lists the notifications that were displayed to an attendee.
type AckNotificationsRequest struct {
	Actor
	Notifications []string         `json:"notices"`
	Receipt       *BriefingReceipt `json:"receipt,omitempty"`
}

// ChannelActivity is a watched channel that has unread messages.
type ChannelActivity struct {
	Channel string `json:"channel"`
	// UnreadCount counts only mentions if the attendee's row is mention-only.
	UnreadCount  int `json:"unread"`
	MentionCount int `json:"mentions"`
}
