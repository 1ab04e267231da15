//go:build unix

package socket

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
)

// Listener accepts connections on a Unix socket.
type Listener struct {
	*net.UnixListener
	path       string
	info       os.FileInfo
	removeOnce sync.Once
}

// Listen creates a socket at path, and replaces any that exists.
func Listen(path string) (*Listener, error) {
	_ = os.Remove(path)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	listener.SetUnlinkOnClose(false)
	return &Listener{UnixListener: listener, path: path, info: info}, nil
}

// OwnsPath reports whether the path still names the file that Listen created.
func (l *Listener) OwnsPath() bool {
	info, err := os.Lstat(l.path)
	return err == nil && os.SameFile(info, l.info)
}

// Close stops listening, and removes the path unless another listener has replaced it.
func (l *Listener) Close() error {
	// After the first call, a new socket may reuse the inode.
	l.removeOnce.Do(func() {
		if l.OwnsPath() {
			_ = os.Remove(l.path)
		}
	})
	return l.UnixListener.Close()
}

// Dial connects to the listener at path.
func Dial(ctx context.Context, path string) (Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if errors.Is(err, syscall.EAGAIN) {
		return nil, ErrBusy // The listen backlog is full.
	}
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// IsPeerClosed reports, without blocking, whether the client has closed an accepted connection.
func IsPeerClosed(conn net.Conn) bool {
	_, err := conn.Write(nil)
	return err != nil
}
