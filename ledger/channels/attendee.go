package channels

import (
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// Attendee is a creatura's user or, if Session is set, one of its workers.
type Attendee struct {
	_        struct{}    `cbor:",toarray"`
	Creatura id.Creatura `json:"creatura"`
	Session  string      `json:"session,omitempty"`
}

// Everyone is the attendee that @all mentions.
var Everyone Attendee

// User returns the user of the attendee's creatura.
func (a Attendee) User() Attendee { return Attendee{Creatura: a.Creatura} }

// computeKeyPart returns the fixed-length form of the attendee in a store key.
func (a Attendee) computeKeyPart() []byte {
	const keyPartBytes = 12
	hash := id.Sum("attendee", a.Creatura[:], []byte(a.Session))
	return hash[:keyPartBytes]
}

// GetAttendee returns the attendee that corresponds to an actor on cell.
func (v View) GetAttendee(cell id.Cell, actor memory.Actor) Attendee {
	attendee := Attendee{Session: actor.Session}
	if member := v.trust.Member(cell); member != nil {
		attendee.Creatura = member.Creatura
	}
	return attendee
}

func (v View) getLocalUser() Attendee { return v.GetAttendee(v.self, memory.Actor{}) }

// isLocalPerson reports whether the user of creatura is this cell's. All members have the same person, and each guest
// has another.
func (v View) isLocalPerson(creatura id.Creatura) bool {
	localCreatura := v.getLocalUser().Creatura
	return creatura == localCreatura || !v.trust.IsGuestCreatura(creatura) && !v.trust.IsGuestCreatura(localCreatura)
}

// indexActor makes a worker that has posted or read addressable by name, even if it has no claim.
func (v View) indexActor(cell id.Cell, actor memory.Actor) {
	if actor.Session == "" || v.trust.GetRole(cell) == identity.RoleGuest { // A guest could reuse a worker's handle.
		return
	}
	attendee := v.GetAttendee(cell, actor)
	key := store.Actors.Key([]byte(work.ShortenSession(attendee.Session)), []byte{0}, attendee.computeKeyPart())
	*store.Edit[Attendee](v.txn, key) = attendee
}

// FindAttendees returns the workers that have posted or read, and whose handle or session id is name.
func (v View) FindAttendees(name string) []Attendee {
	prefix := store.Actors.Key([]byte(work.ShortenSession(name)), []byte{0})
	var matches []Attendee
	for _, attendee := range store.ScanValues[Attendee](v.txn, prefix) {
		if work.MatchesSession(attendee.Session, name) {
			matches = append(matches, *attendee)
		}
	}
	return matches
}
