package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"creatura/ledger/disk"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// A corrupt store is kept next to the new one: with salvagingSuffix until recovery ends, and then with salvagedSuffix.
const (
	salvagingSuffix = ".salvage"
	salvagedSuffix  = ".damaged-"
)

// IsSalvaging reports whether a corrupt store may still contain entries that can be recovered.
func (l *Ledger) IsSalvaging() bool {
	_, err := os.Stat(l.salvager.salvagingDirectory())
	return err == nil
}

// ListSalvagedStores returns the directories of the corrupt stores whose salvage has finished.
func (l *Ledger) ListSalvagedStores() []string {
	parent := filepath.Dir(l.salvager.storeDirectory)
	names, _ := fs.Glob(os.DirFS(parent), filepath.Base(l.salvager.storeDirectory)+salvagedSuffix+"*")
	var directories []string
	for _, name := range names {
		directories = append(directories, filepath.Join(parent, name))
	}
	return directories
}

// moveCorruptStore durably moves storeDirectory to where a salvager finds it.
func moveCorruptStore(storeDirectory string) error {
	parent := storeDirectory + salvagingSuffix
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	if err := os.Rename(storeDirectory, filepath.Join(parent, fmt.Sprint(time.Now().UnixNano()))); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(storeDirectory))
}

// salvager reads corrupt stores as plain bytes. Entries and trust records are signed, so it needs none of the store's
// own structure.
type salvager struct {
	ledger         *Ledger
	storeDirectory string
}

// fragment locates a batch in a file of a corrupt store.
type fragment struct {
	firstSeq  uint64
	path      string
	offset    int
	sizeBytes int
}

// scanResult is what the files of corrupt stores contain.
type scanResult struct {
	records   []identity.Record
	fragments []fragment
}

func (s *salvager) salvagingDirectory() string { return s.storeDirectory + salvagingSuffix }

// salvageStores merges everything valid from the corrupt stores, if there are any.
func (s *salvager) salvageStores() error {
	if !s.ledger.IsSalvaging() {
		return nil
	}
	if err := s.scanAndMerge(); err != nil {
		return fmt.Errorf("salvage %s: %w", s.salvagingDirectory(), err)
	}
	return s.finishSalvage()
}

// finishSalvage marks the corrupt stores as salvaged, unless some of the cell's own entries are still missing.
func (s *salvager) finishSalvage() error {
	if !s.ledger.IsSalvaging() || s.ledger.IsRecovering() {
		return nil
	}
	return os.Rename(s.salvagingDirectory(), fmt.Sprint(s.storeDirectory, salvagedSuffix, time.Now().UnixMilli()))
}

func (s *salvager) scanAndMerge() error {
	var found scanResult
	err := filepath.WalkDir(s.salvagingDirectory(), func(path string, file fs.DirEntry, _ error) error {
		if file != nil && file.Type().IsRegular() {
			found.scanFile(path, s.ledger.options.Owner.Fleet())
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.addValidRecords(found.records); err != nil {
		return err
	}
	slices.SortFunc(found.fragments, func(a, b fragment) int { return cmp.Compare(a.firstSeq, b.firstSeq) })
	for chunk := range slices.Chunk(found.fragments, maxMergeBytes/entry.MaxBatchBytes) {
		var validBatches []*incomingBatch
		for _, location := range chunk {
			if incoming := s.readFragment(location); incoming != nil {
				validBatches = append(validBatches, incoming)
			}
		}
		if _, err := s.ledger.merger.mergeBatches(validBatches); err != nil {
			return err
		}
	}
	return nil
}

// scanFile finds the entries and trust records in the file at path. Both start with a format version and the fleet's
// id.
func (r *scanResult) scanFile(path string, fleet id.Fleet) {
	data, _ := os.ReadFile(path) // The bytes before a read error are usable.
	for offset := 0; offset < len(data); {
		distance := bytes.Index(data[offset+1:], fleet[:])
		if distance < 0 {
			return
		}
		offset += distance
		if batch := entry.ParseBatchPrefix(data[offset:]); batch.Len() > 0 {
			location := fragment{firstSeq: batch.Ref(0).Seq, path: path, offset: offset, sizeBytes: len(batch.Bytes())}
			r.fragments = append(r.fragments, location)
			offset += location.sizeBytes
			continue
		}
		if record := identity.ParseRecordPrefix(data[offset:], fleet); record != nil {
			r.records = append(r.records, slices.Clone(record))
		}
		offset++
	}
}

// addValidRecords adds those of records whose signatures are intact.
func (s *salvager) addValidRecords(records []identity.Record) error {
	for {
		_, err := s.ledger.AddRecords(records...)
		invalid, isInvalid := errors.AsType[*identity.InvalidRecordError](err)
		if !isInvalid {
			return err
		}
		records = slices.DeleteFunc(records, func(record identity.Record) bool { return record.Hash() == invalid.Hash })
	}
}

// readFragment returns the valid part of the batch at location, or nil.
func (s *salvager) readFragment(location fragment) *incomingBatch {
	file, err := os.Open(location.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, location.sizeBytes)
	_, _ = file.ReadAt(data, int64(location.offset)) // Parsing detects a short read.
	incoming, err := s.ledger.merger.parseBatch(data, entry.ParseBatch)
	if err == nil {
		return incoming
	}
	// The corruption may be in the last signature, which no successor's hash covers.
	batch := entry.ParseBatchPrefix(data)
	if batch.Len() < 2 {
		return nil
	}
	incoming, _ = s.ledger.merger.parseBatch(batch.Slice(0, batch.Len()-1).Bytes(), entry.ParseBatch)
	return incoming
}
