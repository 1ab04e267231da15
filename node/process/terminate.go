package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

const exitPollInterval = 10 * time.Millisecond

// Terminate signals the process to exit, resuming it if it is suspended, and kills it after graceTimeout.
// It sends no signal unless the liveness of id is Alive.
func (id ID) Terminate(ctx context.Context, graceTimeout time.Duration) error {
	// The handle is opened before the check. On Linux and Windows it stays bound to that process if the pid is reused.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		if !id.isAlive() {
			return nil
		}
		return fmt.Errorf("opening process %d: %w", id.PID, err)
	}
	defer handle.Release()
	if !id.isAlive() {
		return nil
	}
	if err := requestExit(handle); err != nil && id.isAlive() {
		return fmt.Errorf("signaling process %d: %w", id.PID, err)
	}
	for deadline := time.Now().Add(graceTimeout); id.isAlive(); {
		if time.Now().After(deadline) {
			return killProcess(handle)
		}
		select {
		case <-time.After(exitPollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (id ID) isAlive() bool { return id.CheckLiveness(time.Now()) == Alive }

func killProcess(handle *os.Process) error {
	if err := handle.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("killing process %d: %w", handle.Pid, err)
	}
	return nil
}
