package socket

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"creatura/ledger/ledgertest"
)

var requireNoError = ledgertest.RequireNoError

func newSocketPath(t *testing.T) string {
	directory, err := os.MkdirTemp("", "") //nolint:usetesting // t.TempDir is too long for a socket's path.
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, os.RemoveAll(directory)) })
	return filepath.Join(directory, "socket")
}

func startListener(t *testing.T, path string) *Listener {
	listener, err := Listen(path)
	requireNoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func connectPair(t *testing.T, listener net.Listener, path string) (client Conn, server net.Conn) {
	t.Helper()
	accepted := make(chan net.Conn, 1)
	go func() {
		conn, _ := listener.Accept()
		accepted <- conn
	}()
	client, err := Dial(t.Context(), path)
	requireNoError(t, err)
	server = <-accepted
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func assertReceivesUntilEOF(t *testing.T, conn net.Conn, expected string) {
	t.Helper()
	if actual, err := io.ReadAll(conn); err != nil || string(actual) != expected {
		t.Fatalf("received %q (%v), expected %q", actual, err, expected)
	}
}

func TestServerRespondsAfterCloseWrite(t *testing.T) {
	path := newSocketPath(t)
	client, server := connectPair(t, startListener(t, path), path)
	_, err := io.WriteString(client, "request")
	requireNoError(t, err)
	closeResult := make(chan error)
	go func() { closeResult <- client.CloseWrite() }()
	assertReceivesUntilEOF(t, server, "request")
	requireNoError(t, <-closeResult)
	_, err = io.WriteString(server, "response")
	requireNoError(t, err)
	requireNoError(t, server.Close())
	assertReceivesUntilEOF(t, client, "response")
}

func TestServerReadsRequestOfClosedClient(t *testing.T) {
	path := newSocketPath(t)
	client, server := connectPair(t, startListener(t, path), path)
	_, err := io.WriteString(client, "request")
	requireNoError(t, err)
	if IsPeerClosed(server) {
		t.Fatal("IsPeerClosed is true before Close")
	}
	requireNoError(t, client.Close())
	if !IsPeerClosed(server) {
		t.Fatal("IsPeerClosed is false after Close")
	}
	assertReceivesUntilEOF(t, server, "request")
}

func TestCloseKeepsPathOfReplacement(t *testing.T) {
	path := newSocketPath(t)
	replaced := startListener(t, path)
	replacement := startListener(t, path)
	if replaced.OwnsPath() || !replacement.OwnsPath() {
		t.Fatal("expected only the second listener to own the path")
	}
	requireNoError(t, replaced.Close())
	connectPair(t, replacement, path)
	requireNoError(t, replacement.Close())
	if _, err := os.Lstat(path); err == nil {
		t.Fatal("the path exists after its listener was closed")
	}
}
