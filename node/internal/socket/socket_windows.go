package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const (
	// pipeBufferBytes lets a client send a request and exit before the server has read it.
	pipeBufferBytes = 64 << 10
	// busyTimeout is how long Dial waits for the server to accept. A pipe has no listen backlog.
	busyTimeout = 5 * time.Second
)

var errForeignPipe = errors.New("the pipe belongs to another user")

// Listener accepts connections on a named pipe.
type Listener struct {
	net.Listener
	path string
}

// Listen creates a pipe with a new name, and records it at path in place of any earlier one.
func Listen(path string) (*Listener, error) {
	user, err := getCurrentUser()
	if err != nil {
		return nil, err
	}
	config := &winio.PipeConfig{
		// The owner is explicit, because the default of an elevated process is the Administrators group.
		SecurityDescriptor: fmt.Sprintf("O:%[1]sD:P(A;;FA;;;%[1]s)", user),
		MessageMode:        true, // for CloseWrite
		InputBufferSize:    pipeBufferBytes,
		OutputBufferSize:   pipeBufferBytes,
	}
	var listener net.Listener
	err = publishPipe(path, func(name string) (err error) {
		listener, err = winio.ListenPipe(name, config)
		return err
	})
	if err != nil {
		if listener != nil {
			_ = listener.Close()
		}
		return nil, fmt.Errorf("creating the node's pipe: %w", err)
	}
	return &Listener{Listener: listener, path: path}, nil
}

// OwnsPath reports whether the path still identifies the pipe that Listen created.
func (l *Listener) OwnsPath() bool {
	name, err := readPipeName(l.path)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return true // A backup program or a virus scanner has opened the file.
	}
	return err == nil && name == l.Addr().String()
}

// Close stops listening, and removes the path unless another listener has replaced it.
func (l *Listener) Close() error {
	if l.OwnsPath() {
		_ = os.Remove(l.path) // A leftover file is ignored once this process has exited.
	}
	return l.Listener.Close()
}

// Dial connects to the listener at path. It sends nothing to a pipe of another user, nor lets that user impersonate
// this one: go-winio connects at the anonymous level.
func Dial(ctx context.Context, path string) (Conn, error) {
	name, err := readPipeName(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, busyTimeout)
	defer cancel()
	pipe, err := winio.DialPipeContext(ctx, name)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrBusy
	}
	if err != nil {
		return nil, err
	}
	if err := verifyOwner(pipe); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	conn, ok := pipe.(Conn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%s is not a message pipe", name), pipe.Close())
	}
	return conn, nil
}

// verifyOwner fails unless this user owns pipe. Only an administrator can create an object in another user's name.
func verifyOwner(pipe net.Conn) error {
	user, err := getCurrentUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.GetSecurityInfo(
		getHandle(pipe), windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return err
	}
	if owner == nil || !owner.Equals(user) {
		return errForeignPipe
	}
	return nil
}

func getCurrentUser() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, fmt.Errorf("reading the user of this process: %w", err)
	}
	return user.User.Sid, nil
}

func getHandle(pipe net.Conn) windows.Handle {
	return windows.Handle(pipe.(interface{ Fd() uintptr }).Fd())
}

// IsPeerClosed reports, without blocking, whether the client has closed an accepted connection.
func IsPeerClosed(conn net.Conn) bool {
	// These are from ntifs.h: the information class, FILE_PIPE_LOCAL_INFORMATION and a value of its NamedPipeState.
	const filePipeLocalInformation, filePipeClosingState = 24, 4
	var info struct {
		_     [8]uint32
		state uint32
		_     uint32
	}
	buffer := (*byte)(unsafe.Pointer(&info)) //nolint:gosec // The size of info is passed with it.
	err := windows.NtQueryInformationFile(
		getHandle(conn), new(windows.IO_STATUS_BLOCK), buffer, uint32(unsafe.Sizeof(info)), filePipeLocalInformation)
	return err == nil && info.state == filePipeClosingState
}
