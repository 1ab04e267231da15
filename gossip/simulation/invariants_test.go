package simulation

import (
	"fmt"
	"slices"
	"strings"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// listHonestPeers returns the peers that are neither Byzantine, nor revoked, nor departed.
func (s *simulator) listHonestPeers() []*peer {
	return slices.DeleteFunc(slices.Clone(s.peers), func(candidate *peer) bool {
		member := s.owner().Trust().Member(candidate.Self())
		return candidate.isByzantine ||
			!candidate.isHub() && (member == nil || member.IsRevoked() || member.HasDeparted())
	})
}

// syncUntilStable ends the network faults, and syncs the honest peers until the owner's digest stops changing.
func (s *simulator) syncUntilStable() {
	const maxRoundCount = 20
	s.isNetworkReliable = true
	for _, replica := range s.peers {
		replica.partition = 0
	}
	owner := s.owner()
	// An export also brings in what a departed cell had not delivered.
	for _, replica := range slices.Concat(s.peers[1:], s.replacedDisks, s.peers[1:]) {
		s.acceptOwner(replica)
		if !replica.isByzantine {
			owner.MergeFrom(replica.Cell)
		}
	}
	for range maxRoundCount {
		honestPeers := s.listHonestPeers()
		previousDigest := owner.Summary().Digest
		// The second pass distributes what the first collected.
		for _, replica := range slices.Concat(honestPeers, honestPeers) {
			s.syncPeers(replica, owner)
			if !replica.isHub() {
				s.reconcileKeys(replica)
				s.syncPeers(replica, owner)
			}
		}
		if owner.Summary().Digest == previousDigest {
			return
		}
	}
	s.t.Fatalf("the owner's digest still changes after %d rounds", maxRoundCount)
}

func (s *simulator) assertInvariants() {
	for _, replica := range s.listHonestPeers() {
		s.assertMembership(replica)
		if replica.getRole() != identity.RoleReporter {
			s.assertConverged(replica)
		}
	}
	s.assertNoEntryLost()
	for _, cell := range s.listCells() {
		// A hub could send a cell the whole ledger, so only encryption may enforce access.
		cell.MergeFrom(s.owner().Cell)
		s.assertNoUnauthorizedRead(cell)
		s.assertRedactionsErased(cell)
	}
}

// assertConverged checks that replica has the owner's digest, and the owner's view of each memory that it can read.
func (s *simulator) assertConverged(replica *peer) {
	owner := s.owner()
	if replica.Summary().Digest != owner.Summary().Digest {
		s.t.Fatalf("%s: summary = %+v, expected %+v", replica.name, replica.Summary(), owner.Summary())
	}
	for _, memoryID := range []id.Hash{owner.FleetMemory(), s.groupID} {
		if replica.isHub() || !owner.GetAccess(memoryID).CanRead(replica.Self()) {
			continue
		}
		actual, expected := formatView(replica, memoryID), formatView(owner, memoryID)
		if replica.getRole() == identity.RoleGuest {
			actual, expected = formatMessages(replica, memoryID), formatMessages(owner, memoryID)
		}
		if actual != expected {
			s.t.Fatalf("%s: view =\n%s\nexpected\n%s", replica.name, actual, expected)
		}
	}
}

func (s *simulator) assertNoEntryLost() {
	owner := s.owner()
	readableEntries := collectReadableEntries(owner)
	owner.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, written := range s.committed {
			writer := owner.Trust().Member(written.Cell)
			if writer == nil || writer.IsRevoked() || owner.Trust().Redaction(written.Hash) != nil {
				continue
			}
			// A removal from the group excludes the entries that the steward had not received, so an entry of the
			// group need only be stored.
			isStored := snapshot.GetEntry(written.Cell, written.Ref) != nil
			if !isStored || written.Memory != s.groupID && !readableEntries[written.Hash] {
				s.t.Fatalf("%s %d of %s is lost", written.Kind, written.Seq, written.Cell.Short())
			}
		}
	})
}

func (s *simulator) assertNoUnauthorizedRead(cell *peer) {
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, written := range s.committed {
			stored := snapshot.GetEntry(written.Cell, written.Ref)
			canDecrypt := stored != nil && snapshot.OpenEntry(stored).Kind != 0
			if canDecrypt && !s.isAuthorized(cell, written) {
				s.t.Fatalf("%s decrypts %s %d of %s", cell.name, written.Kind, written.Seq, written.Cell.Short())
			}
		}
	})
}

// isAuthorized reports whether reader may be able to decrypt written. A grant covers the group's history, except for
// the entries whose writer had received the end of that grant.
func (s *simulator) isAuthorized(reader *peer, written committedEntry) bool {
	if reader == s.owner() || reader.Self() == written.Cell {
		return true
	}
	if slices.Contains(written.revokedCells, reader.Self()) {
		return false
	}
	isActive := func(grant id.Hash) bool { return !slices.Contains(written.endedGrants, grant) }
	if written.Memory != s.groupID {
		return reader.getRole() == identity.RoleMember
	}
	return slices.ContainsFunc(s.grantsByCell[reader.Self()], isActive)
}

func (s *simulator) assertRedactionsErased(cell *peer) {
	for _, stored := range cell.ListEntries() {
		if cell.Trust().Redaction(stored.Hash()) != nil && !stored.IsErased() {
			s.t.Fatalf("%s stores the body of the redacted entry %s", cell.name, stored.Hash().Short())
		}
	}
}

func collectReadableEntries(cell *peer) map[id.Hash]bool {
	hashes := map[id.Hash]bool{}
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for opened := range snapshot.ScanEntries(id.Cell{}, false) {
			hashes[opened.Hash] = true
		}
	})
	return hashes
}

// formatMessages returns the messages and the members of one memory, as reader folds them.
func formatMessages(reader *peer, memoryID id.Hash) string {
	var view strings.Builder
	for _, posted := range reader.ListMessages(memoryID, channels.TeamAddress) {
		fmt.Fprintln(&view, posted.Version.Hash.Short(), posted.Message.Text)
	}
	fmt.Fprintln(&view, reader.GetAccess(memoryID).ListMembers())
	return view.String()
}

// formatView extends formatMessages by the entries of the memory, and all claims.
func formatView(reader *peer, memoryID id.Hash) string {
	var view strings.Builder
	view.WriteString(formatMessages(reader, memoryID))
	reader.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for _, cell := range snapshot.Trust().Cells() {
			for opened := range snapshot.ScanEntries(cell, false) {
				if opened.Memory == memoryID {
					fmt.Fprintln(&view, cell.Short(), opened.Seq, opened.Kind, opened.IsDisplaced)
				}
			}
		}
		for claim := range snapshot.Work.ScanClaims("") {
			fmt.Fprintln(&view, claim.ID.Short(), claim.IsOpened, claim.Holder, claim.Latest(), claim.Note)
			fmt.Fprintln(&view, len(claim.Heads), len(snapshot.ListClaimHistory(claim)))
		}
		fmt.Fprintln(&view, len(snapshot.Work.ListOpenClaims()))
	})
	return view.String()
}
