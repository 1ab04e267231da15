package process

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ListChildCommandLines returns the arguments of each child of the process, separated by NUL bytes. It returns none if
// the kernel does not list children.
func (id ID) ListChildCommandLines() []string {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(id.PID) + "/task/*/children") // The pattern is valid.
	var commandLines []string
	for _, list := range lists {
		pids, _ := os.ReadFile(list) // The thread may have exited.
		for pid := range strings.FieldsSeq(string(pids)) {
			if commandLine, err := os.ReadFile("/proc/" + pid + "/cmdline"); err == nil {
				commandLines = append(commandLines, string(commandLine))
			}
		}
	}
	return commandLines
}
