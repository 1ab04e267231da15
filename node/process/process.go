// Package process identifies operating system processes across pid reuse, checks their liveness, and starts and
// terminates them.
package process

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// maxAncestorCount bounds the result of ListAncestors.
const maxAncestorCount = 16

// errNoProcess means that no running process has the pid. A zombie is not running.
var errNoProcess = errors.New("no such process")

// ID identifies one process, even after its pid is reused. The zero ID is an unknown process.
type ID struct {
	PID int `cbor:"1,keyasint" json:"PID"`
	// StartTime distinguishes processes with the same pid. Its unit and epoch depend on the operating system.
	StartTime uint64 `cbor:"2,keyasint" json:"Start"`
	// BootID and Namespace are the scope within which PID is valid. They are empty except on Linux.
	BootID    string `cbor:"3,keyasint,omitempty" json:"Boot"`
	Namespace string `cbor:"4,keyasint,omitempty" json:"Namespace"`
}

// status is what the operating system reports about a running process.
type status struct {
	executableName string
	parentPID      int
	startTime      uint64
}

// Identify returns the ID of the running process with pid, or the zero ID.
func Identify(pid int) ID {
	if pid <= 0 {
		return ID{}
	}
	current, err := readStatus(pid)
	if err != nil {
		return ID{}
	}
	return newID(pid, current)
}

func newID(pid int, current status) ID {
	bootID, namespace := getPIDScope()
	return ID{PID: pid, StartTime: current.startTime, BootID: bootID, Namespace: namespace}
}

// FindCaller returns the parent process or, if that is a shell, the grandparent. Host tools run each hook in a
// short-lived shell. On Windows it skips every shell, because Git's bash.exe is a launcher that starts another.
func FindCaller() ID {
	isParent := true
	for ancestor, executableName := range iterateAncestors {
		canSkip := isParent || runtime.GOOS == "windows"
		if !canSkip || !isShell(executableName) {
			return ancestor
		}
		isParent = false
	}
	return ID{}
}

func isShell(executableName string) bool {
	shellNames := []string{"sh", "bash", "dash", "zsh", "ash", "cmd", "powershell", "pwsh"}
	return slices.Contains(shellNames, strings.TrimSuffix(strings.ToLower(executableName), ".exe"))
}

// ListAncestors returns the ancestors of this process, nearest first.
func ListAncestors() []ID {
	var ancestors []ID
	for ancestor := range iterateAncestors {
		ancestors = append(ancestors, ancestor)
	}
	return ancestors
}

// iterateAncestors yields the ID and executable name of up to maxAncestorCount ancestors, nearest first.
func iterateAncestors(yield func(ID, string) bool) {
	child, err := readStatus(os.Getpid())
	if err != nil {
		return
	}
	for range maxAncestorCount {
		if child.parentPID <= 0 {
			return
		}
		parent, err := readStatus(child.parentPID)
		if err != nil || isReusedParentPID(parent.startTime, child.startTime) {
			return
		}
		if !yield(newID(child.parentPID, parent), parent.executableName) {
			return
		}
		child = parent
	}
}

// isReusedParentPID reports whether a process only has the pid of a child's parent. On Windows an orphan keeps that
// pid, which a later process may get.
func isReusedParentPID(parentStartTime, childStartTime uint64) bool {
	return parentStartTime > childStartTime
}

// Liveness is the result of CheckLiveness.
type Liveness int

const (
	// Unknown is the liveness of the zero ID, and of a process that this one cannot inspect, as in another container.
	Unknown Liveness = iota
	Alive
	Exited
)

// CheckLiveness reports whether the process, which was running at lastSeenAt, still is.
func (id ID) CheckLiveness(lastSeenAt time.Time) Liveness {
	if id.PID == 0 {
		return Unknown
	}
	bootID, namespace := getPIDScope()
	if id.BootID != bootID && lastSeenAt.Before(getBootTime()) {
		return Exited
	}
	// A different boot ID that was seen since this boot belongs to a container with its own kernel.
	if id.BootID != bootID || id.Namespace != namespace {
		return Unknown
	}
	current, err := readStatus(id.PID)
	switch {
	case errors.Is(err, errNoProcess):
		return Exited
	case err != nil:
		return Unknown
	case current.startTime != id.StartTime:
		return Exited
	}
	return Alive
}
