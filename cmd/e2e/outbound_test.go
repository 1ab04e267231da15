package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

// An outboundReport is the part of a command's JSON output that lists the included and the omitted files.
type outboundReport struct {
	ID      string
	LeftOut []struct{ Path string } `json:"left_out"`
	Patch   struct {
		Commits        []struct{ Subject string }
		CommittedFiles []string `json:"committed_files"`
		Changes        []struct{ Path, Status string }
	}
}

func parseOutboundReport(t *testing.T, output string) (report outboundReport, omittedPaths string) {
	t.Helper()
	requireNoError(t, json.Unmarshal([]byte(output), &report))
	var paths []string
	for _, omission := range report.LeftOut {
		paths = append(paths, omission.Path)
	}
	return report, strings.Join(paths, " ")
}

func TestShareRejectsHomesAndKeys(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	runScript(desk, `mkdir -p project/other/store; cd project; home=~/.creatura; $C node start
		cp $home/cell.key other; echo view > other/store/data
		ln -s $home/owner.key symlink; ln $home/owner.key hardlink; cp $home/cell.key copy.txt
		echo '{}' > $home/web.json; ln $home/web.json settings
		sed 's/CELL/HUB/' $home/cell.key > hub.txt; iconv -t UTF-16 $home/cell.key > wide.txt
		{ head -c 2097100 /dev/zero; cat $home/cell.key; } > ../large.bin`)
	for _, command := range []string{
		"$C cell share ~/.creatura/owner.key --yes", "$C cell share ~/.creatura/store", "$C cell share symlink",
		"$C cell share hardlink", "$C cell share settings", "$C cell share copy.txt", "$C cell share hub.txt",
		"$C cell share wide.txt", "$C cell share other/store/data", "$C cell share other", "$C cell share ~/large.bin",
		"cat copy.txt | $C cell share -", "$C cell share - < settings", "tar c other | $C cell share -",
		"$C channel post team text --file copy.txt", "$C cell share . --include copy.txt",
		"mkdir ../logs; ln ../large.bin ../logs; $C cell share ../logs",
	} {
		t.Run(command, func(t *testing.T) {
			assertFails(t, tryRunScript(desk, "cd project; "+command), 2, "never leave")
		})
	}
	session := startMCP(t, desk, desk.Path("project"))
	for _, path := range []string{"hardlink", "settings", "copy.txt", "other/store/data"} {
		session.assertFails("share", arguments{"path": path}, "never leave")
	}
	assertEqual(t, "shared files", len(desk.ListFiles()), 0)

	_, omitted := parseOutboundReport(t, desk.Run("cell", "share", "project", "--json"))
	assertEqual(t, "omitted", omitted, "copy.txt hardlink hub.txt other settings symlink wide.txt")
}

func TestShareIncludesCredentialsOnlyByExplicitPath(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	runScript(desk, `mkdir -p project/.ssh project/private; cd project; chmod 700 private
		echo A=b > .env; chmod 600 .env; echo A= > .env.example; echo key > .ssh/deploy; ln -s .env alias
		echo 'push with `+fakeToken+`' > notes.txt; echo 'echo hello' > run.sh; chmod 755 run.sh`)
	report, omitted := parseOutboundReport(t, desk.Run("cell", "share", "project", "--json"))
	assertEqual(t, "omitted", omitted, ".env .ssh notes.txt")
	desk.Run("cell", "fetch", report.ID, "--out", "first")
	assertEqual(t, "files", runScript(desk, "cd first; find . -type f | sort | xargs"), "./.env.example ./run.sh\n")

	report, omitted = parseOutboundReport(t, desk.Run("cell", "share", "project", "--json",
		"--include", "project/.env", "--include", "project/.ssh/deploy"))
	assertEqual(t, "omitted", omitted, "notes.txt")
	desk.Run("cell", "fetch", report.ID, "--out", "second")
	modes := runScript(desk, "cd second; test -f .ssh/deploy; ls -ld .env private | cut -c1-10 | xargs")
	assertEqual(t, "modes", modes, "-rw------- drwx------\n")
	desk.Run("cell", "share", "project/.env")

	session := startMCP(t, desk, desk.Path("project"))
	for _, path := range []string{".env", "alias", ".ssh/deploy", "notes.txt"} {
		session.assertFails("share", arguments{"path": path}, "credential")
	}
}

// listObjects prints the content of every object in the repository, reachable or not.
const listObjects = "git cat-file --batch-all-objects --batch"

func TestPatchOfHomeDirectoryOmitsKeys(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	runScript(desk, `git init -q; mkdir notes .ssh; echo one > notes/todo; git add notes; git commit -qm first
		echo two >> notes/todo; echo 'ssh key' > .ssh/id_ed25519; cp .creatura/owner.key notes/backup
		cd notes; $C cell claim --goal dotfiles`)
	const handOff = "$C cell handoff --patch --reason later --json"
	for _, test := range []struct{ script, undo, expectedPath string }{
		{handOff + " --include .creatura/cell.key", "", ".creatura"},
		{"git add .creatura/cell.key; " + handOff, "git reset -q", ".creatura"},
		{"cp notes/backup notes/todo; " + handOff, "echo two > notes/todo", "notes/todo"},
		{
			"git add notes/backup; git commit -qm add; " +
				"git rm -q --cached notes/backup; git commit -qm remove; " + handOff,
			"git reset -q HEAD~2", "notes/backup",
		},
		{
			"echo > .creatura/notes; git add .creatura/notes; git commit -qm add; " + handOff,
			"git reset -q HEAD~; git reflog expire --expire=now --all; git prune", ".creatura",
		},
	} {
		result := tryRunScript(desk, test.script)
		assertFails(t, result, 3, test.expectedPath)
		assertFails(t, result, 3, "never leave")
		runScript(desk, test.undo)
	}
	assertEqual(t, "shared files", len(desk.ListFiles()), 0)

	objects := runScript(desk, listObjects)
	_, omitted := parseOutboundReport(t, runScript(desk, "cd notes; "+handOff))
	assertEqual(t, "omitted", omitted, ".creatura .local/state/creatura .ssh notes/backup")
	assertEqual(t, "the object store is unchanged", runScript(desk, listObjects) == objects, true)
	bundle := desk.ListFiles()[0].ID.String()
	bundleObjects := runScript(desk, "$C cell fetch "+bundle+` --out bundle; git init -q copy; cd copy
		git bundle unbundle ../bundle; `+listObjects)
	if !strings.Contains(bundleObjects, "two") || strings.Contains(bundleObjects, "PRIVATE KEY") ||
		strings.Contains(bundleObjects, "ssh") {
		t.Errorf("the bundle contains %q", bundleObjects)
	}
}

func TestPatchIncludesCredentialsOnlyByExplicitPath(t *testing.T) {
	t.Parallel()
	clones := newClonePair(t, newVessel(t, "desk").Init(), `
		echo more >> committed; git commit -qam unpushed; echo more >> edited; rm deleted
		echo PASSWORD=included > .env; chmod 600 .env; echo 'url: `+fakeToken+`' > staged.yml; git add staged.yml
		echo ignored > local.log; echo draft > draft; chmod 600 draft; echo A=omitted > .env.production
		git update-index --skip-worktree kept; echo local >> kept`)
	assertFails(t, clones.handOff("--include missing"), 2, "missing")
	assertFails(t, clones.handOff("--include ../receiver/kept"), 2, "outside")
	output := clones.RequireSuccess(clones.handOff("--json --include .env --include local.log"))
	report, omitted := parseOutboundReport(t, output)
	assertEqual(t, "omitted", omitted, ".env.production kept staged.yml")
	listed, err := json.Marshal(report.Patch)
	requireNoError(t, err)
	assertEqual(t, "the patch's content", string(listed), `{"Commits":[{"Subject":"unpushed"}],`+
		`"committed_files":["committed"],"Changes":[`+
		`{"Path":".env","Status":"added"},{"Path":"deleted","Status":"deleted"},{"Path":"draft","Status":"added"},`+
		`{"Path":"edited","Status":"modified"},{"Path":"local.log","Status":"added"}]}`)

	clones.run("receiver", "echo TOKEN=unrelated > .env.local")
	clones.RequireSuccess(clones.resume())
	modes := clones.run("receiver", `test ! -e staged.yml; test ! -e .env.production
		test -f local.log
		ls -l .env draft edited | cut -c1-10 | xargs`)
	assertEqual(t, "modes", modes, "-rw------- -rw------- -rw-r--r--\n")
	for _, clone := range []string{"sender", "receiver"} {
		objects := clones.run(clone, listObjects)
		for _, secret := range []string{"=included", "=omitted", "=unrelated"} {
			if strings.Contains(objects, secret) {
				t.Errorf("the object store of the %s contains %q", clone, secret)
			}
		}
	}
}
