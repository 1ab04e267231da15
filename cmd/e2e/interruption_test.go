//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/codec"
	"creatura/node/api"
	"creatura/node/client"
)

func dialNode(t *testing.T, vessel *e2etest.Vessel) net.Conn {
	t.Helper()
	socket, err := vessel.Home().SocketPath()
	requireNoError(t, err)
	conn, err := new(net.Dialer).DialContext(t.Context(), "unix", socket)
	requireNoError(t, err)
	return conn
}

// abandonCall sends a request and disconnects while the node is suspended, as a client that times out does.
func abandonCall(t *testing.T, vessel *e2etest.Vessel, method string, params any) {
	t.Helper()
	pid := vessel.GetStatus().PID
	conn := dialNode(t, vessel)
	_, _, err := codec.ReadFrame(conn, api.MaxRequestBytes)
	requireNoError(t, err)
	encoded, err := json.Marshal(params)
	requireNoError(t, err)

	requireNoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	time.Sleep(100 * time.Millisecond) // signal delivery is asynchronous
	requireNoError(t, api.WriteJSONFrame(conn, api.TagRequest, api.Request{Method: method, Params: encoded}))
	// Close alone leaves the socket open while a process that a parallel test has just forked holds a copy of it.
	socket := conn.(*net.UnixConn)
	requireNoError(t, errors.Join(socket.CloseRead(), socket.CloseWrite(), socket.Close()))
	requireNoError(t, syscall.Kill(pid, syscall.SIGCONT))
	vessel.Run("node", "stop") // waits for the calls in progress
}

func TestDisconnectedClientChangesNothing(t *testing.T) {
	desk, laptop := newCellPair(t)
	claim := desk.Claim("kept")
	laptop.Run("node", "stop")
	before := desk.Run("cell", "digest")
	for method, params := range map[string]any{
		string(api.Revoke):  api.RevokeRequest{Cell: "laptop", Reason: "a mistake"},
		string(api.Redact):  api.RedactRequest{ID: claim},
		string(api.Release): api.EndRequest{Claim: claim, Text: "a mistake"},
	} {
		abandonCall(t, desk, method, params)
		assertEqual(t, "the digest after an abandoned "+method, desk.Run("cell", "digest"), before)
	}
}

func TestDisconnectCancelsRevokeInProgress(t *testing.T) {
	desk, laptop := newCellPair(t)
	resume := freezeProcess(t, laptop.GetStatus().PID) // revoke first waits for this cell's entries
	time.Sleep(100 * time.Millisecond)

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := client.Call(ctx, desk.NewClient(), api.Revoke, api.RevokeRequest{Cell: "laptop", Reason: "a mistake"})
	assertEqual(t, "the call timed out", errors.Is(err, context.DeadlineExceeded), true)
	resume()
	desk.Run("node", "stop")
	assertEqual(t, "laptop is revoked", strings.Contains(desk.Run("cell", "list", "--json"), `"revoked":true`), false)
}

func TestNotificationSurvivesUntilPrinted(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	task := addTask(desk, "obsolete")
	desk.Run("task", "take", task, "--session", "worker")
	desk.Run("task", "withdraw", task)

	// The node responds, and the client exits before it prints.
	_, err := client.Call(
		t.Context(),
		desk.NewClient(),
		api.GetAttention,
		api.AttentionRequest{Session: "worker"},
	)
	requireNoError(t, err)
	session := startAgent(desk, "worker", desk.Dir)
	printed := session.runToolHook("hook attention", "UserPromptSubmit", "", "")
	assertEqual(t, "the hook prints the notification", strings.Contains(printed, "withdrawn"), true)
	assertEqual(t, "the next prompt's notifications",
		session.runToolHook("hook attention", "UserPromptSubmit", "", ""), "")
}

// crashBeforeResponse runs a command whose node is killed after it has committed, before its response is delivered.
func crashBeforeResponse(t *testing.T, vessel *e2etest.Vessel, args ...string) e2etest.Result {
	t.Helper()
	proxyHome, err := os.MkdirTemp(vessel.Dir, "") //nolint:usetesting // t.TempDir is too long for a socket's path.
	requireNoError(t, err)
	requireNoError(t,
		os.Symlink(filepath.Join(string(vessel.Home()), "cell.key"), filepath.Join(proxyHome, "cell.key")))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", filepath.Join(proxyHome, "node.sock"))
	requireNoError(t, err)
	defer listener.Close()

	result := make(chan e2etest.Result, 1)
	go func() {
		result <- vessel.TryRun(append(args, "--home", proxyHome)...)
		_ = listener.Close()
	}()
	hasCrashed := false
	for {
		downstream, err := listener.Accept()
		if err != nil {
			return <-result
		}
		upstream := dialNode(t, vessel)
		go func() {
			_, _ = io.Copy(upstream, downstream)
			_ = upstream.Close()
		}()
		entryCount := len(listEntries(vessel))
		frames := bufio.NewReader(upstream)
		for {
			tag, payload, err := codec.ReadFrame(frames, api.MaxResponseBytes)
			if err != nil {
				break
			}
			if tag == api.TagResponse && !hasCrashed && len(listEntries(vessel)) > entryCount {
				hasCrashed = true
				vessel.KillNode()
				vessel.Run("node", "start")
				break
			}
			requireNoError(t, codec.WriteFrame(downstream, tag, payload))
		}
		requireNoError(t, downstream.Close())
	}
}

func TestInterruptedWriteSucceedsOnce(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	desk.Run("node", "start")
	for _, write := range []struct{ kind, command string }{
		{"message", "channel post team once"},
		{"task", "task add --goal once"},
		{"claim", "cell claim --goal once"},
		{"release", "cell release --evidence once"},
		{"note", "memory put fleet/plan once"},
		{"channel", "channel create fleet/chats:once"},
		{"memory", "memory create once --class group"},
	} {
		desk.RequireSuccess(crashBeforeResponse(t, desk, strings.Fields(write.command)...))
		assertEqual(t, "entries after "+write.command, len(listEntries(desk, "--kind", write.kind)), 1)
	}
}

func TestEveryNotificationIsDelivered(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const taskCount = 7
	for range taskCount {
		task := addTask(desk, "obsolete")
		desk.Run("task", "take", task, "--session", "worker")
		desk.Run("task", "withdraw", task)
	}
	printed := desk.Run("attention", "--session", "worker") + desk.Run("attention", "--session", "worker")
	assertEqual(t, "notifications", strings.Count(printed, "withdrawn"), taskCount)
}

func TestInterruptedPostReportsThatItWasStored(t *testing.T) {
	desk, laptop := newCellPair(t)
	freezeProcess(t, laptop.GetStatus().PID) // the post waits for this cell's acknowledgement
	node := desk.NewClient()
	var printed bytes.Buffer
	command := desk.NewCommand("channel", "post", "team", "interrupted")
	command.Stdout = &printed
	requireNoError(t, command.Start())
	waitUntil(t, "the post is stored", func() bool {
		page, err := client.Call(t.Context(), node, api.Read, api.ReadRequest{Ref: "team"})
		return err == nil && len(page.Messages) > 0
	})

	_ = command.Process.Signal(os.Interrupt) // it may have exited by now
	_ = command.Wait()
	assertEqual(t, "the command reports the post", strings.HasPrefix(printed.String(), "Posted"), true)
}
