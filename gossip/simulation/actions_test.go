package simulation

import (
	"errors"
	"fmt"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/work"
)

func (s *simulator) joinCell() {
	cell := s.fleet.NewCells(1)[0]
	_, err := s.owner().AddRecords(s.fleet.Records...)
	requireNoError(s.t, err)
	wraps, err := s.owner().WrapAllKeys(cell.Self())
	requireNoError(s.t, err)
	requireNoError(s.t, cell.AcceptJoinResponse(&identity.JoinResponse{Wraps: wraps}))
	joined := s.addPeer(cell)
	joined.isByzantine = s.random.IntN(4) == 0
}

// restartOrRestore restarts target, takes a backup of it, or restores its backup.
func (s *simulator) restartOrRestore(target *peer) {
	switch {
	case target == s.owner() || s.random.IntN(4) == 0:
		target.Restart()
	case target.backup == nil:
		target.backup = target.Clone()
	default:
		disk := &peer{Cell: target.Cell, name: "replaced disk of " + target.name, isByzantine: target.isByzantine}
		s.replacedDisks = append(s.replacedDisks, disk)
		target.OnAppend(func([]byte) {})
		target.Cell = target.backup
		target.backup = nil
	}
	s.enableGossip(target)
}

// runOwnerAction redacts an entry, revokes target, or changes the access of target to the group.
func (s *simulator) runOwnerAction(target *peer) {
	owner := s.owner()
	cell := target.Self()
	s.recordValidCells()
	switch action := s.random.IntN(10); {
	case action == 0 && len(s.committed) > 0:
		redacted := pickRandom(s.random, s.committed)
		_, err := owner.AddRecords(s.fleet.Sign(&identity.Redaction{Cell: redacted.Cell, Entry: redacted.Ref}))
		requireNoError(s.t, err)
	case target == owner:
	case owner.Trust().Member(cell) == nil:
	case action == 1 || action == 2 && target.isByzantine:
		cutoffSeqs := []uint64{entry.MaxSeq, s.random.Uint64N(12)}
		s.revocationsByCell[cell] = append(
			s.revocationsByCell[cell],
			owner.Revoke(cell, pickRandom(s.random, cutoffSeqs)),
		)
	case !owner.Trust().IsActive(cell) || target.getRole() == identity.RoleReporter:
	case action < 6 && owner.GetAccess(s.groupID).CanRead(cell):
		owner.Unshare(s.groupID, target.Cell)
	default:
		canWrite := action > 3
		owner.Share(s.groupID, target.Cell, canWrite)
		s.grantsByCell[cell] = append(s.grantsByCell[cell], owner.GetAccess(s.groupID).ListGrants(cell, false)...)
	}
}

func (s *simulator) reconcileKeys(cell *peer) {
	_, err := cell.ReturnIfRetired()
	requireNoError(s.t, err)
	if err := cell.ReconcileKeys(); !errors.Is(err, ledger.ErrNotMember) {
		requireNoError(s.t, err)
	}
}

// writeEntry appends a random valid entry to the log of writer.
func (s *simulator) writeEntry(writer *peer) {
	var written committedEntry
	writer.Clock += 1e6
	err := writer.Update(func(tx *ledger.Tx) error {
		targetMemory := tx.FleetMemory()
		var claim *work.ClaimState
		if len(s.claimIDs) > 0 {
			claim = tx.Work.GetClaim(pickRandom(s.random, s.claimIDs))
		}
		text := fmt.Sprint("at ", s.step)
		var err error
		switch action := s.random.IntN(10); {
		case action < 5:
			group := tx.GetMemory(s.groupID)
			if action > 0 && group.CanWrite(writer.Self()) {
				targetMemory = group
			}
			channel := tx.Channels().GetChannel(targetMemory, channels.TeamAddress)
			message := &channels.Message{Target: channel.Target(), Order: channel.Order.Next(writer.Clock), Text: text}
			written.Opened, err = tx.AppendIn(targetMemory, message, writer.Clock)
		case claim == nil || action == 5:
			written.Opened, err = tx.Append(&work.Claim{Goal: text}, writer.Clock)
		default:
			written.Opened, err = tx.Append(s.pickClaimUpdate(claim, text), writer.Clock)
		}
		written.revokedCells = s.listExcludedCells(tx.Trust())
		written.endedGrants = targetMemory.NewKey(writer.Self()).EndedGrants
		return err
	})
	isForbidden := errors.Is(err, ledger.ErrReporter) || errors.Is(err, ledger.ErrGuest) ||
		errors.Is(err, ledger.ErrNotWritable)
	if errors.Is(err, ledger.ErrNotMember) || isForbidden && writer.getRole().IsRestricted() {
		return
	}
	requireNoError(s.t, err)
	if written.Kind == entry.KindClaim {
		s.claimIDs = append(s.claimIDs, written.Hash)
	}
	if !writer.isByzantine {
		s.committed = append(s.committed, written)
	}
}

func (s *simulator) pickClaimUpdate(claim *work.ClaimState, text string) entry.Content {
	return pickRandom(s.random, []entry.Content{
		&work.Progress{Step: claim.NextStep(), Row: text},
		&work.HandOff{Step: claim.NextStep()},
		&work.Release{Step: claim.NextStep()},
		claim.NewResume(work.SessionContext{}),
	})
}

// runByzantineAction makes attacker write and publish entries that a correct node never would.
func (s *simulator) runByzantineAction(attacker *peer) {
	var batches [][]byte
	tips := attacker.ListTips()
	action := s.random.IntN(6)
	if attacker.getRole().IsRestricted() && action >= 3 {
		if attacker.isActive() {
			s.writeOutsideRole(attacker)
		}
		return
	}
	switch action {
	case 0:
		first, second := attacker.ForkAtInvalidSignature()
		batches = append(batches, first, second)
	case 1: // a fork under an unknown key
		batches = append(batches, attacker.ForgeEntry(tips, id.Key{1}, []byte("one")))
		batches = append(batches, attacker.ForgeEntry(tips, id.Key{1}, []byte("another")))
	case 2: // an entry whose parent does not exist
		missingParent := id.Ref{Seq: 1 + s.random.Uint64N(9)}
		batches = append(batches, attacker.ForgeEntry([]id.Ref{missingParent}, id.Key{}, []byte("x")))
	case 3: // a body that does not match its kind
		if attacker.isActive() {
			kind := entry.Kind(s.random.IntN(40))
			body := pickRandom(s.random, [][]byte{{0xa0}, {0xa1, 1, 1}, {0x80}})
			attacker.AppendEntries(ledgertest.RawContent{EntryKind: kind, CBOR: body})
		}
	case 4: // a grant by a cell that is not the steward
		if attacker.isActive() {
			attacker.AppendEntries(
				&memory.Share{Memory: s.groupID, Term: s.groupID, Cell: attacker.Self(), CanWrite: true},
			)
		}
	case 5:
		if len(s.committed) > 0 {
			batches = append(batches, attacker.ForgeEntry(tips, id.Key{}, codec.Encode(s.buildInvalidWrap())))
		}
	}
	for _, batch := range batches {
		_, _ = attacker.Merge(batch)
		s.publishBatch(attacker, batch)
	}
}

// buildInvalidWrap returns a key wrap with an invalid secret, and a request for a key regardless of access.
func (s *simulator) buildInvalidWrap() memory.Wrap {
	target := pickRandom(s.random, s.committed)
	recipient := pickRandom(s.random, s.listCells())
	return memory.Wrap{
		Keys:     []memory.KeyMetadata{{ID: target.Key, Memory: target.Memory, Writer: target.Cell}},
		Requests: []memory.KeyRequest{{Key: target.Key}},
		Boxes:    []memory.Box{{Recipient: recipient.Self(), Secrets: []byte("junk")}},
	}
}
