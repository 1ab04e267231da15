package gossip

import (
	"context"
	"sync"
)

// taskGroup owns the background goroutines of a Mesh. Unlike a sync.WaitGroup, it allows spawn to race with shutdown,
// as libp2p's callbacks do.
type taskGroup struct {
	// ctx is done after cancel.
	ctx       context.Context
	cancelCtx context.CancelFunc

	// mu orders spawn and cancel.
	mu      sync.Mutex
	running sync.WaitGroup
}

func newTaskGroup() *taskGroup {
	ctx, cancel := context.WithCancel(context.Background())
	return &taskGroup{ctx: ctx, cancelCtx: cancel}
}

// spawn runs task in a goroutine. After cancel, it does nothing.
func (g *taskGroup) spawn(task func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() == nil {
		g.running.Go(task)
	}
}

func (g *taskGroup) cancel() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancelCtx()
}

// wait blocks until every task has returned. The caller must call cancel first.
func (g *taskGroup) wait() { g.running.Wait() }
