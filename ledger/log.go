package ledger

import (
	"slices"

	"creatura/ledger/chain"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// cellLog is one cell's log, with the effect of the cell's revocations.
//
// A revocation deletes nothing from the store. It limits two frontiers, Counted and replicated. The entries beyond both
// are in quarantine: stored, but neither counted nor sent to peers.
type cellLog struct {
	chain.Log
	// Counted is what every revocation of the cell pins. The digest and the views contain exactly these entries.
	Counted    chain.Frontier `cbor:"3,keyasint"`
	TotalBytes uint64         `cbor:"4,keyasint"`

	// tips are the tips of Counted.
	tips []id.Ref
	// replicated is what any revocation pins. Of two revocations the one with the earlier pins applies, but a peer
	// needs the entries up to the later pins to verify that both pin the same history.
	replicated chain.Frontier
	// missingPins are pinned and not yet stored, highest first. A revoked cell's log accepts entries only up to them.
	missingPins []id.Ref
	role        identity.Role
	isBase      bool
}

// applyTrust returns the log with its frontiers and tips computed from the stored entries and trust.
func (l cellLog) applyTrust(txn *store.Txn, trust *identity.Trust) cellLog {
	l.Counted = l.FullFrontier()
	l.replicated = l.FullFrontier()
	l.missingPins = nil
	member := trust.Member(l.Cell)
	l.isBase = member.IsBase()
	if member == nil { // A rotation has voided the cell's endorsement.
		l.Counted, l.replicated, l.tips = l.ComputeAncestry(nil), l.ComputeAncestry(nil), nil
		return l
	}
	l.role = member.Role
	if member.IsRevoked() {
		var allStoredPins []chain.Position
		for _, revocation := range member.Revocations {
			storedPins, missingPins := l.LocateAll(txn, revocation.Pins)
			l.Counted = l.Counted.Intersect(l.ComputeAncestry(storedPins))
			l.missingPins = append(l.missingPins, missingPins...)
			allStoredPins = append(allStoredPins, storedPins...)
		}
		l.replicated = l.ComputeAncestry(allStoredPins)
		slices.SortFunc(l.missingPins, id.Ref.Compare)
	}
	l.tips = l.ListTips(txn, l.Counted)
	return l
}

// addBatch stores batch and returns the extended log. Its frontiers are outdated until applyTrust.
func (l cellLog) addBatch(txn *store.Txn, batch entry.Batch, parents []chain.Position) cellLog {
	l.Log = l.AddBatch(txn, batch, parents)
	l.TotalBytes += uint64(len(batch.Bytes()))
	return l
}

// canPrecedePin reports whether the entry with seq can be a missing pin or an ancestor of one.
func (l cellLog) canPrecedePin(seq uint64) bool {
	return len(l.missingPins) > 0 && seq <= l.missingPins[0].Seq
}

// LogStatus describes one cell's log.
type LogStatus struct {
	EntryCount uint64
	// HighestSeq is the highest sequence number that counts.
	HighestSeq uint64
	// DisplacedCount counts the entries that lost their sequence number in a fork.
	DisplacedCount uint64
	// TipCount exceeds one while a fork is open.
	TipCount int
	// SinceForkCount counts the sequence numbers since the log last forked or a fork was closed.
	SinceForkCount uint64
}

// GetLogStatus describes the part of the log of cell that counts.
func (s *Snapshot) GetLogStatus(cell id.Cell) LogStatus {
	log := s.logs.get(cell)
	status := LogStatus{
		EntryCount:     log.CountEntries(log.Counted),
		HighestSeq:     log.Counted.HighestSeq(),
		DisplacedCount: log.CountDisplaced(log.Counted),
		TipCount:       len(log.tips),
	}
	if status.TipCount == 1 {
		lastSegment := log.Segments[len(log.Segments)-1]
		status.SinceForkCount = status.HighestSeq - min(status.HighestSeq, lastSegment.FirstSeq)
	}
	return status
}

// ListPins returns the pins for a revocation of cell at maxSeq: the tips of the counted entries up to that number.
func (s *Snapshot) ListPins(cell id.Cell, maxSeq uint64) []id.Ref {
	log := s.logs.get(cell)
	return log.ListTips(s.txn, log.TruncateFrontier(log.Counted, maxSeq))
}
