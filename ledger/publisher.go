package ledger

import (
	"slices"
	"sync"
	"sync/atomic"
)

// OnAppend sets the function that receives each batch that this cell appends. The calls are serial and in log order.
// Each follows the commit of its batch, and precedes the return of the Update that appended it. fn does not block
// merges, but it delays Update, and must not write to this ledger.
func (l *Ledger) OnAppend(fn func(batch []byte)) { l.publisher.onAppend.Store(&fn) }

// publisher performs the effects of appended entries outside the store, so that Ledger.writerMu is not held for them.
type publisher struct {
	highWater *highWaterMark
	onAppend  atomic.Pointer[func(batch []byte)]

	// flushMu keeps the publications in commit order. The holder of Ledger.writerMu never acquires it.
	flushMu sync.Mutex
	queueMu sync.Mutex
	queue   []publication
}

// publication is one commit that appended entries.
type publication struct {
	batches [][]byte
	// changed belongs to the state that the commit replaced.
	changed chan struct{}
}

func (p *publisher) enqueue(committed publication) {
	p.queueMu.Lock()
	defer p.queueMu.Unlock()
	p.queue = append(p.queue, committed)
}

func (p *publisher) dequeue() (publication, bool) {
	p.queueMu.Lock()
	defer p.queueMu.Unlock()
	if len(p.queue) == 0 {
		return publication{}, false
	}
	oldest := p.queue[0]
	p.queue = slices.Delete(p.queue, 0, 1)
	return oldest, true
}

// flush returns once every enqueued commit is published. It saves the high-water mark before it announces an entry.
func (p *publisher) flush() {
	p.flushMu.Lock()
	defer p.flushMu.Unlock()
	for {
		committed, ok := p.dequeue()
		if !ok {
			return
		}
		p.highWater.save()
		if onAppend := p.onAppend.Load(); onAppend != nil {
			for _, batch := range committed.batches {
				(*onAppend)(batch)
			}
		}
		close(committed.changed)
	}
}
