package hosts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"creatura/gossip/syncutil"
)

const (
	// lockTimeout exceeds claudeStateLockTTL, so that setup outlasts a state lock that a crash left behind.
	lockTimeout      = 15 * time.Second
	lockPollInterval = 20 * time.Millisecond
)

// directoryLock is a lock of the kind that Claude Code takes around a read-modify-write. It is a directory next to
// the file's unresolved path: mkdir acquires it, rmdir releases it, and it is stale once its mtime is older than ttl.
type directoryLock struct {
	suffix string
	ttl    time.Duration
}

// acquire waits for the lock of the file at path, until ctx is done.
func (l directoryLock) acquire(ctx context.Context, path string) error {
	lockPath := path + l.suffix
	for {
		err := os.Mkdir(lockPath, 0o700)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		info, err := os.Lstat(lockPath)
		if err == nil && info.IsDir() && time.Since(info.ModTime()) > l.ttl {
			_ = os.Remove(lockPath) // If this fails, the wait times out and the error names the lock.
		}
		if !syncutil.Sleep(ctx, lockPollInterval) {
			return fmt.Errorf("timeout acquiring lock %s (delete that directory if no process holds it)", lockPath)
		}
	}
}

// acquireLocks takes the tool's own locks for the file, in order. It returns a function that releases them.
func (f settingsFile) acquireLocks(ctx context.Context) (func(), error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	var heldPaths []string
	release := func() {
		for _, path := range heldPaths {
			_ = os.Remove(path) // A lock that remains expires after its TTL.
		}
	}
	for _, lock := range f.locks {
		if err := lock.acquire(ctx, f.path); err != nil {
			release()
			return nil, err
		}
		heldPaths = append([]string{f.path + lock.suffix}, heldPaths...)
	}
	return release, nil
}
