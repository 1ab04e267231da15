//go:build unix

package e2etest

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"creatura/ledger/ledgertest"
)

// Terminal runs a program in a pseudo-terminal and emulates its screen.
type Terminal struct {
	t   ledgertest.T
	pty *os.File
	// Exited is closed when the program has exited.
	Exited chan struct{}

	mu     sync.Mutex
	screen *cvt.Emulator
	output bytes.Buffer
}

// NewTerminal starts cmd. The test's cleanup terminates it.
func NewTerminal(t ledgertest.T, cmd *exec.Cmd, columns, rows int) *Terminal {
	cmd.Env = append(cmd.Env, "TERM=xterm-256color", "LANG=C.UTF-8")
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
	ledgertest.RequireNoError(t, err)
	term := &Terminal{t: t, pty: file, screen: cvt.NewEmulator(columns, rows), Exited: make(chan struct{})}
	go func() { _, _ = io.Copy(file, term.screen) }() // responses to terminal queries
	go func() { _, _ = io.Copy(term, file) }()
	go func() {
		_ = cmd.Wait()
		close(term.Exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		killTimer := time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() })
		defer killTimer.Stop()
		<-term.Exited
		// A launcher's child can outlive it, and would go on writing to the test's directory.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = file.Close()
	})
	return term
}

func (term *Terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.output.Write(p)
	return term.screen.Write(p)
}

// HasOutput reports whether the program has ever written text, which may contain control sequences.
func (term *Terminal) HasOutput(text string) bool {
	term.mu.Lock()
	defer term.mu.Unlock()
	return bytes.Contains(term.output.Bytes(), []byte(text))
}

// Text returns the screen's content without styles.
func (term *Terminal) Text() string { return ansi.Strip(term.StyledText()) }

// StyledText is Text with SGR escape sequences.
func (term *Terminal) StyledText() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.Render()
}

// Type writes keys to the program's input.
func (term *Terminal) Type(keys string) {
	_, err := term.pty.WriteString(keys)
	ledgertest.RequireNoError(term.t, err)
}

// Resize changes the window's size.
func (term *Terminal) Resize(columns, rows int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.Resize(columns, rows)
	size := &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}
	ledgertest.RequireNoError(term.t, pty.Setsize(term.pty, size))
}

// WaitForText blocks until the screen contains text.
func (term *Terminal) WaitForText(text string) {
	term.t.Helper()
	deadline := time.Now().Add(ledgertest.DefaultTimeout)
	for !strings.Contains(term.Text(), text) {
		if time.Now().After(deadline) {
			term.t.Fatalf("the screen does not contain %q:\n%s", text, term.Text())
		}
		time.Sleep(2 * time.Millisecond)
	}
}
