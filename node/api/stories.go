package api

// Show finds what an id or a handle names, and returns all that is recorded about it.
const Show Method[ShowRequest, Story] = "show"

// ShowRequest has an id, a unique prefix of one, a session's handle or a cell's name.
type ShowRequest struct {
	ID string `json:"id"`
}

// Story is the response of Show. An entry or a commit that belongs to a claim, a task or a session is shown as that.
type Story struct {
	// Kind is "session", "claim", "task", "cell" or "entry".
	Kind string `json:"kind"`
	Task *Task  `json:"task,omitempty"`
	Cell *Cell  `json:"cell,omitempty"`
	// Claims are oldest first.
	Claims []Work `json:"claims"`
	// Sessions are those that have held Claims. Each covers the whole session.
	Sessions []SessionSummary `json:"sessions"`
	// Entries are the newest ones, and OmittedCount counts the others.
	Entries      []Entry `json:"entries"`
	OmittedCount int     `json:"earlier,omitempty"`
	Files        []File  `json:"files"`
}
