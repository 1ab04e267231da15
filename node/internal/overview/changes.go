package overview

import (
	"context"
	"fmt"
	"sync"
	"time"

	"creatura/node/api"
)

// ChangeNotifier counts the changes that write no entry, such as those of a worker's or a connection's state.
type ChangeNotifier struct {
	mu          sync.Mutex
	changeCount uint64
	// changed is nil while nobody is subscribed.
	changed chan struct{}
}

// Notify records a change. It does not block.
func (n *ChangeNotifier) Notify() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.changeCount++
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// Subscribe returns the current count, and a channel that the next Notify closes.
func (n *ChangeNotifier) Subscribe() (changeCount uint64, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.changeCount, n.changed
}

func (s *Service) waitForChange(ctx context.Context, req api.ChangeRequest) (api.Change, error) {
	// Subscribe before reading the version, so that no change falls between the two.
	ledgerChanged := s.DB.Changed()
	changeCount, stateChanged := s.Changes.Subscribe()
	if current := s.getVersion(changeCount); current.Version != req.Seen {
		return current, nil
	}
	select {
	case <-ledgerChanged:
	case <-stateChanged:
	case <-time.After(min(req.Wait, api.MaxWait)):
	case <-ctx.Done():
	case <-s.DB.Lifecycle.Context().Done():
	}
	changeCount, _ = s.Changes.Subscribe()
	return s.getVersion(changeCount), nil
}

func (s *Service) getVersion(changeCount uint64) api.Change {
	summary := s.DB.Summary()
	version := fmt.Sprintf("%d-%d-%.16s", s.DB.Lifecycle.StartedAt().UnixNano(), changeCount, summary.Digest)
	return api.Change{Version: version, EntryCount: summary.EntryCount}
}
