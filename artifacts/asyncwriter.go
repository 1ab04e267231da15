package artifacts

import (
	"io"
	"sync/atomic"
)

// An asyncWriter batches writes into blocks, because waking a goroutine on another core costs as much as hashing a
// small write. These two constants bound its memory.
const (
	asyncBlockBytes = 1 << 20
	asyncBlockCount = 4
)

// asyncWriter writes from a separate goroutine, so that disk I/O overlaps with encryption and network I/O.
// The caller must call Close.
type asyncWriter struct {
	currentBlock           []byte
	fullBlocks, freeBlocks chan []byte
	done                   chan struct{}
	firstErr               atomic.Pointer[error]
}

func newAsyncWriter(output io.Writer) *asyncWriter {
	writer := &asyncWriter{
		fullBlocks: make(chan []byte, asyncBlockCount),
		freeBlocks: make(chan []byte, asyncBlockCount),
		done:       make(chan struct{}),
	}
	for range asyncBlockCount - 1 {
		writer.freeBlocks <- nil // A block is allocated at its first use.
	}
	go writer.writeLoop(output)
	return writer
}

// writeLoop keeps recycling blocks after an error, so that Write never blocks forever.
func (w *asyncWriter) writeLoop(output io.Writer) {
	defer close(w.done)
	for block := range w.fullBlocks {
		if w.loadError() == nil {
			if _, err := output.Write(block); err != nil {
				w.firstErr.Store(&err)
			}
		}
		w.freeBlocks <- block
	}
}

func (w *asyncWriter) loadError() error {
	if err := w.firstErr.Load(); err != nil {
		return *err
	}
	return nil
}

// Write copies data. Its error is that of an earlier write.
func (w *asyncWriter) Write(data []byte) (int, error) {
	w.currentBlock = append(w.currentBlock, data...)
	if len(w.currentBlock) >= asyncBlockBytes {
		w.fullBlocks <- w.currentBlock
		w.currentBlock = (<-w.freeBlocks)[:0]
	}
	return len(data), w.loadError()
}

// Close waits until all data is written, and returns the first error.
func (w *asyncWriter) Close() error {
	w.fullBlocks <- w.currentBlock
	close(w.fullBlocks)
	<-w.done
	return w.loadError()
}
