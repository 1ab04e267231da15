package simulation

import (
	"slices"

	"creatura/ledger"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

var allRoles = []identity.Role{identity.RoleMember, identity.RoleReporter, identity.RoleGuest}

// runMembershipAction changes the invites, the owner's key or the membership of target.
func (s *simulator) runMembershipAction(target *peer) {
	s.recordValidCells()
	action := s.random.IntN(12)
	s.t.Logf("step %d: membership action %d", s.step, action)
	switch {
	case action < 1 && len(s.invites) > 0:
		s.owner().RevokeInvite(pickRandom(s.random, s.invites))
	case action < 3:
		s.leaveFleet(target)
	case action < 5:
		s.retireCell(target)
	case action < 7:
		s.replacedKeys = append(s.replacedKeys, s.fleet.Owner)
		s.owner().RotateOwner()
		s.enableGossip(s.owner())
	case action < 10:
		s.acceptOwner(pickRandom(s.random, s.peers))
	case len(s.replacedKeys) > 0:
		s.useReplacedKey(pickRandom(s.random, s.peers), target)
	}
}

// recordValidCells notes the cells that the owner knows as valid, which only their own revocation may change.
func (s *simulator) recordValidCells() {
	trust := s.owner().Trust()
	for _, cell := range trust.Cells() {
		s.validCells[cell] = s.validCells[cell] || !trust.Member(cell).IsRevoked()
	}
}

// admitCell lets sponsor admit a cell with an invite that it considers open, or else the owner with a new invite.
func (s *simulator) admitCell(sponsor *peer) {
	var invite ledgertest.Invite
	if len(s.invites) > 0 {
		invite = pickRandom(s.random, s.invites)
	}
	known := sponsor.Trust().Invite(invite.ID)
	if known == nil || !known.IsOpen || !sponsor.Trust().IsActiveMember(sponsor.Self()) {
		sponsor = s.owner()
		invite = sponsor.Delegate(pickRandom(s.random, allRoles))
		s.invites = append(s.invites, invite)
	}
	admitted := s.addPeer(sponsor.Admit(invite))
	admitted.isByzantine = s.random.IntN(4) == 0
}

// leaveFleet signs the departure of leaver, and delivers it if the owner is reachable.
func (s *simulator) leaveFleet(leaver *peer) {
	if leaver == s.owner() || !leaver.isActive() || !canConnect(leaver, s.owner()) {
		return
	}
	record := leaver.SignDeparture(leaver.Self())
	for _, receiver := range []*peer{leaver, s.owner()} {
		_, err := receiver.AddRecords(record)
		requireNoError(s.t, err)
	}
}

// retireCell lets a random member state that target has vanished, which has no effect unless target is ephemeral.
func (s *simulator) retireCell(target *peer) {
	signer := pickRandom(s.random, s.listCells())
	if signer != target && signer.Trust().IsActiveMember(signer.Self()) && signer.Trust().IsActive(target.Self()) {
		_, err := signer.AddRecords(signer.SignDeparture(target.Self()))
		requireNoError(s.t, err)
	}
}

func (s *simulator) acceptOwner(target *peer) {
	if trust := s.owner().Trust(); target.Trust().OwnerKeys() != trust.OwnerKeys() {
		target.AcceptOwner(trust)
		s.enableGossip(target)
	}
}

// useReplacedKey gives receiver a record that an attacker has signed with a former owner key. It counts there, and
// spreads, until the current key is accepted.
func (s *simulator) useReplacedKey(receiver, victim *peer) {
	var statement identity.Statement = &identity.Endorsement{Keys: ledgertest.NewKeys(s.t).Public}
	switch stored := s.owner().ListEntries(); s.random.IntN(3) {
	case 0:
		statement = receiver.Trust().NewRevocation(victim.Self(), nil)
	case 1:
		redacted := pickRandom(s.random, stored)
		statement = &identity.Redaction{Cell: redacted.Cell(), Entry: redacted.Ref()}
	}
	record, err := identity.SignRecord(s.fleet.OwnerKeys.Fleet(), pickRandom(s.random, s.replacedKeys), statement)
	requireNoError(s.t, err)
	if containsRecord(s.owner().Trust().Records(), record) {
		return // Signatures are deterministic, and the owner made the same statement.
	}
	_, err = receiver.AddRecords(record)
	requireNoError(s.t, err)
	s.t.Logf("step %d: %s gets a stolen %T of %s", s.step, receiver.name, statement, victim.name)
	s.stolenRecords = append(s.stolenRecords, record)
}

// writeOutsideRole makes a reporter or a guest write what only a member may.
func (s *simulator) writeOutsideRole(attacker *peer) {
	attacker.ForgeContent(attacker.FleetMemory(), &work.Warning{Text: "forged"})
	s.syncPeers(attacker, s.owner())
}

// assertMembership checks that no record of a replaced key counts at replica, and that no cell was excluded with the
// invite or the sponsor that had validly admitted it.
func (s *simulator) assertMembership(replica *peer) {
	trust := replica.Trust()
	for _, record := range trust.Records() {
		if slices.ContainsFunc(
			s.stolenRecords,
			func(stolen identity.Record) bool { return stolen.Hash() == record.Hash() },
		) {
			s.t.Fatalf("%s counts the record %s of a replaced key", replica.name, record.Hash().Short())
		}
	}
	if replica.getRole() == identity.RoleReporter {
		return
	}
	for cell, isValid := range s.validCells {
		if isValid && s.revocationsByCell[cell] == nil && trust.Member(cell).IsRevoked() {
			s.t.Fatalf("%s excludes the valid cell %s", replica.name, cell.Short())
		}
	}
	replica.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, warning := range snapshot.Work.ListWarningsSince(0) {
			if role := trust.GetRole(warning.Cell); role.IsRestricted() {
				s.t.Fatalf("%s shows a warning by a %s", replica.name, role)
			}
		}
	})
}

func containsRecord(records []identity.Record, record identity.Record) bool {
	return slices.ContainsFunc(records, func(listed identity.Record) bool { return slices.Equal(listed, record) })
}

// listExcludedCells returns the cells that may not read what a cell with trust writes.
func (s *simulator) listExcludedCells(trust *identity.Trust) []id.Cell {
	return slices.DeleteFunc(trust.Cells(), func(cell id.Cell) bool {
		member := trust.Member(cell)
		// A guest loses its keys with its grant, and not with its retirement.
		hasDeparted := member.Departure != nil && member.Role == identity.RoleMember
		// Any other revocation may be an attacker's, or that of an invite, which has arrived before the ratification.
		isRevoked := containsRecord(s.revocationsByCell[cell], member.EndRecord)
		known := s.owner().Trust().Member(cell)
		wasNeverValid := member.IsRevoked() && !s.validCells[cell] && known != nil && known.IsRevoked()
		return !hasDeparted && !isRevoked && !wasNeverValid
	})
}
