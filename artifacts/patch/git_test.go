package patch

import (
	"path/filepath"
	"testing"
)

// git exports these variables to its hooks and aliases, and they take precedence over -C.
func TestWorktreeIgnoresTheRepositoryOfAGitHook(t *testing.T) {
	sender, receiver := createClones(t)
	expected := Position{Commit: runScript(t, "git -C receiver rev-parse HEAD"), Branch: "main"}
	runScript(t, "cd sender; git switch -qc other; echo new > file; git commit -qam second")
	t.Setenv("GIT_DIR", filepath.Join(string(sender), ".git"))
	t.Setenv("GIT_INDEX_FILE", filepath.Join(string(sender), ".git", "index"))
	actual, err := receiver.ReadPosition(t.Context())
	if err != nil || actual != expected {
		t.Errorf("the position is %+v with error %v, expected %+v", actual, err, expected)
	}
}
