package process

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// FindLockHolder returns the process that holds a flock on the file at path and has all of requiredArgs among its
// arguments. It returns the zero ID if no such process is visible.
func FindLockHolder(path string, requiredArgs ...string) ID {
	lockFile, err := os.Stat(path)
	if err != nil {
		return ID{}
	}
	directories, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, directory := range directories {
		pid, err := strconv.Atoi(filepath.Base(directory))
		if err != nil {
			continue
		}
		// The ID is read first, so that it refers to an exited process if the pid is reused during the checks.
		candidate := Identify(pid)
		if hasArguments(directory, requiredArgs) && hasFileLock(directory, lockFile) {
			return candidate
		}
	}
	return ID{}
}

func hasArguments(procDirectory string, requiredArgs []string) bool {
	commandLine, err := os.ReadFile(filepath.Join(procDirectory, "cmdline"))
	if err != nil {
		return false
	}
	args := strings.Split(string(commandLine), "\x00")
	return !slices.ContainsFunc(requiredArgs, func(arg string) bool { return !slices.Contains(args, arg) })
}

// hasFileLock reads fdinfo, which has a "lock:" line for a lock that is held, and none for a file that is only open.
func hasFileLock(procDirectory string, lockFile os.FileInfo) bool {
	descriptors, err := os.ReadDir(filepath.Join(procDirectory, "fd"))
	if err != nil {
		return false
	}
	for _, descriptor := range descriptors {
		openFile, err := os.Stat(filepath.Join(procDirectory, "fd", descriptor.Name()))
		if err != nil || !os.SameFile(openFile, lockFile) {
			continue
		}
		details, err := os.ReadFile(filepath.Join(procDirectory, "fdinfo", descriptor.Name()))
		if err == nil && strings.Contains(string(details), " FLOCK ") {
			return true
		}
	}
	return false
}
