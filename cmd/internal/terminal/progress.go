package terminal

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	barWidth = 24
	// redrawInterval is also the delay before the first draw, so a short transfer shows no bar.
	redrawInterval = 100 * time.Millisecond
)

// ProgressBar shows the progress of a transfer. It draws only on a terminal, and is safe for concurrent use.
type ProgressBar struct {
	screen *Screen

	mu        sync.Mutex
	drawnAt   time.Time
	isVisible bool
}

// NewProgressBar returns a bar that is not yet visible. The caller must call Clear.
func (s *Screen) NewProgressBar() *ProgressBar { return &ProgressBar{screen: s, drawnAt: time.Now()} }

// Draw updates the bar, at most once per redrawInterval. A totalBytes of 0 means that the size is unknown.
func (b *ProgressBar) Draw(label string, doneBytes, totalBytes uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.screen.Width == 0 || time.Since(b.drawnAt) < redrawInterval {
		return
	}
	b.overwriteLine(label + " " + formatProgress(doneBytes, totalBytes))
	b.drawnAt = time.Now()
	b.isVisible = true
}

func formatProgress(doneBytes, totalBytes uint64) string {
	if totalBytes == 0 {
		return humanize.IBytes(doneBytes)
	}
	filledWidth := int(barWidth * min(doneBytes, totalBytes) / totalBytes)
	bar := strings.Repeat("█", filledWidth) + strings.Repeat("░", barWidth-filledWidth)
	return fmt.Sprintf("%s %s of %s", bar, humanize.IBytes(doneBytes), humanize.IBytes(totalBytes))
}

func (b *ProgressBar) overwriteLine(line string) {
	maxWidth := b.screen.Width - 1 // Some terminals wrap after a write to the last column.
	line, width := truncateText(line, maxWidth)
	fmt.Fprint(b.screen.writer, "\r", line, strings.Repeat(" ", max(0, maxWidth-width)), "\r")
}

// Clear erases the bar.
func (b *ProgressBar) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isVisible {
		b.overwriteLine("")
	}
	b.isVisible = false
}

// NewCounter returns a writer that discards its input and advances the bar by the number of bytes.
func (b *ProgressBar) NewCounter(label string, totalBytes uint64) io.Writer {
	return &progressWriter{bar: b, label: label, totalBytes: totalBytes}
}

type progressWriter struct {
	bar                   *ProgressBar
	label                 string
	doneBytes, totalBytes uint64
}

func (w *progressWriter) Write(data []byte) (int, error) {
	w.doneBytes += uint64(len(data))
	w.bar.Draw(w.label, w.doneBytes, w.totalBytes)
	return len(data), nil
}
