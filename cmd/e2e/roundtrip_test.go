package e2e

import (
	"strings"
	"testing"
)

func TestResumeOnBranchThatIsAhead(t *testing.T) {
	t.Parallel()
	clones := newClonePair(t, newVessel(t, "desk").Init(),
		"git checkout -q main; echo more >> edited; rm deleted; mkdir new; echo new > new/file")
	clones.RequireSuccess(clones.handOff(""))
	clones.run("receiver", "cp -a . ../template")
	commitInReceiver := func(script string) {
		clones.run(".", "rm -rf receiver; cp -a template receiver; cd receiver; "+script+
			"; git add --all; git commit -qm newer")
	}
	for expectedPath, script := range map[string]string{"edited": "echo other >> edited", "new": "echo file > new"} {
		commitInReceiver(script)
		expected := clones.run("receiver", describeClone)
		result := clones.resume()
		assertFails(t, result, 3, "also change "+expectedPath+";")
		assertFails(t, result, 3, "--no-patch")
		assertEqual(t, "the clone", clones.run("receiver", describeClone), expected)
	}

	// The newer commit also has one of the patch's changes.
	commitInReceiver("echo newer >> kept; rm deleted")
	clones.run("receiver", "git checkout -qb other HEAD~")
	for range 2 {
		clones.RequireSuccess(clones.resume())
		actual := clones.run("receiver",
			"git fsck --no-dangling; git log -1 --format=%s; git status -sb; cat kept edited new/file")
		assertEqual(t, "the clone", actual,
			"newer\n## main...origin/main [ahead 1]\n M edited\n?? new/\nkept\nnewer\nedited\nmore\nnew\n")
	}
}

func TestResumeReplacesContentOfEarlierPatch(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const firstChanges = `echo first >> committed; git commit -qam unpushed; echo first >> edited; rm deleted
		echo first > new; echo first > staged; git add staged; echo first >> docs/guide; echo first > swapped`
	for name, secondChanges := range map[string]string{
		"uncommitted changes": `for f in edited deleted new staged; do echo second >> $f; done; rm docs/guide swapped
			mkdir swapped; echo second > swapped/file`,
		"an amended commit": `echo second >> staged; echo second >> edited
			git add --all; git commit -q --amend -m all`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clones := newClonePair(t, desk, firstChanges)
			clones.RequireSuccess(clones.handOff(""))
			clones.handBack(secondChanges)
			resume := "$C cell resume " + clones.claim

			assertFails(t, clones.tryRun("sender", "cp edited ..; echo mine >> edited; "+resume), 3, "work in edited;")
			clones.run("sender", "cp ../edited .; "+resume+"; git fsck --no-dangling")
			expected := clones.run("receiver", describeFiles)
			assertEqual(t, "the worktree", clones.run("sender", describeFiles), expected)
		})
	}
	t.Run("changes that the new patch lacks", func(t *testing.T) {
		t.Parallel()
		clones := newClonePair(t, desk, "echo A=b > .env; echo first >> edited; echo first > same")
		clones.RequireSuccess(clones.handOff("--include .env"))
		clones.handBack("git checkout -q edited")
		result := clones.tryRun("sender", "$C cell resume "+clones.claim+"; test -f .env; grep first edited")
		clones.RequireSuccess(result)
		assertEqual(t, "named", strings.Contains(result.Stderr, ": .env, edited."), true)
	})
}

func TestTaskReturnsToFirstHolder(t *testing.T) {
	desk, laptop := newCellPair(t)
	shop := initRepository(desk)
	runScript(desk, "git commit -qm first --allow-empty")
	runScript(laptop, "git clone -q "+shop+" shop")
	take := "$C cell sync; $C task take " + addTask(desk, "continued")
	const resume = ` 2>&1 | grep -o 'resume [0-9a-f]*' | xargs $C; `
	const handOff = "; $C cell handoff --patch --reason later"
	runScript(desk, take+"; echo first > new.txt"+handOff)
	runScript(laptop, take+resume+"echo second >> new.txt"+handOff)
	runScript(desk, take+resume+"grep second new.txt")
}
