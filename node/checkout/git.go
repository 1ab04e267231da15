package checkout

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// RunGit runs a read-only git command on gitDirectory, and returns its output without the final newline.
//
// The repository's configuration is untrusted. Without a terminal no pager runs, and the environment disables every
// transport, through which a partial clone would fetch a missing object. Callers must not run a command that reads the
// index or file contents, because that can start a file system monitor or a filter.
func RunGit(ctx context.Context, gitDirectory string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", gitDirectory}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), IsRepositoryVariable)
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	output, err := cmd.Output()
	return strings.TrimSuffix(string(output), "\n"), err
}

// IsRepositoryVariable reports whether an inherited variable may refer to another repository, as within a git hook.
// assignment may be only a name.
func IsRepositoryVariable(assignment string) bool {
	name, _, _ := strings.Cut(assignment, "=")
	userVariables := []string{
		"GIT_CONFIG_GLOBAL",
		"GIT_CONFIG_SYSTEM",
		"GIT_CONFIG_NOSYSTEM",
		"GIT_EXEC_PATH",
		"GIT_SSH",
		"GIT_SSH_COMMAND",
		"GIT_ASKPASS",
		"GIT_SSL_CAINFO",
		"GIT_AUTHOR_NAME",
		"GIT_AUTHOR_EMAIL",
		"GIT_COMMITTER_NAME",
		"GIT_COMMITTER_EMAIL",
	}
	return strings.HasPrefix(name, "GIT_") && !slices.Contains(userVariables, name)
}
