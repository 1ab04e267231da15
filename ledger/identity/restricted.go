package identity

import (
	"slices"

	"creatura/ledger/cellmap"
	"creatura/ledger/id"
)

// restrictedHistories has the records about reporters and guests. A fleet gains some with every CI job, so nothing that
// is done routinely visits them all.
type restrictedHistories = cellmap.Map[cellHistory, *bucketSummary]

type bucketSummary struct {
	digest cellmap.Digest
	// candidateCells are those that may be active, according to their own records.
	candidateCells []id.Cell
	// useCounts counts the admitted cells by invite.
	useCounts map[id.Hash]int
}

func summarizeHistories(items []cellmap.Item[cellHistory]) *bucketSummary {
	summary := &bucketSummary{useCounts: map[id.Hash]int{}}
	var hashes []byte
	for _, item := range items {
		var invites []id.Hash
		for _, decoded := range *item.Value {
			hashes = append(hashes, decoded.hash[:]...)
			admission, isAdmission := decoded.statement.(*Admission)
			if isAdmission && !slices.Contains(invites, admission.Application.Invite) {
				invites = append(invites, admission.Application.Invite)
				summary.useCounts[admission.Application.Invite]++
			}
		}
		if !item.Value.hasDeparted(item.Cell) {
			summary.candidateCells = append(summary.candidateCells, item.Cell)
		}
	}
	summary.digest = cellmap.ComputeDigest(hashes)
	return summary
}

// hasDeparted reports whether cell has left, or has a retirement that no return can cancel.
func (h cellHistory) hasDeparted(cell id.Cell) bool {
	var returnEpoch uint32
	for _, decoded := range h {
		if returned, isReturn := decoded.statement.(*Return); isReturn {
			returnEpoch = max(returnEpoch, returned.Epoch)
		}
	}
	return slices.ContainsFunc(h, func(decoded *decodedRecord) bool {
		departure, isDeparture := decoded.statement.(*Departure)
		return isDeparture && (decoded.signer == cell || departure.Epoch >= returnEpoch)
	})
}

// findRestrictedSubject returns the reporter or guest that decoded is about, if it is about one.
func findRestrictedSubject(decoded *decodedRecord) (id.Cell, bool) {
	statement, isAboutCell := decoded.statement.(cellStatement)
	if !isAboutCell {
		return id.Cell{}, false
	}
	subject := statement.getSubject()
	return subject.Cell, subject.Role.IsRestricted()
}

// getHistory returns the records that have cell as their subject.
func (t *Trust) getHistory(cell id.Cell) cellHistory {
	if history := t.restricted.Get(cell); history != nil && t.members[cell] == nil {
		return *history
	}
	return t.histories[cell]
}

func (t *Trust) computeRecordDigests() cellmap.Digests {
	digests := cellmap.Digests{}
	for bucketIndex, summary := range t.restricted.Summaries() {
		digests[bucketIndex] = summary.digest
	}
	return digests
}

// BucketDigests returns the digests of the records about reporters and guests. The caller must not modify them.
func (t *Trust) BucketDigests() cellmap.Digests { return t.getBucketDigests() }

// ListBucketRecords returns the records about the reporters and guests in the given buckets.
func (t *Trust) ListBucketRecords(bucketIndexes []byte) []Record {
	var records []Record
	for _, bucketIndex := range bucketIndexes {
		for _, item := range t.restricted.ListItems(bucketIndex) {
			records = append(records, listRecords(*item.Value)...)
		}
	}
	return records
}

// IsGuestCreatura reports whether creatura is that of a guest.
func (t *Trust) IsGuestCreatura(creatura id.Creatura) bool {
	return slices.ContainsFunc(t.restricted.ListItems(creatura[0]), func(item cellmap.Item[cellHistory]) bool {
		return id.Creatura(item.Cell[:]) == creatura && t.GetRole(item.Cell) == RoleGuest
	})
}
