package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/process"
)

const (
	// stopRequestTimeout is how long StopAndLock tries the socket before it signals the node.
	stopRequestTimeout = time.Second
	// shutdownTimeout is how long a node that has received the stop request may take to close its store.
	shutdownTimeout = 20 * time.Second
	// signalGraceTimeout is the time between SIGTERM and SIGKILL.
	signalGraceTimeout = 4 * time.Second
	// exitTimeout is how long a node may take to exit after it has released the lock.
	exitTimeout        = 2 * time.Second
	lockAttemptTimeout = 100 * time.Millisecond
)

// StopAll is Stop for the home's node and those of its guest cells.
func (c *Client) StopAll(ctx context.Context) (wasRunning bool, err error) {
	for _, node := range append(c.ListGuestClients(), c) {
		wasNodeRunning, stopErr := node.Stop(ctx)
		wasRunning, err = wasRunning || wasNodeRunning, errors.Join(err, stopErr)
	}
	return wasRunning, err
}

// Stop stops the node, and reports whether one was running. Any later call may start another.
func (c *Client) Stop(ctx context.Context) (wasRunning bool, err error) {
	unlock, wasRunning, err := c.StopAndLock(ctx)
	if err != nil {
		return wasRunning, err
	}
	unlock()
	return wasRunning, nil
}

// StopAndLock is like Stop, but holds the home's lock, so that no node starts until unlock is called. An unresponsive
// node is signaled and then killed; its store recovers as from any crash.
func (c *Client) StopAndLock(ctx context.Context) (unlock func(), wasRunning bool, err error) {
	c.Close()
	recordedNode := readPIDFile(c.home)
	deadline := time.Now().Add(startTimeout)
	signalAt := time.Now().Add(stopRequestTimeout)
	for time.Now().Before(deadline) {
		requestErr := c.requestStop(ctx)
		if requestErr == nil {
			wasRunning = true
			signalAt = time.Now().Add(shutdownTimeout)
		}
		unlock, err := c.home.Lock(ctx, lockAttemptTimeout)
		if errors.Is(err, fs.ErrNotExist) {
			return func() {}, false, nil
		}
		if !errors.Is(err, home.ErrLocked) {
			if err == nil {
				waitForReleasedFiles(recordedNode)
			}
			return unlock, wasRunning, err
		}
		if time.Now().Before(signalAt) {
			continue
		}
		node := FindNodeProcess(c.home)
		if node == (process.ID{}) {
			if errors.Is(requestErr, errUnresponsive) {
				break
			}
			continue // Another command holds the lock.
		}
		wasRunning = true
		if err := node.Terminate(ctx, signalGraceTimeout); err != nil {
			return nil, true, fmt.Errorf("stopping the node: %w; run this as the user who started it", err)
		}
		_ = os.Remove(c.home.StartMarkerPath()) // A node that is killed during startup does not remove it.
		signalAt = time.Now().Add(stopRequestTimeout)
	}
	return nil, true, fmt.Errorf("the process that holds %s does not stop, and cannot be ended from here; "+
		"end its `creatura node run` process yourself, and see %s", c.home.LockPath(), c.home.LogPath())
}

// waitForReleasedFiles waits for the exit of a node that has released the lock. Until then, Windows lets neither its
// executable be overwritten nor its home be removed.
func waitForReleasedFiles(node process.ID) {
	if runtime.GOOS != "windows" {
		return
	}
	deadline := time.Now().Add(exitTimeout)
	for node.CheckLiveness(time.Now()) == process.Alive && time.Now().Before(deadline) {
		time.Sleep(startPollInterval)
	}
}

func (c *Client) requestStop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopRequestTimeout)
	defer cancel()
	connection, err := c.dial(ctx)
	if err != nil {
		return err
	}
	connection.sendAndClose(api.Stop)
	return nil
}
