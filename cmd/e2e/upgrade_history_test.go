//go:build upgrade && unix

package e2e

import (
	"os"
	"testing"
)

func TestUpgradeImportCompletesEarlierImport(t *testing.T) {
	t.Parallel()
	desk := oldVersion.newVessel(t, "desk").Init()
	for _, name := range []string{"nested-subagents", "copied-fork", "single-json"} {
		requireNoError(t, os.CopyFS(desk.Dir, os.DirFS("testdata/history/"+name)))
	}
	desk.Run("history", "import")
	desk.Binary = binaryPath
	assertEqual(t, "the usage that 0.1.0 recorded", formatUsage(listUsage(desk, "--by", "tool")),
		[]string{"codex 3 2100 unknown", "claude 1 610 unknown"})
	for range 2 {
		desk.Run("history", "import")
		assertEqual(t, "the completed usage", formatUsage(listUsage(desk, "--by", "tool")),
			[]string{"claude 1 5610 0.02355", "gemini 1 1100 0.00225", "codex 2 1100 unknown"})
		assertEqual(t, "the claims", len(desk.ListWork("--all")), 4)
	}
}
