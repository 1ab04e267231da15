package identity

import (
	"slices"
	"time"

	"creatura/ledger/id"
)

// Member is a cell of any role that was endorsed or admitted. It may have been revoked, or have departed, since.
type Member struct {
	*Endorsement
	Role Role
	// Record is the cell's endorsement or admission.
	Record Record
	// Delegation and Sponsor are set if the cell was admitted.
	Delegation *Invite
	Sponsor    id.Cell

	Revocations []*Revocation
	// Departure is nil unless the cell has left or is retired. HasLeft is set if it signed that itself.
	Departure *Departure
	HasLeft   bool
	// EndRecord, if set, proves to the cell that it is not active.
	EndRecord Record

	// isVoid is set if no admission is valid. Revocations then has one that pins nothing.
	isVoid bool
	// returnEpoch is that of the latest Return.
	returnEpoch uint32
}

// IsRevoked reports whether the owner has revoked the cell, or what admitted it.
func (m *Member) IsRevoked() bool { return len(m.Revocations) > 0 }

// IsActive reports whether the cell may connect and write. It is false for a nil Member.
func (m *Member) IsActive() bool { return m != nil && !m.IsRevoked() && m.Departure == nil }

// HasDeparted reports whether the cell has left, or is retired for good.
func (m *Member) HasDeparted() bool { return m.Departure != nil && !m.CanReturn() }

// IsBase reports whether 0.1.0 knows the cell. It is false for a nil Member.
func (m *Member) IsBase() bool { return m != nil && m.Record.IsBase() }

// IsEphemeral reports whether the cell is retired once it has been offline for its delegation's RetireTimeout.
func (m *Member) IsEphemeral() bool { return m.Delegation != nil && m.Delegation.RetireTimeout > 0 }

// CanReturn reports whether the cell is retired, and NewReturn would make it active again.
func (m *Member) CanReturn() bool {
	return m.Departure != nil && !m.HasLeft && !m.IsRevoked() && m.isReturnAllowed()
}

func (m *Member) isReturnAllowed() bool { return m.Role == RoleReporter && m.Delegation.IsOpen }

// NewReturn returns the statement by which a cell for which CanReturn is true cancels its retirement.
func (m *Member) NewReturn() *Return {
	return &Return{Subject: m.Departure.Subject, Epoch: m.Departure.Epoch + 1}
}

// NewDeparture returns the statement by which member leaves, or is retired, at now.
func (t *Trust) NewDeparture(member *Member, now time.Time) *Departure {
	departure := &Departure{
		Cell: member.Cell(), Role: member.Role, DepartedAt: now.Unix(), Epoch: member.returnEpoch,
	}
	if member.Role == RoleMember {
		departure.Parents = limitParents(t.departures.heads)
	}
	return departure
}

// cellHistory is the records that have one cell as their subject, sorted by hash.
type cellHistory []*decodedRecord

// resolveMember returns the state of a cell, or nil if it has neither endorsement, which may be nil, nor an admission.
func (c *core) resolveMember(cell id.Cell, endorsement *decodedRecord, history cellHistory) *Member {
	var member *Member
	if endorsement != nil {
		member = &Member{
			Endorsement: endorsement.statement.(*Endorsement),
			Role:        RoleMember,
			Record:      endorsement.record,
		}
	} else if member = c.resolveAdmission(history); member == nil {
		return nil
	}
	member.applyDepartures(cell, history)
	if member.isVoid {
		member.Revocations = []*Revocation{{Cell: cell}}
		member.EndRecord = member.Delegation.revocation
		if sponsor := c.members[member.Sponsor]; member.EndRecord == nil && sponsor != nil {
			member.EndRecord = sponsor.EndRecord
		}
	}
	for _, revocation := range c.revocationsByCell[cell] {
		member.Revocations = append(member.Revocations, revocation.statement.(*Revocation))
		member.EndRecord = revocation.record
	}
	return member
}

// resolveAdmission selects the first valid admission, or else the first. A cell has several if it retried its join.
func (c *core) resolveAdmission(history cellHistory) *Member {
	var selected *Member
	for _, decoded := range history {
		admission, isAdmission := decoded.statement.(*Admission)
		if !isAdmission {
			continue
		}
		invite := c.invites[admission.Application.Invite]
		sponsor := c.members[decoded.signer]
		isValid := invite.IsOpen && sponsor != nil && !sponsor.IsRevoked() || history.isRatified(admission.Role)
		if selected == nil || isValid {
			selected = &Member{
				Endorsement: admission.toEndorsement(), Role: admission.Role, Record: decoded.record,
				Delegation: invite, Sponsor: decoded.signer, isVoid: !isValid,
			}
		}
		if isValid {
			break
		}
	}
	return selected
}

func (h cellHistory) isRatified(role Role) bool {
	return slices.ContainsFunc(h, func(decoded *decodedRecord) bool {
		ratification, isRatification := decoded.statement.(*Ratification)
		return isRatification && ratification.Role == role
	})
}

// applyDepartures selects the cell's own departure, or else the retirement with the highest epoch if no return follows.
func (m *Member) applyDepartures(cell id.Cell, history cellHistory) {
	for _, decoded := range history {
		if returned, isReturn := decoded.statement.(*Return); isReturn && m.isReturnAllowed() {
			m.returnEpoch = max(m.returnEpoch, returned.Epoch)
		}
	}
	for _, decoded := range history {
		departure, isDeparture := decoded.statement.(*Departure)
		if !isDeparture || m.HasLeft {
			continue
		}
		m.HasLeft = decoded.signer == cell
		isLatest := departure.Epoch >= m.returnEpoch && (m.Departure == nil || departure.Epoch > m.Departure.Epoch)
		if m.HasLeft || isLatest && m.isRetirable() {
			m.Departure = departure
			m.EndRecord = decoded.record
		}
	}
}

func (m *Member) isRetirable() bool { return m.Role == RoleGuest || m.IsEphemeral() }
