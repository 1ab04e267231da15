package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"creatura/ledger/disk"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/process"
)

const (
	startTimeout = time.Minute
	// startMarkerTTL is the age at which a start marker is assumed to be left over from a failed start.
	startMarkerTTL    = 5 * time.Second
	startPollInterval = 2 * time.Millisecond
	notifyTimeout     = 100 * time.Millisecond
)

// childNode is a node process that this client started. The zero value means that there is none.
type childNode struct {
	pid int
	// exited receives the error if the process fails, and is closed when the process has exited.
	exited <-chan error
}

// connect dials the node. If the client has a Program, it first starts a missing node or replaces an older one.
func (c *Client) connect(ctx context.Context) (*conn, error) {
	var child childNode
	// Only the first start goes through a service, because a direct one reports why it fails.
	prefersService := true
	deadline := time.Now().Add(startTimeout)
	for time.Now().Before(deadline) {
		connection, err := c.dial(ctx)
		switch {
		case err == nil && !c.program.canUpgrade(connection.greeting.Build):
			return connection, nil
		case err == nil && child.pid != 0 && connection.greeting.PID == child.pid:
			// The file at Program.Path started this older node, so another restart cannot upgrade it.
			c.program.isReplaced.Store(true)
			return connection, nil
		case err == nil:
			connection.sendAndClose(api.Stop)
		case !errors.Is(err, ErrNotRunning) || c.program == nil:
			return nil, err
		case child.exited == nil:
			child, err = c.launchNode(prefersService)
			prefersService = prefersService && child.exited == nil
			if isAccessDenied(err) {
				return nil, newAccessError(string(c.home))
			}
			if err != nil {
				return nil, fmt.Errorf("starting the node: %w", err)
			}
		}
		select {
		case err := <-child.exited:
			if err != nil {
				return nil, err
			}
			child.exited = nil
		case <-time.After(startPollInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("the node did not start within %v; see %s, and if it hangs, run `creatura node stop`",
		startTimeout, c.home.LogPath())
}

// launchNode starts a node in the background, unless another process holds the start marker. The marker only avoids
// redundant starts; the home's lock is what guarantees a single node.
func (c *Client) launchNode(prefersService bool) (childNode, error) {
	if err := c.home.CheckOwner(); err != nil {
		return childNode{}, err
	}
	isCreated, err := c.createStartMarker()
	if err != nil || !isCreated {
		return childNode{}, err
	}
	if prefersService {
		if child, isStarted := c.restartService(); isStarted {
			return child, nil
		}
	}
	child, err := c.startNodeProcess()
	if err != nil {
		removeErr := os.Remove(c.home.StartMarkerPath())
		return childNode{}, errors.Join(err, removeErr)
	}
	return child, nil
}

// createStartMarker reports whether this process is the one to start the node. It replaces a stale marker once.
func (c *Client) createStartMarker() (bool, error) {
	path := c.home.StartMarkerPath()
	info, err := os.Lstat(path)
	if err == nil && time.Since(info.ModTime()).Abs() > startMarkerTTL {
		if err := os.RemoveAll(path); err != nil {
			return false, err
		}
	}
	marker, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, marker.Close()
}

func (c *Client) startNodeProcess() (childNode, error) {
	logFile, err := disk.OpenLog(c.home.LogPath())
	if err != nil {
		return childNode{}, err
	}
	defer logFile.Close()
	logOffset, _ := logFile.Seek(0, io.SeekEnd)

	args := []string{"--home", string(c.home), "node", "run", "--background"}
	cmd := exec.Command(c.program.Path, args...) //nolint:noctx // The node outlives the caller.
	cmd.Stdout = logFile.File
	cmd.Stderr = logFile.File
	cmd.Env = home.BuildPortableEnv()
	// In the caller's directory, the node would prevent it from being unmounted or, on Windows, removed.
	cmd.Dir = string(c.home)
	if err := process.StartDetached(cmd); err != nil {
		return childNode{}, err
	}

	exited := make(chan error, 1)
	go func() {
		defer close(exited)
		if err := cmd.Wait(); err != nil {
			_ = os.Remove(c.home.StartMarkerPath())
			exited <- fmt.Errorf("the node did not start: %s", readStartupError(c.home.LogPath(), logOffset, err))
		}
	}()
	return childNode{pid: cmd.Process.Pid, exited: exited}, nil
}

// readStartupError returns the error that the node printed after logOffset, or else describes exitErr.
func readStartupError(logPath string, logOffset int64, exitErr error) string {
	content, _ := os.ReadFile(logPath)
	newOutput := string(content[min(int(logOffset), len(content)):])
	if _, cause, found := strings.Cut(newOutput, "creatura: "); found {
		return strings.TrimSpace(cause)
	}
	return fmt.Sprintf("%v; see %s", exitErr, logPath)
}

// NotifySpool asks the node to drain the spool, or starts a node, which drains it at startup. It waits for neither.
// A failure only delays the spooled events. The client must have a Program.
func (c *Client) NotifySpool(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	connection, err := c.dial(ctx)
	switch {
	case err == nil && !c.program.canUpgrade(connection.greeting.Build):
		connection.sendAndClose(api.Drain)
		return
	case err == nil:
		connection.sendAndClose(api.Stop)
	case !errors.Is(err, ErrNotRunning):
		return
	}
	_, _ = c.launchNode(true)
}
