package process

import (
	"strings"

	"golang.org/x/sys/unix"
)

// ListChildCommandLines returns the arguments of each child of the process, separated by NUL bytes.
func (id ID) ListChildCommandLines() []string {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil
	}
	var commandLines []string
	for i := range processes {
		if int(processes[i].Eproc.Ppid) != id.PID {
			continue
		}
		if data, err := unix.SysctlRaw("kern.procargs2", int(processes[i].Proc.P_pid)); err == nil {
			arguments, _ := parseProcessArguments(data)
			commandLines = append(commandLines, strings.Join(arguments, "\x00"))
		}
	}
	return commandLines
}
