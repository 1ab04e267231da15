package process

import (
	"slices"

	"golang.org/x/sys/unix"
)

func listPIDs() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without it, no process can be identified.
	var pids []int
	for i := range processes {
		pids = append(pids, int(processes[i].Proc.P_pid))
	}
	return pids
}

// hasAssignment reports whether the process was started with assignment in its environment.
func hasAssignment(pid int, assignment string) bool {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // It fails for another user's process.
	_, environment := parseProcessArguments(data)
	return slices.Contains(environment, assignment)
}
