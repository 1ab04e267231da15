package process

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

func listPIDs() []int {
	entries, _ := os.ReadDir("/proc") // Without it, no process can be identified.
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// hasAssignment reports whether the process was started with assignment in its environment.
func hasAssignment(pid int, assignment string) bool {
	environment, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return err == nil && slices.Contains(strings.Split(string(environment), "\x00"), assignment)
}
