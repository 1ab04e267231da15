package work

import (
	"bytes"
	"iter"
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// historyPageEntryCount is how many entries ClaimState.History lists before they move to a separate page, so that the
// cost of a step does not depend on the length of its claim.
const historyPageEntryCount = 32

// dirtyClaim is a claim's state with changes that Flush has yet to write.
type dirtyClaim struct {
	state ClaimState
	// storedKeys are the keys of the state before the changes.
	storedKeys [][]byte
}

// FoldClaim opens a claim.
func (v *View) FoldClaim(opened *entry.Opened, claim *Claim) {
	v.applyToClaim(opened.Hash, opened)
	v.indexSession(claim.Session, opened.Hash)
}

// FoldStep applies a hand-off, a resume or a release to its claim.
func (v *View) FoldStep(opened *entry.Opened, content Stepper) {
	v.applyToClaim(content.step().Claim, opened)
	if resume, ok := content.(*Resume); ok {
		v.indexSession(resume.Session, resume.Claim)
	}
}

// FoldProgress applies progress to its claim, and records the turns that it imported.
func (v *View) FoldProgress(opened *entry.Opened, progress *Progress) {
	v.applyToClaim(progress.Claim, opened)
	for _, turnID := range progress.TurnIDs {
		v.txn.PutBytes(store.ImportedTurns.Key(store.EncodeUint64(turnID)), nil)
	}
}

func (v *View) applyToClaim(claimID id.Hash, opened *entry.Opened) {
	claim := v.editClaim(claimID, opened.Kind)
	claim.applyEntry(opened)
	if claim.Task != (id.Hash{}) && (opened.Kind == entry.KindClaim || opened.Kind == entry.KindRelease) {
		v.recordTaskClaim(claim)
	}
	v.pendingBytes += len(opened.Content) + 2*len(opened.Hash)
}

// editClaim returns the buffered state of claimID, for an entry of kind to change.
func (v *View) editClaim(claimID id.Hash, kind entry.Kind) *ClaimState {
	if dirty := v.dirtyClaims[claimID]; dirty != nil {
		return &dirty.state
	}
	dirty := &dirtyClaim{state: ClaimState{ID: claimID}}
	// Before its Claim entry a claim can only be an orphan. That table is in memory, so this avoids a disk read.
	if kind != entry.KindClaim || v.txn.Has(store.OrphanClaims.Key(claimID[:])) {
		if stored := v.GetClaim(claimID); stored != nil {
			dirty.state = stored.clone()
			dirty.storedKeys = stored.listStoreKeys()
			v.pendingBytes += stored.estimateBytes()
		}
	}
	if v.dirtyClaims == nil {
		v.dirtyClaims = map[id.Hash]*dirtyClaim{}
	}
	v.dirtyClaims[claimID] = dirty
	return &dirty.state
}

// listStoreKeys returns the claim's key in OpenClaims or Claims, and those in any secondary indexes.
func (s *ClaimState) listStoreKeys() [][]byte {
	latest := s.Latest()
	switch {
	case !s.IsOpened:
		return [][]byte{store.Claims.Key(s.ID[:]), store.OrphanClaims.Key(s.ID[:])}
	case !s.IsEnded():
		return [][]byte{store.OpenClaims.Key(s.ID[:])}
	case latest.IsWorkerDead, latest.Kind == entry.KindHandOff && !latest.IsAutomatic:
		unfinishedKey := store.UnfinishedClaims.Key(store.EncodeUint64(uint64(latest.Rank.Time)), s.ID[:])
		return [][]byte{store.Claims.Key(s.ID[:]), unfinishedKey, s.makeEndedKey()}
	case latest.IsReplaced:
		return [][]byte{store.Claims.Key(s.ID[:])}
	default:
		return [][]byte{store.Claims.Key(s.ID[:]), s.makeEndedKey()}
	}
}

// PendingBytes returns an estimate of how many bytes Flush will write.
func (v *View) PendingBytes() int { return v.pendingBytes }

// Flush writes the buffered claim states to the transaction.
func (v *View) Flush() {
	for _, dirty := range v.dirtyClaims {
		v.writeClaim(&dirty.state, dirty.storedKeys)
	}
	v.dirtyClaims = nil
	v.pendingBytes = 0
	v.lastReadClaim = nil
}

func (v *View) writeClaim(claim *ClaimState, oldKeys [][]byte) {
	entryCount := 0
	for _, logRange := range claim.History {
		entryCount += len(logRange.Seqs)
	}
	if entryCount >= historyPageEntryCount {
		v.txn.Put(makeHistoryPageKey(claim, claim.PageCount), claim.History)
		claim.History = nil
		claim.PageCount++
	}

	newKeys := claim.listStoreKeys()
	for _, oldKey := range oldKeys {
		if !slices.ContainsFunc(newKeys, func(key []byte) bool { return bytes.Equal(key, oldKey) }) {
			v.txn.Delete(oldKey)
		}
	}
	encoded := codec.Encode(claim)
	for _, key := range newKeys {
		if bytes.HasPrefix(key, store.EndedClaims.Key()) {
			v.txn.PutBytes(key, nil)
		} else {
			v.txn.PutBytes(key, encoded)
		}
	}
}

func makeHistoryPageKey(claim *ClaimState, pageIndex int) []byte {
	return store.ClaimHistories.Key(claim.ID[:], store.EncodeUint64(uint64(pageIndex)))
}

// GetClaim returns the state of claimID, or nil if none of its entries was folded.
func (v *View) GetClaim(claimID id.Hash) *ClaimState {
	if dirty := v.dirtyClaims[claimID]; dirty != nil {
		return &dirty.state
	}
	if v.lastReadClaim != nil && v.lastReadClaim.ID == claimID {
		return v.lastReadClaim
	}
	// OpenClaims comes first because it is in memory.
	encoded, found := v.txn.GetBytes(store.OpenClaims.Key(claimID[:]))
	if !found {
		encoded, found = v.txn.GetBytes(store.Claims.Key(claimID[:]))
	}
	if !found {
		return nil
	}
	claim := &ClaimState{ID: claimID}
	if !v.txn.Decode(encoded, claim) {
		return nil
	}
	v.lastReadClaim = claim
	return claim
}

// ScanClaims yields every claim whose id has prefix, which may be empty.
func (v *View) ScanClaims(prefix id.Prefix) iter.Seq[*ClaimState] {
	keyPrefix := prefix.Bytes()
	return func(yield func(*ClaimState) bool) {
		if len(keyPrefix) == len(id.Hash{}) {
			if claim := v.GetClaim(id.Hash(keyPrefix)); claim != nil {
				yield(claim)
			}
			return
		}
		v.Flush()
		for _, table := range []store.Table{store.OpenClaims, store.Claims} {
			for keySuffix, claim := range store.ScanValues[ClaimState](v.txn, table.Key(keyPrefix)) {
				copy(claim.ID[:], keyPrefix)
				copy(claim.ID[len(keyPrefix):], keySuffix)
				if prefix.Matches(claim.ID) && !yield(claim) {
					return
				}
			}
		}
	}
}

// ListOpenClaims returns the claims that are neither handed off nor released.
func (v *View) ListOpenClaims() []*ClaimState { return v.listClaims(store.OpenClaims, nil) }

// ListUnfinishedSince returns the claims that were deliberately handed off, or whose worker died, at or after since.
func (v *View) ListUnfinishedSince(since entry.Time) []*ClaimState {
	return v.listClaims(store.UnfinishedClaims, store.EncodeUint64(uint64(since)))
}

// IsSuperseded reports whether claim is for a task that has since been closed, or taken by another claim. The
// end of a run supersedes nothing, so that anyone can resume what its agent has handed off.
func (v *View) IsSuperseded(claim *ClaimState, isActive func(id.Cell) bool) bool {
	task := v.GetTask(claim.Task)
	return task != nil && !task.IsRun() && (task.IsClosed() || v.FindHolder(task, isActive) != nil)
}

// listClaims returns the states in table from startKey on. The table's keys must end in the claim's id.
func (v *View) listClaims(table store.Table, startKey []byte) []*ClaimState {
	v.Flush()
	var claims []*ClaimState
	for key, value := range v.txn.ScanFrom(table.Key(), table.Key(startKey)) {
		claim := &ClaimState{ID: id.Hash(key[len(key)-len(id.Hash{}):])}
		if v.txn.Decode(value, claim) {
			claims = append(claims, claim)
		}
	}
	return claims
}

// ListHistory returns the locations of all entries of claim, including its files.
func (v *View) ListHistory(claim *ClaimState) []LogRange {
	var ranges []LogRange
	for pageIndex := range claim.PageCount {
		var page []LogRange
		v.txn.Get(makeHistoryPageKey(claim, pageIndex), &page)
		ranges = append(ranges, page...)
	}
	for _, fileRange := range store.ScanValues[LogRange](v.txn, store.ClaimFiles.Key(claim.ID[:])) {
		ranges = append(ranges, *fileRange)
	}
	return append(ranges, claim.History...)
}

// IsTurnImported reports whether any cell has imported the turn with turnID.
func (v *View) IsTurnImported(turnID uint64) bool {
	return v.txn.Has(store.ImportedTurns.Key(store.EncodeUint64(turnID)))
}
