package api

import (
	"fmt"
	"time"

	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Operations on reservations.
const (
	Reserve          Method[ReserveRequest, Reserved]      = "reserve"
	Unreserve        Method[ReserveRequest, []Reservation] = "unreserve"
	ListReservations Method[WhoRequest, []Reservation]     = "reservations"
	// CheckEdit returns the conflicts of a planned edit. It reports each one once, so a repeated edit proceeds.
	CheckEdit Method[GuardRequest, []EditConflict] = "guard"
)

// Limits on reservations.
const (
	DefaultTTL = time.Hour
	MaxTTL     = 7 * 24 * time.Hour
	MaxGlobs   = 500
)

// ReserveRequest reserves or releases paths. For Unreserve, empty Paths means all of the actor's reservations.
// A path without a repository is absolute, and the node finds the repository that it is in.
type ReserveRequest struct {
	Actor
	Paths []work.Path   `json:"paths"`
	TTL   time.Duration `json:"ttl,omitempty"`
}

// Worker is the holder of a reservation or the author of an edit.
type Worker struct {
	Author
	Goal   string `json:"goal,omitempty"`
	Branch string `json:"branch,omitempty"`
	// IsUnreachable is set if the worker's cell is currently unreachable.
	IsUnreachable bool `json:"unreachable,omitempty"`
}

// Reservation is an advisory lock on the paths that match a glob.
type Reservation struct {
	ID        id.Hash   `json:"id"`
	Repo      string    `json:"repo"`
	Glob      string    `json:"glob"`
	Holder    Worker    `json:"holder"`
	ExpiresAt time.Time `json:"expires"`
}

// Reserved is the result of Reserve.
type Reserved struct {
	Reservations []Reservation `json:"reservations"`
	// IsProvisional is set if some cell was unreachable, and so may have reserved the same paths.
	IsProvisional bool `json:"provisional"`
	// RecentEdits are some of the covered files that other live workers have just edited.
	RecentEdits     []EditConflict `json:"recent_edits,omitempty"`
	RecentEditCount int            `json:"recent_edit_count,omitempty"`
}

// GuardRequest lists the files that a worker is about to edit.
type GuardRequest struct {
	Actor
	Paths []work.Path `json:"paths"`
}

// EditConflict is another worker's reservation of Path, which expires at Time or, if Glob is empty, its edit of Path at
// Time.
type EditConflict struct {
	Path  string    `json:"path"`
	Other Worker    `json:"other"`
	Glob  string    `json:"glob,omitempty"`
	Time  time.Time `json:"time"`
}

// FormatExplanation describes the conflict in a sentence. It quotes and truncates the text that the other worker
// supplied.
func (c EditConflict) FormatExplanation() string {
	worker := c.Other.Title()
	if c.Other.IsUnreachable {
		worker += ", whose computer is unreachable,"
	}
	text := fmt.Sprintf("%s edited %.200q %v ago", worker, c.Path, time.Since(c.Time).Round(time.Second))
	if c.Glob != "" {
		remaining := time.Until(c.Time).Round(time.Minute)
		text = fmt.Sprintf("%s has reserved %.200q for another %v", worker, c.Glob, remaining)
	}
	if c.Other.Branch != "" {
		text += fmt.Sprintf(", on the branch %.100q", c.Other.Branch)
	}
	if c.Other.Goal != "" {
		text += fmt.Sprintf(", for the goal %.200q", c.Other.Goal)
	}
	return text
}
