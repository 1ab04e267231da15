//go:build unix

package process

import (
	"os"
	"syscall"
)

// requestExit sends SIGTERM, and SIGCONT so that a suspended process handles it.
func requestExit(handle *os.Process) error {
	if err := handle.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return handle.Signal(syscall.SIGCONT)
}
