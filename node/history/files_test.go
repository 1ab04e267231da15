package history

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"creatura/ledger/ledgertest"
)

func TestListFilesFollowsALinkedProjectButNoCycle(t *testing.T) {
	root, project := t.TempDir(), t.TempDir()
	agents := filepath.Join(project, "subagents", "nested")
	ledgertest.RequireNoError(t, os.MkdirAll(agents, 0o700))
	ledgertest.RequireNoError(t, os.WriteFile(filepath.Join(agents, "agent.jsonl"), nil, 0o600))
	ledgertest.RequireNoError(t, os.Symlink("..", filepath.Join(agents, "cycle")))
	ledgertest.RequireNoError(t, os.Symlink(project, filepath.Join(root, "shop")))

	expected := []string{filepath.Join(root, "shop", "subagents", "nested", "agent.jsonl")}
	if paths := listFiles(root, "*/subagents/**/*.jsonl"); !slices.Equal(paths, expected) {
		t.Errorf("listFiles returned %d paths, expected %q", len(paths), expected)
	}
}
