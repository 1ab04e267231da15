package notify

import (
	"context"
	"slices"
	"sync"
	"time"

	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/store"
	"creatura/node/api"
	"creatura/node/internal/database"
)

const (
	// checkInterval is the least time between two reads of the inbox, and so also the least delay.
	checkInterval = 300 * time.Millisecond
	// burstInterval is the least time between two notices to one destination. The items of that time are merged.
	burstInterval = 2 * time.Second
	maxRetryDelay = 5 * time.Minute
	// maxItemAge is the age beyond which an item gets no notice, so that the record of its notice can be deleted.
	maxItemAge = 7 * 24 * time.Hour
	// maxSentItemCount keeps the record of one notice within a transaction.
	maxSentItemCount = 1000
)

// sentTable maps a destination's id and an item's key to the time of their notice.
var sentTable = ledger.NewLocalTable[entry.Time](store.SentNotices)

func makeSentKey(d destination, item api.InboxItem) []byte {
	return append([]byte(d.ID), item.Key[:]...)
}

// sendState is the schedule of one destination.
type sendState struct {
	isSending  bool
	nextSendAt time.Time
	retryDelay time.Duration
}

// scheduler decides when to send what. Each send has its own goroutine, so that one destination cannot delay another.
type scheduler struct {
	service *Service
	sends   sync.WaitGroup
	// foundAtByKey is when each current item first appeared here, by this node's own clock.
	foundAtByKey map[id.Hash]time.Time

	mu        sync.Mutex
	stateByID map[string]sendState
}

// Run sends notices until ctx is canceled.
func (s *Service) Run(ctx context.Context) {
	r := &scheduler{service: s, stateByID: map[string]sendState{}}
	defer r.sends.Wait()
	isFailing := false
	for syncutil.Sleep(ctx, checkInterval) {
		ledgerChanged := s.DB.Changed()
		_, stateChanged := s.Changes.Subscribe()
		hasPending, err := r.startDueSends(ctx)
		if !isFailing && ctx.Err() == nil { // A persistent failure is logged once.
			s.DB.Lifecycle.ReportError("sending notices", err)
		}
		isFailing = err != nil
		var poll <-chan time.Time
		if hasPending {
			poll = time.After(checkInterval)
		}
		select {
		case <-ledgerChanged:
		case <-stateChanged:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

// startDueSends reports whether any item still awaits a notice.
func (r *scheduler) startDueSends(ctx context.Context) (hasPending bool, err error) {
	destinations, err := r.service.loadDestinations()
	if err != nil || len(destinations) == 0 {
		return false, err
	}
	items, err := r.service.Inbox.List(ctx, api.InboxRequest{OmitPrompts: true})
	if err != nil {
		return false, err
	}
	foundAtByKey := map[id.Hash]time.Time{}
	for _, item := range items {
		foundAtByKey[item.Key] = time.Now()
		if foundAt, isKnown := r.foundAtByKey[item.Key]; isKnown {
			foundAtByKey[item.Key] = foundAt
		}
	}
	r.foundAtByKey = foundAtByKey

	for _, d := range destinations {
		// The state is read first: a send that ends after this must not have its items listed as unsent.
		state := r.getState(d)
		unsent, err := r.listUnsent(d, items)
		if err != nil {
			return false, err
		}
		hasPending = hasPending || len(unsent) > 0
		due := slices.DeleteFunc(unsent, func(item api.InboxItem) bool {
			return time.Since(foundAtByKey[item.Key]) < max(d.Delay, checkInterval)
		})
		if len(due) > 0 && !state.isSending && time.Now().After(state.nextSendAt) {
			state.isSending = true
			r.setState(d, state)
			r.sends.Go(func() { r.sendItems(ctx, d, due[:min(len(due), maxSentItemCount)], state.retryDelay) })
		}
	}
	return hasPending, nil
}

func (r *scheduler) getState(d destination) sendState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stateByID[d.ID]
}

func (r *scheduler) setState(d destination, state sendState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stateByID[d.ID] = state
}

func (r *scheduler) listUnsent(d destination, items []api.InboxItem) ([]api.InboxItem, error) {
	return r.service.DB.Read(func(snapshot *ledger.Snapshot) ([]api.InboxItem, error) {
		return slices.DeleteFunc(slices.Clone(items), func(item api.InboxItem) bool {
			isSelected := len(d.Kinds) == 0 || slices.Contains(d.Kinds, item.Kind)
			return !isSelected || time.Since(item.Since) > maxItemAge || sentTable.Has(snapshot, makeSentKey(d, item))
		}), nil
	})
}

func (r *scheduler) sendItems(ctx context.Context, d destination, items []api.InboxItem, retryDelay time.Duration) {
	if d.HasDetails {
		r.service.Inbox.AddSummaries(ctx, items)
	}
	err := sendNotice(ctx, d.URL, formatNotice(items, d.HasDetails))
	if err == nil {
		err = r.recordSent(d, items)
	}
	r.service.recordAttempt(d, err)
	if err == nil {
		r.setState(d, sendState{nextSendAt: time.Now().Add(burstInterval)})
		return
	}
	retryDelay = min(max(2*retryDelay, burstInterval), maxRetryDelay)
	r.setState(d, sendState{nextSendAt: time.Now().Add(retryDelay), retryDelay: retryDelay})
}

func (r *scheduler) recordSent(d destination, items []api.InboxItem) error {
	return r.service.DB.Update(func(tx *ledger.Tx) error {
		for _, item := range items {
			sentTable.Put(tx, makeSentKey(d, item), database.Now())
		}
		return nil
	})
}

// DeleteExpiredRecords forgets the notices of items that are too old to get another.
func (s *Service) DeleteExpiredRecords() error {
	cutoff := entry.NewTime(time.Now().Add(-2 * maxItemAge))
	return s.DB.UpdateInBatches(func(tx *ledger.Tx) error {
		for key, sentAt := range sentTable.Scan(&tx.Snapshot, nil) {
			if tx.IsFull() {
				break
			}
			if sentAt < cutoff {
				sentTable.Delete(tx, key)
			}
		}
		return nil
	})
}
