package e2e

import (
	"strings"
	"testing"
)

func TestResumeReproducesWorktree(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	for name, test := range map[string]struct{ sender, receiver, verify string }{
		"LFS content": {
			sender: trackWithLFS + `echo old > a.bin; git add .; git commit -qm old; echo new > a.bin
				git commit -qam new; echo changed > a.bin; echo untracked > b.bin`,
			receiver: "git lfs install --local",
			verify:   `grep -x changed a.bin; git checkout -qf HEAD~; grep -x old a.bin`,
		},
		"commits that only a second remote has": {
			sender: `git init -q --bare ../fork.git; git remote add fork ../fork.git; echo more >> committed
				git commit -qam forked; git push -q fork fix:main; echo more >> edited`,
		},
		"commits of a deleted remote branch": {
			sender: `echo more >> committed; git commit -qam pushed; git push -q origin fix
				git -C ../origin.git branch -qD fix; echo more >> edited`,
		},
		"shallow clones": {
			sender: `git commit -q --allow-empty -m second; git push -q origin fix:main; git fetch -q --depth 1 origin
				git remote set-branches origin fix; git update-ref -d refs/remotes/origin/main
				git update-ref -d --no-deref refs/remotes/origin/HEAD; echo more >> committed; git commit -qam third`,
			receiver: "git fetch -q --depth 1 origin; git reset -q --hard origin/main",
		},
		"files and directories that change type": {
			sender: `rm -r docs kept; echo file > docs; mkdir kept; echo inner > kept/inner
				git add .; git commit -qm swap
				rm edited deleted; ln -s docs edited; mkdir deleted; echo inner > 'deleted/new
line'; chmod +x committed; git checkout -q --detach`,
		},
		"line endings that the patch declares": {
			sender: `git config core.safecrlf true; echo '*.txt text eol=crlf' > .gitattributes
				printf 'a\r\nb\r\n' > new.txt; printf 'raw\r\n' >> edited`,
		},
		"automatic line endings": {
			sender: `git config core.autocrlf input; git config core.safecrlf true
				printf 'edited\r\nmore\n' > edited`,
			receiver: "git config core.autocrlf true; rm edited; git checkout -q edited",
			verify:   `printf 'edited\r\nmore\r\n' | cmp - edited`,
		},
		"a sparse sender": {
			sender: "git sparse-checkout init --cone --sparse-index; mkdir outside; echo new > outside/new",
			verify: "test -f docs/guide; test -f outside/new",
		},
		"a sparse receiver": {
			sender: `echo more >> docs/guide; echo old > docs/other; git add docs/other; git commit -qm other
				git push -q origin fix:main; echo new > docs/other; git commit -qm new docs/other`,
			receiver: "git pull -q; git sparse-checkout init --cone --sparse-index",
			verify:   `test "$(git status --short)" = ' M docs/guide'; grep more docs/guide; test ! -e docs/other`,
		},
		"a published submodule": {sender: addSubmodule, verify: `test -d library; test -z "$(git status --short)"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clones := newClonePair(t, desk, test.sender)
			clones.RequireSuccess(clones.handOff(""))
			clones.run("receiver", test.receiver)
			clones.RequireSuccess(clones.resume())
			clones.run("receiver", "git fsck --no-dangling; "+test.verify)
			if test.verify == "" {
				expected := clones.run("sender", describeFiles)
				assertEqual(t, "the worktree", clones.run("receiver", describeFiles), expected)
			}
		})
	}
}

func TestResumeInRepositoryWithoutCommits(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	runScript(desk, `for clone in sender receiver; do
			git init -q $clone; git -C $clone remote add origin https://dev:hunter2pass@example.com/dev/shop.git
		done
		cd sender; echo new > new; claim=$($C cell claim --goal first | cut -d' ' -f3)
		$C cell handoff --patch --reason r
		cd ../receiver; $C cell resume $claim; cmp new ../sender/new; git fsck`)
}

func TestHandOffRejectsUnsupportedWorktreeState(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const nested = "git init -q nested; echo work > nested/file; git -C nested add .; git -C nested commit -qm first; "
	const diverge = `git checkout -qb side; echo side > edited; git commit -qam side; git checkout -q fix
		echo fix > edited; git commit -qam fix; `
	for name, test := range map[string]struct{ sender, expectedCause string }{
		"an untracked repository": {nested, "nested"},
		"a committed repository":  {nested + "git add .; git commit -qm embed", "nested"},
		"a file in a submodule": {
			addSubmodule + "echo work > library/new; git config submodule.library.ignore all", "library",
		},
		"a commit in a submodule": {
			addSubmodule + "git -C library commit -q --allow-empty -m work; git commit -qam bump", "library",
		},
		"a merge":  {diverge + "git merge -s ours --no-commit side", "merge"},
		"a rebase": {diverge + "git rebase side || git add .", "rebase"},
		"a conflict": {
			"echo a > edited; git stash; echo b > edited; git commit -qam b; git stash pop || true", "edited",
		},
		"missing LFS content": {
			trackWithLFS + "echo a > a.bin; git add .; git commit -qm a; git rm a.bin; rm -r .git/lfs/objects", "a.bin",
		},
		"a key in LFS content": {
			trackWithLFS + "cp ~/.creatura/cell.key a.bin; git add .; git commit -qm a; git rm a.bin", "private key",
		},
		"a failing filter": {
			"git config filter.broken.clean false; echo 'new filter=broken' > .gitattributes; : > new", "new",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clones := newClonePair(t, desk, test.sender)
			result := clones.handOff("")
			if result.ExitCode == 0 || !strings.Contains(result.Stderr, test.expectedCause) {
				t.Errorf("cell handoff returned %+v, expected a failure that names %q", result, test.expectedCause)
			}
			assertEqual(t, "shared files", clones.Run("cell", "files", "--claim", clones.claim, "--json"), "[]\n")
		})
	}
}

func TestFailedResumeChangesNothing(t *testing.T) {
	t.Parallel()
	clones := newClonePair(t, newVessel(t, "desk").Init(), `echo more >> committed; git commit -qam unpushed
		echo more >> edited; rm -r deleted docs; echo file > docs; mkdir -p new/deep; echo new > new/deep/file`)
	clones.RequireSuccess(clones.handOff(""))
	clones.run("receiver", `echo staged >> kept; git add kept
		echo 'file filter=test' > .git/info/attributes
		cp -a . ../template`)
	// The filter signals the command, and then blocks until the command has exited.
	signalFilter := func(direction, signal string) string {
		return "git config filter.test." + direction + ` 'exec 2>&-; pid=$(cat ../pid); kill -` + signal +
			` $pid; while kill -0 $pid; do sleep 0.02; done'; `
	}
	// This has the clean filter run after the files are replaced, when the index is refreshed.
	const filterCommitted = "echo 'committed filter=test' > .git/info/attributes; touch -t 200001010000 committed; " +
		"git update-index -q --refresh; "
	resetReceiver := func(script string) {
		clones.run(".", "rm -rf receiver; cp -a template receiver; cd receiver; "+script)
	}
	for name, test := range map[string]struct{ script, expectedCause string }{
		"a failing filter":         {"git config filter.test.smudge false", "filter"},
		"a locked index":           {": > .git/index.lock", "index.lock"},
		"a locked branch":          {": > .git/refs/heads/fix.lock", "fix.lock"},
		"a locked HEAD":            {": > .git/HEAD.lock", "HEAD"},
		"a merge":                  {"git rev-parse HEAD > .git/MERGE_HEAD", "merge"},
		"an ignored file":          {": > docs/build.log", "docs/build.log"},
		"a link as a parent":       {"ln -s .. new", "new"},
		"a hidden change":          {"git update-index --assume-unchanged edited; echo mine >> edited", "edited"},
		"an early interrupt":       {signalFilter("smudge", "INT"), "interrupt"},
		"an interrupt near finish": {filterCommitted + signalFilter("clean", "INT"), "interrupt"},
	} {
		resetReceiver(test.script)
		expected := clones.run("receiver", describeClone)
		if result := clones.resume(); result.ExitCode == 0 || !strings.Contains(result.Stderr, test.expectedCause) {
			t.Errorf("%s: cell resume returned %+v, expected a failure that names %q", name, result, test.expectedCause)
		}
		if actual := clones.run("receiver", describeClone); actual != expected {
			t.Errorf("%s: the clone changed from\n%s\nto\n%s", name, expected, actual)
		}
	}

	// A killed process cannot roll back, so the next resume completes its work.
	resetReceiver(filterCommitted + signalFilter("clean", "KILL"))
	assertEqual(t, "exit code", clones.resume().ExitCode, -1)
	clones.run("receiver", "rm .git/info/attributes")
	clones.RequireSuccess(clones.resume())
	clones.run("receiver", "git diff --cached kept | grep staged; git checkout -q HEAD kept")
	expected := clones.run("sender", describeFiles)
	assertEqual(t, "the worktree", clones.run("receiver", describeFiles), expected)
}

func TestResumeReportsMissingPrerequisites(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	t.Run("commits", func(t *testing.T) {
		clones := newClonePair(t, desk, "git commit -q --allow-empty -m second; git push -q origin fix:main; : > new")
		clones.RequireSuccess(clones.handOff(""))
		result := clones.resume()
		assertFails(t, result, 1, "git fetch "+clones.directory+"/origin.git ")
		command := strings.Split(result.Stderr, "`")[1]
		clones.run("receiver", command)
		clones.RequireSuccess(clones.resume())
	})
	t.Run("a remote with credentials", func(t *testing.T) {
		clones := newClonePair(t, desk,
			"git remote set-url origin 'https://dev:hunter2@example.com/shop.git?key=hunter2'")
		clones.run("sender",
			"$C cell handoff --patch --reason r --claim $($C cell claim --goal g | cut -c14-)")
		files := clones.ListFiles()
		assertEqual(t, "remote", files[len(files)-1].Patch.Remote, "https://example.com/shop.git")
	})
	t.Run("LFS", func(t *testing.T) {
		clones := newClonePair(t, desk, trackWithLFS+"echo content > a.bin")
		clones.RequireSuccess(clones.handOff(""))
		result := clones.tryRun("receiver", "GIT_CONFIG_NOSYSTEM=1 $C cell resume "+clones.claim)
		assertFails(t, result, 1, "git lfs install")
	})
}

func TestPatchMessagesNameNextStep(t *testing.T) {
	t.Parallel()
	clones := newClonePair(t, newVessel(t, "desk").Init(), `cp ~/.creatura/owner.key copy
		{ head -c 300000 /dev/zero; cat copy; } > dump.bin
		for index in $(seq 120); do : > file$index; : > $index.env; done`)
	assertFails(t, clones.handOff("--include copy"), 3, "; remove that --include\n")
	assertFails(t, clones.handOff(""), 3, "; move it out of the worktree, or have git ignore it\n")

	clones.run("sender", "rm dump.bin")
	result := clones.handOff("")
	output := clones.RequireSuccess(result) + result.Stderr
	assertEqual(t, "at most 120 lines", strings.Count(output, "\n") <= 120, true)
	assertEqual(t, "mentions of --json", strings.Count(output, "70 more; --json"), 2)
	assertEqual(t, "mentions of --include", strings.Count(output, "--include"), 1)

	clones.Run("cell", "redact", clones.ListFiles()[0].ID.String())
	assertFails(t, clones.resume(), 4, "was redacted")
	assertFails(t, clones.resume(), 4, "--no-patch")
}
