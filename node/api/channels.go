package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// Operations on channels. A ref without a slash is in the fleet's memory, and a single word X means chats:X.
const (
	CreateChannel Method[ChannelRequest, Channel]    = "channel.create"
	DeleteChannel Method[ChannelRequest, Channel]    = "channel.delete"
	ListChannels  Method[ChannelsRequest, []Channel] = "channels"
	LinkChannel   Method[LinkRequest, Channel]       = "channel.link"
	UnlinkChannel Method[ChannelRequest, Channel]    = "channel.unlink"

	Post Method[PostRequest, Posted] = "post"
	// Read and Wait do not mark messages as read. The client calls MarkShown after it has displayed the page.
	Read        Method[ReadRequest, Page]        = "read"
	Wait        Method[WaitRequest, Page]        = "wait"
	MarkShown   Method[Shown, Channel]           = "shown"
	MarkAllRead Method[MarkAllRequest, Channel]  = "channel.read"
	ListReaders Method[ReadersRequest, []Reader] = "readers"
)

// Limits on reading.
const (
	DefaultPageSize = 50
	MaxPageSize     = 10_000
	// MaxWait is the longest timeout of one call. To wait longer, repeat the call.
	MaxWait = 30 * time.Second
)

// ChannelRequest names a channel.
type ChannelRequest struct {
	Actor
	Ref string `json:"ref"`
}

// ChannelsRequest lists the channels that this cell can read. All adds the deleted ones.
type ChannelsRequest struct {
	Actor
	All bool `json:"all,omitempty"`
}

// Channel is the state of a channel for one attendee.
type Channel struct {
	Ref         string `json:"ref"`
	Incarnation uint32 `json:"incarnation"`
	// HighWater is the highest Message.Number that this cell has assigned in the channel.
	HighWater   uint32 `json:"high_water"`
	UnreadCount int    `json:"unread"`
	IsDeleted   bool   `json:"deleted,omitempty"`
	// ClosedBy is the channel with an overlapping address that took precedence over this one.
	ClosedBy string `json:"closed_by,omitempty"`
	Link     *Link  `json:"link,omitempty"`
}

// Link is an external channel to which a channel's messages are copied.
type Link struct {
	Provider    string `json:"provider"`
	Destination string `json:"to"`
	Carrier     string `json:"carrier"`
	// PendingCount and Problem are set only on the Carrier, the cell that does the copying.
	PendingCount int    `json:"pending,omitempty"`
	Problem      string `json:"problem,omitempty"`
}

// LinkRequest makes this cell copy a channel's new messages to Slack.
type LinkRequest struct {
	Ref         string `json:"ref"`
	Destination string `json:"to"`
	Token       string `json:"token"`
	// BaseURL overrides the base URL of Slack's BaseURL.
	BaseURL string `json:"api,omitempty"`
}

// PostRequest posts a message in a channel.
type PostRequest struct {
	Actor
	Ref     string `json:"ref"`
	Text    string `json:"text"`
	ReplyTo string `json:"reply_to,omitempty"`
	// File is the id of a shared file.
	File string `json:"file,omitempty"`
}

// Message is one message in a channel.
type Message struct {
	ID id.Hash `json:"id"`
	// Number is assigned by this cell in order of arrival, and may differ between cells.
	Number  uint32 `json:"number"`
	Channel string `json:"channel"`
	Author
	Text     string      `json:"text"`
	Time     time.Time   `json:"time"`
	Mentions []string    `json:"mentions"`
	ReplyTo  id.Hash     `json:"reply_to,omitzero"`
	Thread   id.Hash     `json:"thread,omitzero"`
	File     *Attachment `json:"file,omitempty"`
	IsUnread bool        `json:"unread,omitempty"`
}

// Attachment is a shared file. Its name is empty if this cell is not a recipient.
type Attachment struct {
	ID        id.Hash `json:"id"`
	Name      string  `json:"name"`
	SizeBytes uint64  `json:"size"`
}

// Delivery is how far a post is known to have replicated.
type Delivery string

// A post that is only Stored is sent as soon as a peer or hub is reachable.
const (
	Stored      Delivery = "stored"
	ReachedPeer Delivery = "peer"
	ReachedHub  Delivery = "hub"
)

// Posted is a message that was just written.
type Posted struct {
	Message
	Delivery Delivery `json:"delivery"`
	Caveats  []string `json:"caveats,omitempty"`
}

// ReadRequest selects a page of messages, by default the newest.
type ReadRequest struct {
	Actor
	Ref string `json:"ref"`
	// Limit is the maximum message count. Only the first message may exceed MaxTextBytes.
	Limit        int `json:"limit,omitempty"`
	MaxTextBytes int `json:"budget,omitempty"`
	// Before is a message's id, and selects the page that ends just before it.
	Before string `json:"before,omitempty"`
	// From is a message's id, and selects the page that starts with it.
	From string `json:"from,omitempty"`
	// Unread selects the oldest unread messages.
	Unread bool `json:"unread,omitempty"`
	// After is a previous page's Next. It selects the messages received since, and blocks up to Timeout for one.
	After   *uint32       `json:"after,omitempty"`
	Timeout time.Duration `json:"wait,omitempty"`

	// These are filters. A filtered page cannot be marked as read.
	Thread      string `json:"thread,omitempty"`
	Mentions    bool   `json:"mentions,omitempty"`
	Incarnation uint32 `json:"incarnation,omitempty"`
}

// WaitRequest waits for an unread message in Refs or, if Refs is empty, in the channels that the actor watches.
type WaitRequest struct {
	Actor
	Refs         []string      `json:"refs,omitempty"`
	Limit        int           `json:"limit,omitempty"`
	MaxTextBytes int           `json:"budget,omitempty"`
	Timeout      time.Duration `json:"wait"`
}

// Page is a list of messages in transcript order.
type Page struct {
	Channel  Channel   `json:"channel"`
	Messages []Message `json:"messages"`
	// HasMore is set if more messages match than the page contains.
	HasMore bool   `json:"more,omitempty"`
	Next    uint32 `json:"next"`
	// Shown is the argument for MarkShown. It is nil if the page cannot be marked as read.
	Shown   *Shown   `json:"shown,omitempty"`
	Caveats []string `json:"caveats,omitempty"`
	// ReadOnlyReason is set if this cell cannot post in the channel.
	ReadOnlyReason string `json:"read_only,omitempty"`
	// IsStopping is set if a wait ended because the node is shutting down.
	IsStopping bool `json:"stopping,omitempty"`
}

// Shown lists the messages that were displayed to an actor.
type Shown struct {
	Actor
	Memory  id.Hash        `json:"memory"`
	Address memory.Address `json:"address"`
	Numbers []uint32       `json:"numbers"`
}

// MarkAllRequest marks a channel's messages as read, up to the Channel.HighWater that the person saw.
type MarkAllRequest struct {
	Ref       string `json:"ref"`
	HighWater uint32 `json:"high_water"`
}

// ReadersRequest names a message.
type ReadersRequest struct {
	ID string `json:"id"`
}

// Reader is an attendee that has read a message, at or before ReadAt.
type Reader struct {
	Author
	ReadAt time.Time `json:"by"`
}
