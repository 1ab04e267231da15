package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// A stream is a sequence of frames, sent to a peer or stored in an export: trust records, then batches, then an end
// frame that makes truncation detectable.
const (
	tagRecord = 't'
	tagBatch  = 'r'
	// tagCompactBatch may replace tagBatch for a receiver that has asked for it.
	tagCompactBatch = 'c'
	tagEnd          = 'e'
)

// recordLimits bounds the trust records of one stream.
type recordLimits struct{ maxCount, maxBytes int }

var (
	// A peer sends the records of reporters and guests in several streams.
	peerRecordLimits = recordLimits{maxCount: 1 << 16, maxBytes: 16 << 20}
	// An export has all records, and may have those of a million past reporters.
	exportRecordLimits = recordLimits{maxCount: 1 << 22, maxBytes: 1 << 30}
)

// EncodeStream returns the stream of records and batches.
func EncodeStream(records []identity.Record, batches [][]byte) []byte {
	var stream bytes.Buffer
	readBatches := func(send func([][]byte) error) error { return send(batches) }
	_ = writeStream(&stream, records, readBatches, false) // Writes to a bytes.Buffer do not fail.
	return stream.Bytes()
}

// WriteStream writes the stream of records and the entries of delta to w, in bounded memory. It consumes delta.
func (l *Ledger) WriteStream(w io.Writer, records []identity.Record, delta Delta) error {
	return writeStream(w, records, func(send func([][]byte) error) error { return l.ReadDelta(delta, send) }, false)
}

// WriteCompactStream is WriteStream, without records, for a receiver that can expand compact batches.
func (l *Ledger) WriteCompactStream(w io.Writer, delta Delta) error {
	return writeStream(w, nil, func(send func([][]byte) error) error { return l.ReadDelta(delta, send) }, true)
}

func writeStream(
	w io.Writer,
	records []identity.Record,
	readBatches func(send func([][]byte) error) error,
	isCompact bool,
) error {
	buffered := bufio.NewWriter(w)
	for _, record := range records {
		if err := codec.WriteFrame(buffered, tagRecord, record); err != nil {
			return err
		}
	}
	var buffer []byte
	writeBatches := func(batches [][]byte) error {
		for _, payload := range batches {
			tag := byte(tagBatch)
			if isCompact {
				if compact, isCompacted := entry.AppendCompact(buffer[:0], payload); isCompacted {
					tag, payload, buffer = tagCompactBatch, compact, compact
				}
			}
			if err := codec.WriteFrame(buffered, tag, payload); err != nil {
				return err
			}
		}
		return nil
	}
	if err := readBatches(writeBatches); err != nil {
		return err
	}
	if err := codec.WriteFrame(buffered, tagEnd, nil); err != nil {
		return err
	}
	return buffered.Flush()
}

// MergeStream merges the stream in r. What it merged before an error remains merged. After an error a read of r may
// still be in progress, so the caller must close r.
func (l *Ledger) MergeStream(r io.Reader) (MergeResult, error) {
	return l.mergeRecordsAndBatches(r, peerRecordLimits)
}

func (l *Ledger) mergeRecordsAndBatches(r io.Reader, limits recordLimits) (MergeResult, error) {
	stream := &streamReader{source: bufio.NewReader(r)}
	records, err := stream.readRecords(limits)
	if err != nil {
		return MergeResult{}, err
	}
	recordCount, err := l.AddRecords(records...)
	if err != nil {
		return MergeResult{RecordCount: recordCount}, err
	}
	result, err := l.merger.mergeStream(stream)
	result.RecordCount = recordCount
	return result, err
}

// MergeLogStream is MergeStream for a stream that may contain only entries of writer.
func (l *Ledger) MergeLogStream(r io.Reader, writer id.Cell) (MergeResult, error) {
	stream := &streamReader{source: bufio.NewReader(r), onlyWriter: &writer}
	if err := stream.readFrame(); err != nil {
		return MergeResult{}, err
	}
	return l.merger.mergeStream(stream)
}

// streamReader reads a stream. Its tag and payload are those of the current frame.
type streamReader struct {
	source  *bufio.Reader
	tag     byte
	payload []byte
	// onlyWriter, if set, is the cell to whose log every batch must belong.
	onlyWriter *id.Cell
}

func (r *streamReader) readFrame() error {
	var err error
	r.tag, r.payload, err = codec.ReadFrame(r.source, entry.MaxBatchBytes)
	return err
}

// readRecords reads the trust records at the start of the stream. The frame after them becomes the current one.
func (r *streamReader) readRecords(limits recordLimits) ([]identity.Record, error) {
	var records []identity.Record
	totalBytes := 0
	for {
		if err := r.readFrame(); err != nil {
			return nil, err
		}
		if r.tag != tagRecord {
			return records, nil
		}
		totalBytes += len(r.payload)
		if len(records) == limits.maxCount || totalBytes > limits.maxBytes {
			const format = "%w: too many trust records: the limit is %d records or %d bytes"
			return nil, fmt.Errorf(format, ErrRejected, limits.maxCount, limits.maxBytes)
		}
		records = append(records, r.payload)
	}
}

// parseResult holds the results of merger.parseBatch.
type parseResult struct {
	batch *incomingBatch
	err   error
}

// mergeStream merges the batches of stream. They are verified and decoded in parallel, and committed in stream order.
func (m *merger) mergeStream(stream *streamReader) (MergeResult, error) {
	futures := make(chan chan parseResult, maxMergeBytes/entry.MaxBatchBytes)
	stopped := make(chan struct{})
	defer close(stopped)
	var readErr error
	go func() {
		defer close(futures)
		readErr = m.parseLoop(stream, futures, stopped)
	}()

	var total MergeResult
	var group []*incomingBatch
	groupBytes := 0
	for future := range futures {
		parsed := <-future
		if parsed.err == nil {
			group = append(group, parsed.batch)
			groupBytes += len(parsed.batch.Bytes())
			// The group grows only while more input is ready, so a slow stream is committed as it arrives.
			if len(futures) > 0 && len(group) < maxMergeBatchCount && groupBytes < maxMergeBytes {
				continue
			}
		}
		result, mergeErr := m.mergeBatches(group)
		total.Add(result)
		if parsed.err != nil || mergeErr != nil {
			return total, errors.Join(parsed.err, mergeErr)
		}
		group = nil
		groupBytes = 0
	}
	return total, readErr
}

// parseLoop parses each batch of stream on its own goroutine, and sends the channel of its result to futures. It
// returns at the end frame, or when stopped is closed.
func (m *merger) parseLoop(stream *streamReader, futures chan<- chan parseResult, stopped <-chan struct{}) error {
	for stream.tag == tagBatch || stream.tag == tagCompactBatch {
		future := make(chan parseResult, 1)
		select {
		case futures <- future:
		case <-stopped:
			return nil
		}
		payload, parse := stream.payload, entry.ParseBatch
		if stream.tag == tagCompactBatch {
			parse = entry.ParseCompactBatch
		}
		go func() {
			batch, err := m.parseBatch(payload, parse)
			if err == nil && stream.onlyWriter != nil && batch.Cell() != *stream.onlyWriter {
				err = fmt.Errorf("%w: cell %s may send only its own entries", ErrRejected, stream.onlyWriter.Short())
			}
			future <- parseResult{batch: batch, err: err}
		}()
		if err := stream.readFrame(); err != nil {
			return err
		}
	}
	if stream.tag != tagEnd {
		return fmt.Errorf("%w: unknown frame tag %q", ErrRejected, stream.tag)
	}
	return nil
}
