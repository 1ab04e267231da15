package patch

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"creatura/artifacts"
	"creatura/artifacts/outbound"
	"creatura/ledger/ledgertest"
)

var requireNoError = ledgertest.RequireNoError

// createClones makes the clones sender and receiver of one repository, in a new working directory.
func createClones(t *testing.T) (sender, receiver Worktree) {
	directory := t.TempDir()
	t.Chdir(directory)
	t.Setenv("HOME", directory)
	t.Setenv("XDG_CONFIG_HOME", directory)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	runScript(t, `git config --global user.name dev; git config --global user.email dev@example.com
		git init -q -b main origin; cd origin; echo old > file; git add file; git commit -qm first; cd ..
		git clone -q origin sender; git clone -q origin receiver`)
	return Worktree(filepath.Join(directory, "sender")), Worktree(filepath.Join(directory, "receiver"))
}

func runScript(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// applyCommit bundles the sender's commit snapshot as creatura 0.1.0 does, and applies it to receiver.
func applyCommit(t *testing.T, receiver Worktree, snapshot string) error {
	metadata := &artifacts.Patch{Branch: "fix", Head: runScript(t, "git -C sender rev-parse HEAD"), Snapshot: snapshot}
	runScript(t, "cd sender; git update-ref refs/creatura/ID "+snapshot+
		"; git bundle create -q ../bundle refs/creatura/ID --not --remotes")
	bundle, err := os.ReadFile("bundle")
	requireNoError(t, err)
	_, err = receiver.Apply(t.Context(), Bundle{Metadata: metadata, Write: func(w io.Writer) error {
		_, err := w.Write(bundle)
		return err
	}}, nil)
	return err
}

func TestApplyAcceptsBundleOfFirstRelease(t *testing.T) {
	_, receiver := createClones(t)
	snapshot := runScript(t, `cd sender; echo committed > file; git commit -qam second; echo new > new; git add --all
		git commit-tree -m snapshot -p HEAD $(git write-tree)`)
	requireNoError(t, applyCommit(t, receiver, snapshot))
	actual := runScript(t, "cd receiver; cat file new; git status --short --branch")
	if actual != "committed\nnew\n## fix\n?? new" {
		t.Errorf("the receiver has %q", actual)
	}
}

func TestApplyRejectsPathsOutsideWorktree(t *testing.T) {
	_, receiver := createClones(t)
	for _, directory := range []string{"..", ".git", ".GIT", stagingDirectoryName} {
		snapshot := runScript(t, `cd sender
			inner=$(printf '100644 blob %s\tinjected' $(git rev-parse :file) | git mktree)
			git commit-tree -m snapshot -p HEAD $(printf '040000 tree %s\t`+directory+`' $inner | git mktree)`)
		err := applyCommit(t, receiver, snapshot)
		if injected := runScript(t, "find . -name injected"); err == nil || injected != "" {
			t.Errorf("%s: error = %v, created files %q; expected an error and no file", directory, err, injected)
		}
	}
}

// creatura 0.1.0 runs `git bundle verify` and `git bundle unbundle`, and checks the snapshot's parent.
func TestFirstReleaseAcceptsOnlyPlainBundle(t *testing.T) {
	sender, _ := createClones(t)
	runScript(t, "cd sender; echo new > new; chmod 600 new; echo A=b > .env")
	writeBundle := func(includedPaths ...string) artifacts.Patch {
		files, err := outbound.New(t.TempDir(), func(string) bool { return false }).NewTree("sender", includedPaths)
		requireNoError(t, err)
		snapshot, err := sender.CreateSnapshot(t.Context(), files)
		requireNoError(t, err)
		defer snapshot.Close()
		var bundle bytes.Buffer
		requireNoError(t, snapshot.WriteBundle(t.Context(), &bundle))
		requireNoError(t, os.WriteFile("bundle", bundle.Bytes(), 0o600))
		return snapshot.Metadata
	}
	metadata := writeBundle()
	runScript(t, "cd receiver; git bundle verify -q ../bundle; git bundle unbundle ../bundle; "+
		"test $(git rev-parse "+metadata.Snapshot+"^) = "+metadata.Head)
	writeBundle("sender/.env")
	runScript(t, "cd receiver; git bundle verify -q ../bundle 2>&1 | grep requires-creatura-newer")
}

func FuzzParseBundleHeader(f *testing.F) {
	commit := strings.Repeat("a", sha1HexBytes)
	f.Add(bundleHeader{[]string{commit}, commit, commit, true}.format())
	f.Fuzz(func(t *testing.T, text string) {
		header, _ := parseBundleHeader(bufio.NewReader(strings.NewReader(text)))
		for _, object := range append(header.prerequisites, strings.Fields(header.attachments)...) {
			if !isObjectID(object) {
				t.Errorf("%q is not an object id, and git could parse it as an option", object)
			}
		}
	})
}
