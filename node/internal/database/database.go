// Package database adds the semantics of an API call to the ledger's transactions: typed results, cancellation,
// idempotent retries and long polling.
package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/store"
	"creatura/node/api"
	"creatura/node/internal/lifecycle"
	"creatura/node/internal/server"
)

// responseTTL is how long a write's response is stored for a retry, which follows within the client's start timeout.
const responseTTL = 10 * time.Minute

// CatchUpEntryCount is the growth of the ledger within a moment that indicates a catch-up in progress.
const CatchUpEntryCount = 10_000

var errCanceled = fmt.Errorf("the change was not made: %w", context.Canceled)

// DB is the node's ledger.
type DB struct {
	*ledger.Ledger
	Lifecycle *lifecycle.Lifecycle
}

// Now returns the timestamp for a new entry.
func Now() entry.Time { return entry.NewTime(time.Now()) }

// Read returns what read computes from a snapshot.
func (db *DB) Read[T any](read func(*ledger.Snapshot) (T, error)) (T, error) {
	var result T
	err := db.View(func(snapshot *ledger.Snapshot) error {
		var err error
		result, err = read(snapshot)
		return err
	})
	return result, err
}

// Write runs write in a transaction and returns its result after the commit. If ctx is canceled before the
// transaction starts, nothing is written.
func (db *DB) Write[T any](ctx context.Context, write func(*ledger.Tx) (T, error)) (T, error) {
	var result T
	err := db.Update(func(tx *ledger.Tx) error {
		if ctx.Err() != nil {
			return errCanceled
		}
		var err error
		result, err = write(tx)
		return err
	})
	if errors.Is(err, store.ErrTooBig) {
		err = api.Errorf(api.Usage, "the change is too large for one commit, so nothing was written; split it up")
	}
	return result, err
}

// WriteOnce is Write for the single commit of a retryable call. It stores the result as JSON in that commit, under
// the call's idempotency key, and a retry returns the stored result without running write.
func (db *DB) WriteOnce[T any](ctx context.Context, write func(*ledger.Tx) (T, error)) (T, error) {
	call := server.GetCall(ctx)
	if call.IdempotencyKey == "" {
		return db.Write(ctx, write)
	}
	return db.Write(ctx, func(tx *ledger.Tx) (T, error) {
		if call.IsRetry {
			if stored, found := tx.GetResponse(call.IdempotencyKey); found {
				var result T
				err := json.Unmarshal(stored, &result)
				return result, err
			}
		}
		result, err := write(tx)
		if err != nil {
			return result, err
		}
		encoded, err := json.Marshal(result)
		if err != nil {
			return result, err
		}
		tx.PutResponse(call.IdempotencyKey, encoded, responseTTL)
		return result, nil
	})
}

// WaitUntil evaluates condition now and after each change of the ledger, until it is true or fails. It returns nil
// when timeout, capped at api.MaxWait, elapses or the node stops.
func (db *DB) WaitUntil(
	ctx context.Context, timeout time.Duration, condition func(*ledger.Snapshot) (bool, error),
) error {
	timer := time.NewTimer(min(timeout, api.MaxWait))
	defer timer.Stop()
	for {
		changed := db.Changed()
		isMet, err := db.Read(condition)
		if isMet || err != nil || timeout <= 0 {
			return err
		}
		select {
		case <-changed:
		case <-timer.C:
			return nil
		case <-db.Lifecycle.Context().Done():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// UpdateIndex stores the pending index pages, and stops early during a catch-up. It only logs a failure, such as a
// full disk, because reads without the pages are correct and merely slower.
func (db *DB) UpdateIndex(ctx context.Context) {
	maxEntryCount := db.Summary().EntryCount + CatchUpEntryCount
	err := db.BuildIndex(func() bool {
		return ctx.Err() != nil || db.Summary().EntryCount > maxEntryCount || db.CheckWritable() != nil
	})
	db.Lifecycle.ReportError("indexing", err)
}
