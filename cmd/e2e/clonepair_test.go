package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// A clonePair is a repository origin.git with the clones sender and receiver, and a claim that is open in sender.
type clonePair struct {
	*e2etest.Vessel
	directory, claim string
}

// newClonePair runs senderScript in the sender, on the new branch fix.
func newClonePair(t *testing.T, vessel *e2etest.Vessel, senderScript string) *clonePair {
	t.Helper()
	if strings.Contains(senderScript, "lfs") {
		if _, err := exec.LookPath("git-lfs"); err != nil {
			t.Skip("git-lfs is not installed")
		}
	}
	directory := vessel.Path("clones-" + rand.Text()) // the name of t.TempDir() would need quoting in scripts
	requireNoError(t, os.Mkdir(directory, 0o700))
	// Subtests share the node, and each reports its own failures.
	subtestVessel := &e2etest.Vessel{T: t, Name: vessel.Name, Binary: vessel.Binary, Dir: vessel.Dir, Env: vessel.Env}
	clones := &clonePair{Vessel: subtestVessel, directory: directory}
	output := clones.run(".", `git init -q --bare -b main origin.git
		git init -q -b main sender; cd sender
		mkdir docs; for f in kept edited deleted committed docs/guide; do echo $f > $f; done
		echo '*.log' > .gitignore
		git add .; git commit -qm first; git remote add origin "$ORIGIN"; git push -q origin main
		git clone -q "$ORIGIN" ../receiver; git checkout -qb fix; $C cell claim --goal patch
		exec >&2; `+senderScript)
	clones.claim = strings.Fields(output)[2]
	return clones
}

// run is tryRun for a script that must succeed, and returns its stdout.
func (c *clonePair) run(clone, script string) string {
	c.T.Helper()
	return c.RequireSuccess(c.tryRun(clone, script))
}

// tryRun runs script in one of the clones. $TEST_GIT_DIRECTORY selects another git than the system's.
func (c *clonePair) tryRun(clone, script string) e2etest.Result {
	if directory := os.Getenv("TEST_GIT_DIRECTORY"); directory != "" {
		script = "PATH=" + directory + ":$PATH; " + script
	}
	return tryRunScript(c.Vessel, "umask 022; cd "+c.directory+"; ORIGIN=$PWD/origin.git; cd "+clone+"; "+script)
}

func (c *clonePair) handOff(flags string) e2etest.Result {
	return c.tryRun("sender", "$C cell handoff --patch --reason later --claim "+c.claim+" "+flags)
}

// resume writes the command's process id to the file pid, beside the clones.
func (c *clonePair) resume() e2etest.Result {
	return c.tryRun("receiver", "echo $$ > ../pid; exec $C cell resume "+c.claim)
}

const describeFiles = `git symbolic-ref -q HEAD || true; git rev-parse HEAD
	find . -name .git -prune -o -type l -print -o -type f -perm -100 -print | sort
	find . -name .git -prune -o -type f -exec cksum {} + | sort`

const describeClone = describeFiles + `
	git for-each-ref; git ls-files --stage -v; find . -name .git -prune -o -print | sort; find .git -name index.lock`

const addSubmodule = `git init -q -b main ../library; git -C ../library commit -q --allow-empty -m first
	git -c protocol.file.allow=always submodule -q add "$PWD/../library" library; git commit -qm submodule; `

const trackWithLFS = "git lfs install --local; git lfs track '*.bin'; git add .gitattributes; "

// handBack resumes the claim in the receiver, runs script there, and hands the result off under the same claim.
func (c *clonePair) handBack(script string) {
	c.run("receiver", "$C cell resume "+c.claim+"; "+script+
		"; $C cell handoff --patch --reason back --claim "+c.claim)
}
