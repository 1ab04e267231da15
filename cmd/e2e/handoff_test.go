package e2e

import (
	"os"
	"strings"
	"testing"

	"creatura/node/api"
)

func TestHandOffPatchTransfersWorktree(t *testing.T) {
	desk, laptop, claim := newHandedOffPair(t)
	laptop.AssertFails(2, "run this in a clone", "cell", "resume", claim)
	output := runScript(laptop, "echo unrelated > notes; $C cell resume "+claim+"; rm notes")
	assertSubstrings(t, output, "Fix the checkout", "a file of", "out of time", "resume", "on fix")
	assertEqual(t, "the resumed worktree", runScript(laptop, describeWorktree), runScript(desk, describeWorktree))
	desk.WaitForState("Fix the checkout", api.StateWorking)
	if row := desk.ListWork()[0]; row.Name != "laptop" || row.Branch != "fix" || row.Directory != laptop.Path("shop") {
		t.Errorf("who shows %+v", row)
	}
	desk.AssertFails(3, "it is working on laptop", "cell", "resume", claim)

	// The patch is handed back unchanged, so desk already has its content.
	runScript(laptop, "$C cell handoff --patch --reason back")
	runScript(desk, "$C cell resume "+claim)
	desk.Run("cell", "release", "--evidence", "done")
	laptop.AssertFails(3, "was released", "cell", "resume", claim)
}

func TestResumeOverwritesNoLocalWork(t *testing.T) {
	_, laptop, claim := newHandedOffPair(t)
	runScript(laptop, "cp -a . ../clean")
	for name, localChange := range map[string]string{
		"an edit":                   "echo mine >> edited",
		"an edit under a commit":    "echo mine >> committed",
		"an edit of a deleted file": "echo mine >> deleted",
		"a staged edit":             "echo mine >> edited; git add edited; git show HEAD:edited > edited",
		"an untracked file":         "echo mine > staged.sh",
		"a file as a directory":     "echo mine > 'new dir'",
		"an ignored file":           "echo mine > forced.log",
		"a commit on the branch":    "git checkout -qb fix; git commit -q --allow-empty -m mine; git checkout -q main",
		"a commit on no branch":     "git checkout -q --detach; git commit -q --allow-empty -m mine",
		"another worktree":          "git worktree add -q -b fix ../other",
	} {
		requireNoError(t, os.RemoveAll(laptop.Path("shop")))
		runScript(laptop, "cp -a clean shop; cd shop; "+localChange)
		const describeState = describeWorktree + "; git status --short; git for-each-ref"
		before := runScript(laptop, describeState)
		result := tryRunScript(laptop, "$C cell resume "+claim)
		after := runScript(laptop, describeState)
		if result.ExitCode != 3 || !strings.Contains(result.Stderr, "would overwrite") || after != before {
			t.Errorf("with %s, cell resume returned %+v and left\n%s", name, result, after)
		}
	}
	laptop.WaitForState("Fix the checkout", api.StateHandedOff)
	runScript(laptop, "$C cell resume --no-patch "+claim)
	laptop.WaitForState("Fix the checkout", api.StateWorking)
}
