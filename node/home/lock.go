package home

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetryInterval = 2 * time.Millisecond
	keysLockTimeout   = time.Minute
)

// ErrLocked means that another process held the lock for the whole timeout.
var ErrLocked = errors.New("a node is already running in this home")

// Lock acquires the node lock, which excludes every node from the home until unlock is called or the process exits. It
// returns ErrLocked if the lock is not released within timeout.
func (h Home) Lock(ctx context.Context, timeout time.Duration) (unlock func(), err error) {
	return lockFile(ctx, h.LockPath(), timeout)
}

// lockKeys creates the home if necessary, makes it private, and acquires the lock that guards changes to its key files.
func (h Home) lockKeys(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(string(h), 0o700); err != nil { //nolint:gosec // A directory needs the execute bit.
		return nil, err
	}
	return lockFile(ctx, h.joinPath(keysLockFile), keysLockTimeout)
}

func lockFile(ctx context.Context, path string, timeout time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	lock := flock.New(path)
	_, err = lock.TryLockContext(ctx, lockRetryInterval)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrLocked
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
