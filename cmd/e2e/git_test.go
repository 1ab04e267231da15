package e2e

import (
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// initRepository creates the empty clone ~/shop, whose remote URL contains a password, and returns its path.
func initRepository(vessel *e2etest.Vessel) string {
	vessel.RunProgram("git", "init", "-q", "-b", "main", "shop")
	vessel.RunProgram("git", "-C", "shop", "remote", "add", "origin",
		"https://dev:hunter2pass@example.com/dev/shop.git")
	return vessel.Path("shop")
}

// tryRunScript runs script in ~/shop if that exists, and otherwise in HOME. $C is the creatura binary.
func tryRunScript(vessel *e2etest.Vessel, script string) e2etest.Result {
	cmd := vessel.NewProgramCommand("sh", "-ec", "cd shop 2>/dev/null || true; "+script)
	cmd.Env = append(cmd.Env, "C="+vessel.Binary,
		"GIT_AUTHOR_NAME=dev", "GIT_AUTHOR_EMAIL=dev@example.com",
		"GIT_COMMITTER_NAME=dev", "GIT_COMMITTER_EMAIL=dev@example.com")
	return vessel.RunCommand(cmd)
}

// runScript is tryRunScript for a script that must succeed, and returns its stdout.
func runScript(vessel *e2etest.Vessel, script string) string {
	vessel.T.Helper()
	return vessel.RequireSuccess(tryRunScript(vessel, script))
}

// describeWorktree prints the branch, the commits, and the type and checksum of every file.
const describeWorktree = `git branch --show-current; git log --format=%H; git for-each-ref refs/creatura
	find . -name .git -prune -o -type l -print -exec readlink {} ';'
	find . -name .git -prune -o -type f -perm -100 -print
	find . -name .git -prune -o -type f -exec cksum {} + | sort`

// newHandedOffPair is newCellPair with a clone on each vessel, and a claim that desk has handed off with a patch.
func newHandedOffPair(t *testing.T) (desk, laptop *e2etest.Vessel, claim string) {
	desk, laptop = newCellPair(t)
	runScript(desk, `git init -q --bare -b main shop.git; git clone -q shop.git shop 2>/dev/null
		cd shop; git checkout -qb main
		for f in kept edited deleted committed; do echo $f > $f; done; echo '*.log' > .gitignore
		git add .; git commit -qm first; git push -q origin main`)
	runScript(laptop, "git clone -q "+desk.Path("shop.git")+" shop")
	runScript(desk, `git checkout -qb fix; $C cell claim --goal 'Fix the checkout'
		echo unpushed >> committed; git commit -qam unpushed
		echo more >> edited; rm deleted; mkdir 'new dir'; printf '\0\1\2' > 'new dir/bïnary'; ln -s kept link
		echo run > staged.sh; chmod +x staged.sh; git add staged.sh
		echo forced > forced.log; git add -f forced.log`)
	before := runScript(desk, describeWorktree+"; git status --short")
	runScript(desk, `echo noise > build.log; cd ..
		$C cell handoff --patch --reason 'out of time'; rm shop/build.log`)
	assertEqual(t, "the worktree after the hand-off", runScript(desk, describeWorktree+"; git status --short"), before)
	return desk, laptop, desk.ListWork("--all")[0].Claim.Short()
}
