package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"creatura/ledger/id"
)

// ErrRecovering means that a write could reuse a sequence number.
var ErrRecovering = errors.New("this cell's store was corrupt or lost, and its latest entries are not yet restored " +
	"from other cells")

// highWaterMark is the highest sequence number that the cell has signed. It is saved outside the store, to survive the
// store's loss. The file holds the cell's id and the big-endian number.
type highWaterMark struct {
	// seq changes only under Ledger.writerMu, once the ledger is open.
	seq  atomic.Uint64
	cell id.Cell

	fileMu sync.Mutex
	file   *os.File
}

// open loads the mark of cell from path. With an empty path the mark is kept only in memory.
func (m *highWaterMark) open(path string, cell id.Cell) error {
	if path == "" {
		return nil
	}
	saved, _ := os.ReadFile(path) // A missing or unreadable file means a mark of zero.
	if encodedSeq, isSameCell := bytes.CutPrefix(saved, cell[:]); isSameCell && len(encodedSeq) == 8 {
		m.seq.Store(binary.BigEndian.Uint64(encodedSeq))
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("open the high-water mark: %w", err)
	}
	m.cell = cell
	m.file = file
	return nil
}

// save writes seq to the file. It does not sync and it ignores errors: a mark that is too low only protects less.
func (m *highWaterMark) save() {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.file != nil {
		_, _ = m.file.WriteAt(binary.BigEndian.AppendUint64(m.cell[:], m.seq.Load()), 0)
	}
}

func (m *highWaterMark) close() {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.file != nil {
		_ = m.file.Close()
		m.file = nil
	}
}

// IsRecovering reports whether the cell has signed entries that the store no longer contains.
func (l *Ledger) IsRecovering() bool {
	signedSeq := l.highWater.seq.Load() // This load comes first, because a commit replaces the state first.
	return l.state.Load().getHighestSeq(l.self) < signedSeq
}

// Recover stops waiting for the cell's own entries, and allows writes again. It first repeats the salvage of a corrupt
// store, because peers may have supplied the entries that were missing between its fragments.
func (l *Ledger) Recover() error {
	if err := l.salvager.salvageStores(); err != nil {
		return err
	}
	l.writerMu.Lock()
	l.highWater.seq.Store(l.state.Load().getHighestSeq(l.self))
	l.writerMu.Unlock()
	l.highWater.save()
	return l.salvager.finishSalvage()
}
