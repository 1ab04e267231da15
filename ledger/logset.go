package ledger

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"creatura/ledger/cellmap"
	"creatura/ledger/id"
)

// Scope selects logs. The zero value selects the base logs, which are those of the cells that 0.1.0 knows. All other
// logs are extension logs.
type Scope struct {
	OmitsBase bool `cbor:"3,keyasint,omitempty"`
	// Buckets selects the extension logs whose cell ids start with one of these bytes.
	Buckets []byte `cbor:"4,keyasint,omitempty"`
	// Cell, if set, selects only its log, whatever the other fields are.
	Cell id.Cell `cbor:"5,keyasint,omitzero"`
}

// NewFullScope returns the scope of every log.
func NewFullScope() Scope {
	scope := Scope{Buckets: make([]byte, cellmap.BucketCount)}
	for i := range scope.Buckets {
		scope.Buckets[i] = byte(i)
	}
	return scope
}

// logSet holds every stored log. The base logs are few. The extension logs include those of all past CI jobs, so a
// commit or a sync visits only the buckets that have changed.
type logSet struct {
	base      map[id.Cell]cellLog
	extension *cellmap.Map[cellLog, logTotals]
	// getExtensionTotals computes its result once for each version of extension.
	getExtensionTotals func() extensionTotals
}

// logTotals sums up some logs.
type logTotals struct {
	entryCount, quarantinedCount, totalBytes uint64
	cellCount                                int
	// tips is each counted tip with its cell, and digest their digest if they are those of one bucket.
	tips   []byte
	digest cellmap.Digest
	// pagedCells are those whose logs fill at least one index page.
	pagedCells []id.Cell
}

type extensionTotals struct {
	logTotals
	bucketDigests cellmap.Digests
	sum           id.Hash
}

func newLogSet() logSet {
	logs := logSet{base: map[id.Cell]cellLog{}}
	logs.setExtension(cellmap.New(summarizeBucket))
	return logs
}

func summarizeBucket(items []cellmap.Item[cellLog]) logTotals {
	var totals logTotals
	for _, item := range items {
		totals.addLog(item.Value)
	}
	totals.digest, totals.tips = cellmap.ComputeDigest(totals.tips), nil
	return totals
}

func (t *logTotals) addLog(log *cellLog) {
	for _, tip := range log.tips {
		t.tips = append(append(t.tips, log.Cell[:]...), tip.Hash[:]...)
	}
	if log.hasFullPage() {
		t.pagedCells = append(t.pagedCells, log.Cell)
	}
	entryCount := log.CountEntries(log.Counted)
	t.addCounts(logTotals{
		entryCount:       entryCount,
		quarantinedCount: log.CountEntries(log.FullFrontier()) - entryCount,
		totalBytes:       log.TotalBytes,
		cellCount:        min(len(log.tips), 1),
	})
}

func (t *logTotals) addCounts(other logTotals) {
	t.entryCount += other.entryCount
	t.quarantinedCount += other.quarantinedCount
	t.totalBytes += other.totalBytes
	t.cellCount += other.cellCount
}

func (s *logSet) setExtension(extension *cellmap.Map[cellLog, logTotals]) {
	s.extension = extension
	s.getExtensionTotals = sync.OnceValue(func() extensionTotals {
		totals := extensionTotals{bucketDigests: cellmap.Digests{}}
		for bucketIndex, bucketTotals := range extension.Summaries() {
			totals.addCounts(bucketTotals)
			totals.pagedCells = append(totals.pagedCells, bucketTotals.pagedCells...)
			totals.bucketDigests[bucketIndex] = bucketTotals.digest
		}
		totals.sum = totals.bucketDigests.Sum()
		return totals
	})
}

// clone returns a set that put can change without affecting s.
func (s logSet) clone() logSet {
	s.base = maps.Clone(s.base)
	return s
}

func (s *logSet) find(cell id.Cell) (cellLog, bool) {
	if log, found := s.base[cell]; found || s.extension == nil {
		return log, found
	}
	if log := s.extension.Get(cell); log != nil {
		return *log, true
	}
	return cellLog{}, false
}

// get returns the zero value if no entry of cell is stored.
func (s *logSet) get(cell id.Cell) cellLog {
	log, _ := s.find(cell)
	return log
}

func (s *logSet) put(log cellLog) {
	if !log.isBase {
		delete(s.base, log.Cell)
		s.setExtension(s.extension.With(log.Cell, &log))
		return
	}
	s.base[log.Cell] = log
	if s.extension.Get(log.Cell) != nil {
		s.setExtension(s.extension.With(log.Cell, nil))
	}
}

// scan yields the logs of scope: the base logs and then the others, each sorted by cell.
func (s *logSet) scan(scope Scope) iter.Seq[*cellLog] {
	return func(yield func(*cellLog) bool) {
		if scope.Cell != (id.Cell{}) {
			if log, found := s.find(scope.Cell); found {
				yield(&log)
			}
			return
		}
		if !scope.OmitsBase {
			for _, cell := range slices.SortedFunc(maps.Keys(s.base), id.Cell.Compare) {
				if !yield(new(s.base[cell])) {
					return
				}
			}
		}
		for _, bucketIndex := range slices.Compact(slices.Sorted(slices.Values(scope.Buckets))) {
			for _, item := range s.extension.ListItems(bucketIndex) {
				if !yield(item.Value) {
					return
				}
			}
		}
	}
}

// scanAll yields every log.
func (s *logSet) scanAll() iter.Seq[*cellLog] { return s.scan(NewFullScope()) }
