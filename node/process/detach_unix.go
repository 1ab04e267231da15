//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// StartDetached starts cmd so that it outlives its caller's terminal and process group.
func StartDetached(cmd *exec.Cmd) error {
	// If cmd inherited a pipe from the caller's parent, the reader of that pipe would never see EOF.
	const firstNonStandardFD, fdLimit = 3, 256
	for fd := firstNonStandardFD; fd < fdLimit; fd++ {
		syscall.CloseOnExec(fd)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}
