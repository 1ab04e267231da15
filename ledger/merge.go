package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"creatura/ledger/chain"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/kinds"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

const (
	// maxSegmentCount limits how often one log may fork. An honest cell forks a few times at most, so a cell that
	// reaches the limit should be revoked.
	maxSegmentCount = 1024

	// These limit what one transaction merges.
	maxMergeBatchCount = 32
	maxMergeBytes      = 4 << 20
)

// Reasons why entries are not added.
var (
	// ErrRejected marks input that no honest peer sends.
	ErrRejected     = errors.New("rejected")
	ErrRevokedEntry = errors.New("the owner revoked the cell before this entry")
	ErrQuota        = errors.New("the fleet's quota of ledger bytes is exhausted")

	errUnendorsed       = errors.New("the owner has not endorsed the cell")
	errUnauthenticated  = errors.New("the owner has not endorsed the cell, or no valid signature covers the entry")
	errMissingRedaction = errors.New("a body is erased without a redaction")
)

// MergeResult counts the outcomes of a merge. Entries that were already stored are in no count.
type MergeResult struct {
	RecordCount int
	AddedCount  int
	// PendingCount entries cannot be validated yet. They are buffered in memory, up to a limit, and are added when
	// their dependencies arrive.
	PendingCount int
	DroppedCount int
	// Reason explains the first entry that is pending or was dropped.
	Reason error
}

// Add adds the counts of other to r.
func (r *MergeResult) Add(other MergeResult) {
	r.RecordCount += other.RecordCount
	r.AddedCount += other.AddedCount
	r.PendingCount += other.PendingCount
	r.DroppedCount += other.DroppedCount
	r.Reason = cmp.Or(r.Reason, other.Reason)
}

// Merge adds one encoded batch from an untrusted source. Batches may arrive in any order and any number of times. An
// error means that the store failed or, with ErrRejected, that the batch is malformed, forged or of another fleet.
func (l *Ledger) Merge(batch []byte) (MergeResult, error) {
	incoming, err := l.merger.parseBatch(batch, entry.ParseBatch)
	if err != nil {
		return MergeResult{}, err
	}
	return l.merger.mergeBatches([]*incomingBatch{incoming})
}

// merger verifies and commits the entries of other writers.
type merger struct {
	ledger *Ledger
	// pending is guarded by Ledger.writerMu.
	pending pendingBuffer
}

// incomingBatch is a received batch, with the results of the work that needs no lock.
type incomingBatch struct {
	entry.Batch
	isAuthentic bool
	// hasAuthenticChild is set if an authentic entry references the batch's tip.
	hasAuthenticChild bool
	// keys are the keys that the batch's wraps hold for this cell.
	keys []*memory.Key
	// opened is parallel to Entries, with the zero value for an entry that was not decoded. It is nil at a hub.
	opened []entry.Opened
}

// parseBatch parses and verifies encoded. It needs no lock.
func (m *merger) parseBatch(encoded []byte, parse func([]byte) (entry.Batch, error)) (*incomingBatch, error) {
	batch, err := parse(encoded)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRejected, err)
	}
	incoming := &incomingBatch{Batch: batch}
	if err := m.verifyBatch(incoming); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRejected, wrapBatchError(batch, err))
	}
	return incoming, nil
}

// wrapBatchError prefixes err with the tip of batch.
func wrapBatchError(batch entry.Batch, err error) error {
	return fmt.Errorf("entry %d of cell %s: %w", batch.Tip().Seq, batch.Cell().Short(), err)
}

// verifyBatch authenticates incoming by its last entry, and decodes the entries whose keys are known. If a later trust
// record or entry could still authenticate the batch, it returns nil without setting isAuthentic.
func (m *merger) verifyBatch(incoming *incomingBatch) error {
	current := m.ledger.state.Load()
	if incoming.Entries[0].Fleet() != current.trust.Fleet() {
		return identity.ErrOtherFleet
	}
	member := current.trust.Member(incoming.Cell())
	if incoming.isAuthentic || member == nil {
		return nil
	}
	pinsTip := func(revocation *identity.Revocation) bool { return slices.Contains(revocation.Pins, incoming.Tip()) }
	if !incoming.hasAuthenticChild && !slices.ContainsFunc(member.Revocations, pinsTip) {
		if err := incoming.Entries[incoming.Len()-1].Verify(member.Keys.Signing); err != nil {
			if member.IsRevoked() {
				return nil // The owner may have pinned a branch that forks at this entry, which authenticates it.
			}
			return err
		}
	}
	incoming.isAuthentic = true
	if m.ledger.options.Self != nil {
		m.decodeBatch(current, incoming)
	}
	return nil
}

func (m *merger) decodeBatch(current *state, incoming *incomingBatch) {
	incoming.opened = make([]entry.Opened, incoming.Len())
	var decoder entryDecoder
	for i, sealed := range incoming.Entries {
		if sealed.IsWrap() {
			incoming.keys = append(incoming.keys, m.ledger.unwrapKeys(current, sealed.Body())...)
			continue
		}
		opened, err := current.decodeEntry(&decoder, sealed, incoming.Hashes[i], kinds.DecodeForFold)
		if err == nil {
			incoming.opened[i] = opened
		}
	}
}

// mergeBatches commits batches, and then retries the pending batches that may have depended on them.
func (m *merger) mergeBatches(batches []*incomingBatch) (MergeResult, error) {
	m.ledger.writerMu.Lock()
	defer m.ledger.unlockWriter()
	result, err := m.commitBatches(batches)
	if err != nil {
		return result, err
	}
	// An authentic batch of a revoked cell can authenticate its pending parent, even if it is pending itself.
	canAuthenticateParent := func(incoming *incomingBatch) bool {
		return incoming.isAuthentic && m.ledger.Trust().Member(incoming.Cell()).IsRevoked()
	}
	needsRetry := result.AddedCount > 0 ||
		(result.PendingCount > 0 && slices.ContainsFunc(batches, canAuthenticateParent))
	if !needsRetry {
		return result, nil
	}
	return result, m.retryPending(func(cell id.Cell) bool {
		return slices.ContainsFunc(batches, func(incoming *incomingBatch) bool { return incoming.Cell() == cell })
	})
}

// commitBatches stores batches in one transaction, and buffers those that are pending. The caller holds
// Ledger.writerMu.
func (m *merger) commitBatches(batches []*incomingBatch) (MergeResult, error) {
	// An endorsement may have arrived since the batches were last verified.
	isInvalid := func(incoming *incomingBatch) bool { return m.verifyBatch(incoming) != nil }
	batches = slices.DeleteFunc(slices.Clone(batches), isInvalid)

	var result MergeResult
	var pending []*incomingBatch
	tryCommit := func(defersFolds bool) error {
		return m.ledger.commitAndFold(func(tx *Tx) error {
			result, pending = tx.storeBatches(batches, defersFolds)
			return nil
		})
	}
	err := tryCommit(false)
	if errors.Is(err, store.ErrTooBig) {
		err = tryCommit(true) // The entries always fit a transaction, but their views may not.
	}
	if errors.Is(err, store.ErrTooBig) && len(batches) > 1 { // Nor may the keys that they bring.
		return m.commitHalves(batches)
	}
	if err != nil {
		return MergeResult{}, err
	}
	m.pending.addBatches(pending)
	return result, nil
}

// commitHalves is commitBatches with a separate transaction for each half of batches.
func (m *merger) commitHalves(batches []*incomingBatch) (MergeResult, error) {
	total, err := m.commitBatches(batches[:len(batches)/2])
	if err != nil {
		return total, err
	}
	second, err := m.commitBatches(batches[len(batches)/2:])
	total.Add(second)
	return total, err
}

// storeBatches adds the keys and then the entries of batches. It returns the batches that have pending entries.
func (tx *Tx) storeBatches(batches []*incomingBatch, defersFolds bool) (MergeResult, []*incomingBatch) {
	for _, incoming := range batches {
		if incoming.isAuthentic && tx.canAcceptEntries(incoming.Cell()) {
			for _, key := range incoming.keys {
				tx.addKey(key)
			}
		}
	}
	var total MergeResult
	var pending []*incomingBatch
	for _, incoming := range batches {
		result := tx.storeBatch(incoming, defersFolds)
		total.Add(result)
		if result.PendingCount > 0 {
			pending = append(pending, incoming)
		}
	}
	return total, pending
}

func (tx *Tx) canAcceptEntries(cell id.Cell) bool {
	return !tx.trust.Member(cell).IsRevoked() || len(tx.getLog(tx.txn, cell).missingPins) > 0
}

// storeBatch stores the entries of incoming that are new and permitted.
func (tx *Tx) storeBatch(incoming *incomingBatch, defersFolds bool) MergeResult {
	if !incoming.isAuthentic {
		return MergeResult{PendingCount: incoming.Len(), Reason: wrapBatchError(incoming.Batch, errUnauthenticated)}
	}
	log := tx.getLog(tx.txn, incoming.Cell())
	isRevoked := tx.trust.Member(incoming.Cell()).IsRevoked()
	tx.restoreBodies(log, incoming.Batch)
	start := log.CountStored(tx.txn, incoming.Batch)
	end := incoming.Len()
	for isRevoked && end > start && !log.canPrecedePin(incoming.Entries[end-1].Seq()) {
		end--
	}
	result := MergeResult{DroppedCount: incoming.Len() - end}
	if result.DroppedCount > 0 {
		result.Reason = wrapBatchError(incoming.Batch, ErrRevokedEntry)
	}
	if start == end {
		return result
	}

	batch, parents, err := tx.validateBatch(log, incoming.Slice(start, end))
	switch {
	case errors.Is(err, chain.ErrGap), errors.Is(err, errMissingRedaction):
		result.Add(MergeResult{PendingCount: end - start, Reason: wrapBatchError(incoming.Batch, err)})
	case err != nil:
		result.Add(MergeResult{DroppedCount: end - start, Reason: wrapBatchError(incoming.Batch, err)})
	case isRevoked || defersFolds:
		result.AddedCount = batch.Len()
		tx.putUnfoldedLog(log.addBatch(tx.txn, batch, parents))
	default:
		result.AddedCount = batch.Len()
		tx.putLog(log.addBatch(tx.txn, batch, parents))
		if incoming.opened != nil {
			tx.foldBatch(batch, incoming.opened[start:end])
		}
	}
	return result
}

// validateBatch checks that a batch of new entries can be added to log. It returns the batch as it is to be stored, and
// the positions of its parents.
func (tx *Tx) validateBatch(log cellLog, batch entry.Batch) (entry.Batch, []chain.Position, error) {
	parents, err := log.FindParents(tx.txn, batch.Entries[0])
	if err != nil {
		return entry.Batch{}, nil, err
	}
	segmentLimit := maxSegmentCount
	if len(log.missingPins) > 0 {
		segmentLimit *= 2 // An attacker who exhausted the limit must not be able to block the pinned entries.
	}
	if !log.ExtendsSegment(parents) && len(log.Segments) >= segmentLimit {
		return entry.Batch{}, nil, fmt.Errorf("the log has reached the limit of %d forks", segmentLimit)
	}
	quotaBytes := tx.ledger.options.QuotaBytes
	if quotaBytes > 0 && tx.computeSummary().TotalBytes+uint64(len(batch.Bytes())) > quotaBytes {
		return entry.Batch{}, nil, ErrQuota
	}
	batch, err = tx.eraseRedactedBodies(batch)
	return batch, parents, err
}

// foldBatch folds batch, and reuses the entries in opened that were decoded before the lock was acquired.
func (tx *Tx) foldBatch(batch entry.Batch, opened []entry.Opened) {
	for i, sealed := range batch.Entries {
		if opened[i].Seq == 0 || sealed.IsErased() {
			tx.foldSealed(sealed, batch.Hashes[i])
		} else {
			tx.foldOpened(&opened[i])
		}
	}
}
