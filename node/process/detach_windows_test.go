package process

import (
	"os"
	"os/exec"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Each console program that a process without a console starts, such as git, opens a window.
func TestDetachedProcessHasConsoleOfItsOwn(t *testing.T) {
	const childVariable, exitCodeBase = "CREATURA_TEST_CHILD", 100
	if os.Getenv(childVariable) != "" {
		var pids [8]uint32
		//nolint:gosec // The length of pids is passed with it.
		attachedCount, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleProcessList").
			Call(uintptr(unsafe.Pointer(&pids)), uintptr(len(pids)))
		os.Exit(exitCodeBase + int(attachedCount))
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	cmd.Env = append(os.Environ(), childVariable+"=1")
	if err := StartDetached(cmd); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if attachedCount := cmd.ProcessState.ExitCode() - exitCodeBase; attachedCount != 1 {
		t.Fatalf("%d processes are attached to the child's console, expected 1", attachedCount)
	}
}
