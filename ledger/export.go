package ledger

import (
	"errors"
	"fmt"
	"io"

	"creatura/ledger/identity"
)

// An export is exportMagic, one byte with exportVersion, and a stream.
const (
	exportMagic   = "creatura export\n"
	exportVersion = 1
)

// Export writes the whole ledger to w without decrypting it, and returns the summary of what it wrote.
func (l *Ledger) Export(w io.Writer) (Summary, error) {
	var summary Summary
	var records []identity.Record
	var allEntries Delta
	err := l.View(func(snapshot *Snapshot) error {
		summary = snapshot.Summary()
		records = snapshot.trust.Records()
		allEntries = snapshot.ComputeDelta(NewFullScope(), nil, nil)
		return nil
	})
	if err != nil {
		return summary, err
	}
	if _, err := w.Write(append([]byte(exportMagic), exportVersion)); err != nil {
		return summary, err
	}
	return summary, l.WriteStream(w, records, allEntries)
}

// Import merges the export in r. See MergeStream for the state after an error.
func (l *Ledger) Import(r io.Reader) (MergeResult, error) {
	var header [len(exportMagic) + 1]byte
	_, err := io.ReadFull(r, header[:])
	if err != nil || string(header[:len(exportMagic)]) != exportMagic {
		return MergeResult{}, errors.New("the input is not a creatura export")
	}
	if version := header[len(exportMagic)]; version != exportVersion {
		return MergeResult{}, fmt.Errorf("the export has format %d, which needs a newer creatura", version)
	}
	result, err := l.mergeRecordsAndBatches(r, exportRecordLimits)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return result, errors.New("the export is truncated: unexpected EOF before the end frame")
	}
	return result, err
}
