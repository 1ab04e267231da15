package socket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"creatura/node/process"
)

func TestPipeGrantsAccessOnlyToItsUser(t *testing.T) {
	path := newSocketPath(t)
	client, _ := connectPair(t, startListener(t, path), path)
	descriptor, err := windows.GetSecurityInfo(
		getHandle(client), windows.SE_KERNEL_OBJECT, windows.DACL_SECURITY_INFORMATION)
	requireNoError(t, err)
	user, err := getCurrentUser()
	requireNoError(t, err)
	expected, err := windows.SecurityDescriptorFromString(fmt.Sprintf("D:(A;;FA;;;%s)", user))
	requireNoError(t, err)
	_, actualEntries, _ := strings.Cut(descriptor.String(), "(")
	_, expectedEntries, _ := strings.Cut(expected.String(), "(")
	if actualEntries != expectedEntries {
		t.Fatalf("the pipe's DACL is %s, expected %s", descriptor, expected)
	}
}

func TestDialRejectsPipeWithOtherOwner(t *testing.T) {
	if !windows.GetCurrentProcessToken().IsElevated() {
		t.Skip("only an elevated process can give a pipe another owner")
	}
	path := newSocketPath(t)
	config := &winio.PipeConfig{SecurityDescriptor: "O:BAD:(A;;FA;;;WD)", MessageMode: true}
	var listener net.Listener
	requireNoError(t, publishPipe(path, func(name string) (err error) {
		listener, err = winio.ListenPipe(name, config)
		return err
	}))
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	if _, err := Dial(t.Context(), path); !errors.Is(err, errForeignPipe) {
		t.Fatalf("Dial returned %v, expected %v", err, errForeignPipe)
	}
}

func TestDialIgnoresPipeNameOfExitedServer(t *testing.T) {
	path := newSocketPath(t)
	exited := process.Identify(os.Getpid())
	exited.StartTime--
	data, err := json.Marshal(pipeFile{Nonce: "nonce", Server: exited})
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(path, data, 0o600))
	if _, err := Dial(t.Context(), path); !errors.Is(err, errStalePipeFile) {
		t.Fatalf("Dial returned %v, expected %v", err, errStalePipeFile)
	}
}

func TestPipeNameFollowsFileIdentity(t *testing.T) {
	path, copyPath := newSocketPath(t), newSocketPath(t)
	listener := startListener(t, path)
	connectPair(t, listener, strings.ToUpper(path))

	data, err := os.ReadFile(path)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(copyPath, data, 0o600))
	if _, err := Dial(t.Context(), copyPath); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("Dial of a copy returned %v, expected %v", err, os.ErrNotExist)
	}
}

func TestDialReportsListenerThatDoesNotAccept(t *testing.T) {
	path := newSocketPath(t)
	startListener(t, path)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Dial(ctx, path); !errors.Is(err, ErrBusy) {
		t.Fatalf("Dial returned %v, expected %v", err, ErrBusy)
	}
}
