package home

import (
	"os"
	"path/filepath"

	"creatura/ledger/id"
)

// RunVariable is set to the task's ID in the environment of every process of a run.
const RunVariable = "CREATURA_RUN"

const runsSuffix = "-runs"

// RunLockPath returns the file that the supervisor of a run locks.
func (h Home) RunLockPath(taskID id.Hash) string {
	return h.joinPath("run-" + taskID.Short() + ".lock")
}

// RunDenialsPath returns the file in which a hook lists the tool of each call that the person denied in a run.
func (h Home) RunDenialsPath(taskID id.Hash) string {
	return h.joinPath("run-" + taskID.Short() + ".denied")
}

// CreateRunDirectory returns the path for the worktree of a run, without symbolic links, and creates its parent. That
// is beside the home, because nothing within a home may leave the computer, and no agent should work there.
func (h Home) CreateRunDirectory(taskID id.Hash) (string, error) {
	parent := string(h) + runsSuffix
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	parent, err := filepath.EvalSymlinks(parent)
	return filepath.Join(parent, taskID.Short()), err
}

// IsRunWorktree reports whether directory is a result of CreateRunDirectory.
func (h Home) IsRunWorktree(directory string) bool {
	parent, err := filepath.EvalSymlinks(string(h) + runsSuffix)
	return err == nil && filepath.Dir(directory) == parent
}
