package process

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// StartDetached starts cmd so that it outlives its caller's console, process group and, where possible, job object.
func StartDetached(cmd *exec.Cmd) error {
	// cmd gets a hidden console. Without a console, each console program that it runs would open a window.
	attributes := &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	cmd.SysProcAttr = attributes
	switch limitFlags := readJobLimitFlags(); {
	case limitFlags&windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK != 0:
		// A child of this process is outside the job already.
	case limitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0:
		attributes.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	case isInJob(windows.CurrentProcess()):
		// A process inherits the job of the parent that it is created for.
		if parent, found := openAncestorOutsideJob(); found {
			defer windows.CloseHandle(parent)
			attributes.ParentProcess = syscall.Handle(parent)
		}
	}
	return cmd.Start()
}
