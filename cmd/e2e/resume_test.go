package e2e

import (
	"regexp"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestResumeAppliesPatchAfterAnotherPrompt(t *testing.T) {
	desk, laptop := newCellPair(t)
	shop := initRepository(desk)
	runScript(desk, "echo first > README.md; git add .; git commit -qm first")
	clone := "git clone -q " + shop + " $D; git -C $D remote set-url origin git@work:dev/shop.git"
	runScript(laptop, "D=$HOME/shop; "+clone+"; D=$HOME/later; "+clone)
	session := startAgent(desk, "session", shop)
	session.sendPrompt()
	claim := desk.ListWork()[0].Claim.Short()
	runScript(desk, "echo work > new.txt; $C cell handoff --patch --reason 'out of time'")
	session.sendPrompt()
	session.sendEvent("Stop")
	session.sendEvent("SessionEnd")
	desk.WaitForState("shop (main)", api.StateEnded)

	// The worktree that made the patch is ahead of it.
	actual := runScript(desk, "echo later > new.txt; $C cell resume "+claim+" > /dev/null; "+
		"$C cell handoff --reason again > /dev/null; cat new.txt")
	assertEqual(t, "the source worktree", actual, "later\n")
	actual = runScript(laptop, "$C cell resume "+claim+" > /dev/null; cat new.txt")
	assertEqual(t, "the other clone", actual, "work\n")

	later := "$C cell handoff --reason 'no patch' > /dev/null; cd ../later; $C cell resume " + claim + " > /dev/null"
	assertEqual(t, "a clone after a hand-off without a patch", runScript(laptop, later+"; cat new.txt"), "work\n")
}

func TestUnappliedPatchIsNotLost(t *testing.T) {
	_, laptop, claim := newHandedOffPair(t)
	runScript(laptop, "$C cell resume --no-patch "+claim)
	replacement := tryRunScript(laptop, "$C cell handoff --patch --reason 'from a clean clone'")
	if replacement.ExitCode != 3 || !strings.Contains(replacement.Stderr, "creatura resume") {
		t.Errorf("a patch that was never applied was replaced: %+v", replacement)
	}
	runScript(laptop, "$C cell resume "+claim+"; test -e staged.sh; $C cell handoff --patch --reason back")
}

func TestTaskKeepsPatchOfEarlierHolder(t *testing.T) {
	desk, laptop := newCellPair(t)
	shop := initRepository(desk)
	runScript(desk, "git commit -qm first --allow-empty")
	runScript(laptop, "git clone -q "+shop+" shop")
	task := addTask(desk, "continued")
	runScript(desk, "$C task take "+task+"; echo work > new.txt; $C cell handoff --patch --reason 'out of time'")
	e2etest.WaitForConvergence(desk, laptop)

	taken := tryRunScript(laptop, "$C task take "+task)
	command := strings.TrimPrefix(regexp.MustCompile(`creatura resume \w+`).FindString(taken.Stderr), "creatura ")
	assertEqual(t, "task take names the command that applies the patch", command != "", true)
	runScript(laptop, "$C "+command+"; test -e new.txt")
	assertEqual(t, "the tasks", listTasks(laptop), []string{"continued taken laptop"})
}
