package repos

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"creatura/ledger/work"
)

func TestLocateGivesWorktreesAndClonesOneName(t *testing.T) {
	root := t.TempDir()
	t.Setenv("HOME", root)
	resolver := NewResolver(t.Context(), func(work.Repository) {})
	runGit := func(commandLine string) {
		args := strings.Fields("-c user.name=dev -c user.email=dev@example.com " + commandLine)
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir = root
		cmd.Env = []string{"HOME=" + root, "PATH=" + os.Getenv("PATH")}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", commandLine, err, output)
		}
	}
	assertLocations := func(repo string) {
		const linkedWorktree = "shop/.claude/worktrees/login"
		for path, expected := range map[string]work.SessionContext{
			"shop/src/deep": {Repo: repo, Branch: "main", Directory: "shop"},
			linkedWorktree:  {Repo: repo, Branch: "feature/login", Directory: linkedWorktree},
			"clone":         {Repo: repo, Branch: "main", Directory: "clone"},
			"second":        {Repo: repo, Branch: "main", Directory: "second"},
			"outside":       {Directory: "outside"},
		} {
			expected.Directory = filepath.Join(root, expected.Directory)
			if actual := resolver.Locate(filepath.Join(root, path)); actual != expected {
				t.Errorf("Locate(%q) = %+v, expected %+v", path, actual, expected)
			}
		}
	}

	runGit("init -b main shop")
	runGit("-C shop commit --allow-empty -m first")
	runGit("-C shop worktree add -b feature/login .claude/worktrees/login")
	runGit("clone shop clone")
	runGit("clone clone second")
	runGit("-C second remote rename origin upstream")
	if err := os.MkdirAll(filepath.Join(root, "shop/src/deep"), 0o700); err != nil {
		t.Fatal(err)
	}
	assertLocations("shop")

	runGit("-C shop config remote.fork.url git@example.com:someone/shop.git")
	runGit("-C shop config remote.origin.url https://dev:se#cret@example.com/dev/shop.git")
	assertLocations("example.com/dev/shop")
}
