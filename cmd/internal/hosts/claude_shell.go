package hosts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const claudeVersionTimeout = 5 * time.Second

// findClaudeShell returns sh or, on Windows, Git Bash if it is installed and PowerShell otherwise.
func findClaudeShell(goos string) shell {
	if goos != windowsOS {
		return shell{"/bin/sh", "-c"}
	}
	candidates := []string{os.Getenv("CLAUDE_CODE_GIT_BASH_PATH")}
	if gitPath, err := exec.LookPath("git"); err == nil {
		candidates = append(candidates, filepath.Join(gitPath, "..", "..", "bin", "bash.exe"))
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return shell{path, "-c"}
		}
	}
	return findPowerShell()
}

// hasClaudeExecForm reports whether the claude on PATH is at least 2.1.139. It returns true if the version is unknown:
// the desktop and IDE editions, which are not on PATH, update themselves.
func hasClaudeExecForm() bool {
	ctx, cancel := context.WithTimeout(context.Background(), claudeVersionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, claudeName, "--version")
	command.WaitDelay = time.Second
	output, _ := command.Output() // After a failure, the output has no version.
	var major, minor, patch int
	if _, err := fmt.Sscanf(string(output), "%d.%d.%d", &major, &minor, &patch); err != nil {
		return true
	}
	return slices.Compare([]int{major, minor, patch}, []int{2, 1, 139}) >= 0
}
