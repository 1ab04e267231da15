// Package socket is the transport between a node and its local clients, which only the node's user can open. Its
// address is a path: that of a Unix socket or, on Windows, that of a file which identifies a named pipe.
package socket

import (
	"errors"
	"net"
)

// ErrBusy means that a listener exists, but does not accept connections.
var ErrBusy = errors.New("the socket's listener does not accept connections")

// Conn is a client's connection.
type Conn interface {
	net.Conn
	// CloseWrite makes the server read EOF. It may block until the server has read the earlier data, or until Close.
	CloseWrite() error
}
