package turns

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
)

// maxRateLimitCount bounds the windows that a fold takes from one entry.
const maxRateLimitCount = 8

// View reads and updates the views within one transaction. The result of its folds does not depend on their order.
type View struct{ txn *store.Txn }

// NewView returns the views of txn.
func NewView(txn *store.Txn) View { return View{txn: txn} }

// RecordedSample is the winning revision of a sample, with its origin.
type RecordedSample struct {
	_                   struct{} `cbor:",toarray"`
	Sample              Sample
	Cell                id.Cell
	Tool, Repo, Session string
}

// outranks is a total order, so that every cell picks the same of two concurrent revisions.
func (r *RecordedSample) outranks(other *RecordedSample) bool {
	return cmp.Or(
		cmp.Compare(r.Sample.Revision, other.Sample.Revision),
		cmp.Compare(r.Sample.Counts.SumTokens(), other.Sample.Counts.SumTokens()),
		bytes.Compare(codec.Encode(r), codec.Encode(other)),
	) > 0
}

func truncateLabel(label string) string { return label[:min(len(label), MaxLabelBytes)] }

// FoldUsage replaces each sample that usage revises, and adjusts the totals.
func (v View) FoldUsage(opened *entry.Opened, usage *Usage) {
	v.indexEntry(opened, usage.ID)
	for _, sample := range usage.Samples[:min(len(usage.Samples), MaxSampleCount)] {
		sample.Model = truncateLabel(sample.Model)
		candidate := &RecordedSample{
			Sample:  sample,
			Cell:    opened.Cell,
			Tool:    truncateLabel(usage.Tool),
			Repo:    truncateLabel(usage.Repo),
			Session: truncateLabel(usage.ID),
		}
		if replaced := v.GetSample(sample.ID); replaced != nil {
			if !candidate.outranks(replaced) {
				continue
			}
			v.addToTotals(replaced, replaced.Sample.Counts.Negate())
		}
		v.addToTotals(candidate, sample.Counts)
		v.txn.Put(store.UsageSamples.Key(store.EncodeUint64(sample.ID)), candidate)
	}
	for _, limit := range usage.RateLimits[:min(len(usage.RateLimits), maxRateLimitCount)] {
		key := store.RateLimits.Key(
			opened.Cell[:],
			encodeLabel(usage.Tool),
			store.EncodeUint64(uint64(limit.WindowMinutes)),
		)
		stored := store.Edit[RateLimit](v.txn, key)
		order := cmp.Or(
			cmp.Compare(limit.ObservedAt, stored.ObservedAt),
			bytes.Compare(codec.Encode(limit), codec.Encode(stored)),
		)
		if order > 0 {
			*stored = limit
		}
	}
}

func (v View) addToTotals(recorded *RecordedSample, counts Counts) {
	sample := &recorded.Sample
	group := Group{
		Cell:    recorded.Cell,
		Tool:    recorded.Tool,
		Repo:    recorded.Repo,
		Model:   sample.Model,
		HasCost: sample.Counts.CostNanoUSD != 0,
	}.encode()
	day := encodeDay(sample.Time)
	session := encodeLabel(recorded.Session)
	store.Edit[intervalCounts](v.txn, store.DailyUsage.Key(day, group)).add(sample.Time, counts)
	store.Edit[intervalCounts](v.txn, store.SessionUsage.Key(day, session, group)).add(sample.Time, counts)
	store.Edit[struct{}](v.txn, store.SessionDays.Key(session, day)) // Unlike a Put, it writes the key once.
}

// FoldOutput records how many results of a turn are in the ledger.
func (v View) FoldOutput(opened *entry.Opened, output *Output) {
	v.indexEntry(opened, output.ID)
	if output.EndIndex > v.CountResults(output.TurnID) {
		v.txn.Put(store.TurnResults.Key(store.EncodeUint64(output.TurnID)), output.EndIndex)
	}
}

func (v View) indexEntry(opened *entry.Opened, session string) {
	key := makeSessionEntriesPrefix(session, opened.Kind)
	v.txn.PutBytes(binary.BigEndian.AppendUint64(append(key, opened.Cell[:]...), opened.Seq), nil)
}

func makeSessionEntriesPrefix(session string, kind entry.Kind) []byte {
	return store.SessionEntries.Key(encodeLabel(session), []byte{byte(kind)})
}

// GetSample returns nil if no sample has sampleID.
func (v View) GetSample(sampleID uint64) *RecordedSample {
	recorded := new(RecordedSample)
	if !v.txn.Get(store.UsageSamples.Key(store.EncodeUint64(sampleID)), recorded) {
		return nil
	}
	return recorded
}

// CountResults returns how many results of the turn with turnID are recorded.
func (v View) CountResults(turnID uint64) uint32 {
	var count uint32
	v.txn.Get(store.TurnResults.Key(store.EncodeUint64(turnID)), &count)
	return count
}

// ScanSessionEntries yields the cell and the sequence number of each Usage or Output entry of session.
func (v View) ScanSessionEntries(session string, kind entry.Kind) iter.Seq2[id.Cell, uint64] {
	prefix := makeSessionEntriesPrefix(session, kind)
	return func(yield func(id.Cell, uint64) bool) {
		for key := range v.txn.ScanKeys(prefix, prefix) {
			location := key[len(prefix):]
			if !yield(id.Cell(location), binary.BigEndian.Uint64(location[len(id.Cell{}):])) {
				return
			}
		}
	}
}

// HasUsage reports whether session has a Usage entry.
func (v View) HasUsage(session string) bool {
	for range v.ScanSessionEntries(session, entry.KindUsage) {
		return true
	}
	return false
}

// ScanBlocks yields the usage of all sessions together, from the UTC day of since on.
func (v View) ScanBlocks(since entry.Time) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		counts := new(intervalCounts)
		for key, value := range v.txn.ScanFrom(store.DailyUsage.Key(), store.DailyUsage.Key(encodeDay(since))) {
			key = key[len(store.DailyUsage):]
			if !v.txn.Decode(value, counts) || !yield(Block{decodeGroup(key[dayKeyBytes:]), decodeDay(key), counts}) {
				return
			}
		}
	}
}

// ScanBlocksBySession yields the usage of each session with its ID, from the UTC day of since on.
func (v View) ScanBlocksBySession(since entry.Time) iter.Seq2[string, Block] {
	return v.scanSessionUsage(store.SessionUsage.Key(), store.SessionUsage.Key(encodeDay(since)))
}

// ScanSessionBlocks yields all usage of session.
func (v View) ScanSessionBlocks(session string) iter.Seq[Block] {
	label := encodeLabel(session)
	daysPrefix := store.SessionDays.Key(label)
	return func(yield func(Block) bool) {
		for dayKey := range v.txn.ScanKeys(daysPrefix, daysPrefix) {
			prefix := store.SessionUsage.Key(dayKey[len(daysPrefix):], label)
			for _, block := range v.scanSessionUsage(prefix, prefix) {
				if !yield(block) {
					return
				}
			}
		}
	}
}

func (v View) scanSessionUsage(prefix, start []byte) iter.Seq2[string, Block] {
	return func(yield func(string, Block) bool) {
		counts := new(intervalCounts)
		for key, value := range v.txn.ScanFrom(prefix, start) {
			key = key[len(store.SessionUsage):]
			session, group := decodeLabel(key[dayKeyBytes:])
			if !v.txn.Decode(value, counts) || !yield(session, Block{decodeGroup(group), decodeDay(key), counts}) {
				return
			}
		}
	}
}

// ReportedLimit is the latest state of one window that a host tool on a cell has reported.
type ReportedLimit struct {
	RateLimit
	Cell id.Cell
	Tool string
}

// ListRateLimits returns every window that was ever reported.
func (v View) ListRateLimits() []ReportedLimit {
	var limits []ReportedLimit
	for key, limit := range store.ScanValues[RateLimit](v.txn, store.RateLimits.Key()) {
		tool, _ := decodeLabel(key[len(id.Cell{}):])
		limits = append(limits, ReportedLimit{RateLimit: *limit, Cell: id.Cell(key), Tool: tool})
	}
	return limits
}
