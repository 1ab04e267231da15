package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/entry"
	"creatura/ledger/work"
	"creatura/node/spool"
)

func isDenied(hookOutput string) bool { return strings.Contains(hookOutput, `"deny"`) }

func TestClonesOfOneProjectAreOneRepository(t *testing.T) {
	desk, laptop := newCellPair(t)
	shop := initRepository(desk)
	runScript(desk, "echo first > README.md; git add .; git commit -qm first; git commit -qm second --allow-empty")
	desk.RunIn(shop, "reserve", "src/**", "--session", "holder")
	e2etest.WaitForConvergence(desk, laptop)

	clone := "git clone -q " + shop + " $D; cd $D; "
	for index, test := range []struct {
		name, script string
		isSame       bool
	}{
		{"an SSH alias", clone + "git remote set-url origin git@work:dev/shop.git", true},
		{"insteadOf", clone +
			"git config --global url.https://example.com/dev/s.insteadOf x:; git remote set-url origin x:hop", true},
		{"a forge's other form", clone + "git remote set-url origin git@ssh.example.com:v3/dev/team/shop", true},
		{"a comment", clone + `git remote remove origin
	printf '[remote "origin"]\n url = https://example.com/dev/shop ; the main one\n' >> .git/config`, true},
		{"a fork", clone + "git remote set-url origin https://example.com/someone/shop", true},
		{"a shallow clone",
			"git clone -q --depth 1 file://" + shop + " $D; cd $D; git remote set-url origin git@ci:dev/shop", true},
		{"a fork on an orphan branch", clone + "git remote set-url origin https://example.com/orphan/shop; " +
			"git checkout -q --orphan pages; git commit -qm pages", true},
		{"an override", clone + "git remote set-url origin https://example.com/someone/renamed; " +
			"git config creatura.repo example.com/dev/shop", true},
		{"a project from the same template", clone + "git remote set-url origin https://example.com/dev/blog", false},
		{"an unrelated project of the same name", "git init -q $D; cd $D; git commit -qm other --allow-empty; " +
			"git remote add origin https://example.com/other/shop", false},
	} {
		directory := laptop.Path(fmt.Sprint("clone-", index))
		runScript(laptop, "D="+directory+"; "+test.script)
		session := startAgent(laptop, fmt.Sprint("session-", index), directory)
		assertEqual(t, "an edit is denied in "+test.name, isDenied(session.tryEdit("src/cart.go")), test.isSame)
		conflicts := laptop.TryRunIn(directory, "reserve", "src/cart.go", "--session", session.session).ExitCode == 3
		assertEqual(t, "a reservation conflicts in "+test.name, conflicts, test.isSame)
		listed := laptop.RunIn(directory, "reservations", "--repo", ".")
		assertEqual(t, "the reservation is listed in "+test.name, strings.Contains(listed, "holder@desk"), test.isSame)
	}
}

func TestRepositoryConfigExecutesNothing(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	// The parent commit is missing, so that git would fetch it from the promisor remote.
	runScript(desk, `git commit -qm first --allow-empty; first=$(git rev-parse HEAD)
		git commit -qm second --allow-empty
		rm -f .git/objects/$(echo $first | cut -c1-2)/$(echo $first | cut -c3-)
		git remote set-url origin ssh://example.invalid/dev/shop; git config remote.origin.promisor true
		git config extensions.partialClone origin; git config core.repositoryFormatVersion 1
		for key in core.fsmonitor core.sshCommand core.pager core.alternateRefsCommand; do
			git config $key "touch $HOME/executed; false"
		done`)

	session := startAgent(desk, "session", shop)
	session.sendPrompt()
	session.tryEdit("README.md")
	assertEqual(t, "the repository", desk.ListWork()[0].Repo, "example.invalid/dev/shop")
	assertEqual(t, "the exit code of test -e", tryRunScript(desk, "test -e $HOME/executed").ExitCode, 1)
}

func TestGuardResolvesEquivalentPaths(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	runScript(desk, `mkdir -p docs/guide; touch AGENTS.md; ln -s AGENTS.md CLAUDE.md; ln -s docs/guide manual
		ln -s PLANNED.md dangling.md; ln -s shop ../linked; ln -s shop/docs ../outside`)
	desk.RunIn(shop, "reserve", "AGENTS.md", "PLANNED.md", "docs/guide", "caf\u00e9.md", "--session", "holder")

	for index, path := range []string{
		"CLAUDE.md", "manual/new/page.md", "dangling.md", "cafe\u0301.md", "CAF\u00c9.md",
		desk.Path("linked", "AGENTS.md"), desk.Path("outside", "guide", "page.md"),
	} {
		session := startAgent(desk, fmt.Sprint("session-", index), shop)
		assertEqual(t, "the guard denies an edit of "+path, isDenied(session.tryEdit(path)), true)
	}
	assertEqual(t, "the exit code of reserving a link",
		desk.TryRunIn(shop, "reserve", "CLAUDE.md", "--session", "other").ExitCode, 3)
}

// spoolEdits records, as hooks would, that a session in directory was prompted and then edited files.
func spoolEdits(t *testing.T, vessel *e2etest.Vessel, session, directory string, files ...string) {
	prompted := spool.Event{Kind: spool.Prompted, Time: entry.NewTime(time.Now()),
		Tool: "claude", Session: session, Repo: "example.com/dev/shop", Directory: directory}
	requireNoError(t, spool.Spool(vessel.Home().SpoolDirectory()).Put(&prompted))
	edited := spool.Event{Kind: spool.UsedTool, Time: prompted.Time + 1, ToolName: "Edit", Session: session}
	for _, file := range files {
		edited.EditedPaths = append(edited.EditedPaths, work.Path{Repo: "example.com/dev/shop", Path: file})
	}
	requireNoError(t, spool.Spool(vessel.Home().SpoolDirectory()).Put(&edited))
}

func TestGuardTracksEveryRecentEdit(t *testing.T) {
	desk, laptop := newCellPair(t)
	const sessionCount, fileCount = 60, 100
	formatPath := func(session, file int) string {
		return fmt.Sprintf("services/checkout/internal/package%d/source_file_%d.go", session, file)
	}
	for session := range sessionCount {
		var files []string
		for file := range fileCount {
			files = append(files, formatPath(session, file))
		}
		spoolEdits(t, desk, fmt.Sprintf("session-%02d", session), fmt.Sprint("/worktree/", session), files...)
	}
	desk.Run("who")

	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		other := startAgent(vessel, "other", initRepository(vessel))
		for _, path := range []string{
			formatPath(sessionCount-1, fileCount-1), formatPath(sessionCount-1, 0), formatPath(0, 0),
		} {
			waitUntil(t, vessel.Name+" denies an edit of "+path, func() bool { return isDenied(other.tryEdit(path)) })
		}
	}
}

func TestWhoGroupsOverlapsByPath(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const sessionCount = 300
	for session := range sessionCount {
		spoolEdits(t, desk, fmt.Sprint("session-", session), fmt.Sprint("/worktree/", session), "go.mod")
	}

	printed := desk.Run("who")
	assertEqual(t, "overlap lines", strings.Count(printed, "Overlap:"), 1)
	assertEqual(t, "the overlap counts its sessions", strings.Contains(printed, "297 more"), true)
	assertEqual(t, "the JSON grows linearly", len(desk.Run("who", "--json")) < sessionCount*4000, true)
}

func TestSharedCheckoutAndReservedEditAreReported(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	requireNoError(t, os.Symlink(shop, desk.Path("link")))
	first := startAgent(desk, "first", shop)
	second := startAgent(desk, "second", desk.Path("link"))
	first.sendPrompt()
	first.reportEdit("src/cart.go")
	assertEqual(t, "one session shares a checkout", strings.Contains(desk.Run("who"), "Shared checkout"), false)
	second.sendPrompt()
	assertEqual(t, "two sessions share a checkout", strings.Contains(desk.Run("who"), "Shared checkout"), true)

	reservation := desk.TryRunIn(shop, "reserve", "src/**", "--session", "second")
	if reservation.ExitCode != 0 ||
		!strings.Contains(reservation.Stdout, `first (claude on desk) edited "src/cart.go"`) {
		t.Errorf("reserve does not report the edit: %+v", reservation)
	}
}

func TestOverridesSeparateProjectsWithOneNameAndRoot(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	runScript(desk, "git commit -qm first --allow-empty; git clone -q . ../other")
	runScript(desk, "cd ../other; git remote set-url origin https://example.com/team/shop; $C reserve README.md")
	assertEqual(t, "an edit is denied in a fork", isDenied(startAgent(desk, "first", shop).tryEdit("README.md")), true)

	runScript(desk, "git config creatura.repo example.com/dev/shop; cd ../other; "+
		"git config creatura.repo example.com/team/shop; $C reserve README.md")
	assertEqual(t, "an edit is denied in the other project",
		isDenied(startAgent(desk, "second", shop).tryEdit("README.md")), false)
}

func TestReservationPersistsAfterRemoteIsAdded(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	runScript(desk, "git remote remove origin; git commit -qm first --allow-empty; $C reserve README.md")
	runScript(desk, "git remote add origin https://example.com/dev/widget")

	assertEqual(t, "an edit is denied", isDenied(startAgent(desk, "other", shop).tryEdit("README.md")), true)
	desk.RunIn(shop, "unreserve", "README.md")
}

func TestGuardDeniesConflictingEditOnce(t *testing.T) {
	desk, laptop := newCellPair(t)
	holder := startAgent(desk, "owner", initRepository(desk))
	other := startAgent(laptop, "other", initRepository(laptop))
	holder.sendPrompt()
	other.sendPrompt()
	desk.Claim("Rework the login", "--session", "owner", "--folder", holder.directory)
	requireNoError(t, os.Mkdir(filepath.Join(holder.directory, "src"), 0o700))
	desk.RunIn(filepath.Join(holder.directory, "src"), "reserve", "auth/**", "--session", "owner")

	assertEqual(t, "the holder's own edit", holder.tryEdit("src/auth/login.go"), "")
	assertEqual(t, "an edit elsewhere", other.tryEdit("src/cart.go"), "")
	denial := other.tryEdit(filepath.Join(other.directory, "src/auth/login.go"))
	assertSubstrings(t, denial, `"permissionDecision":"deny"`, "owner (claude on desk)", "src/auth/**",
		"Rework the login")
	assertEqual(t, "the retry", other.tryEdit("src/auth/login.go"), "")
	other.reportEdit("src/auth/login.go")
	other.reportEdit("README.md")
	waitUntil(t, "who shows the overlap", func() bool {
		return strings.Contains(desk.Run("who"), "Overlap: other@laptop has edited src/auth/login.go")
	})
	waitUntil(t, "a file that was just edited is guarded", func() bool {
		return strings.Contains(holder.tryEdit("README.md"), "other (claude on laptop) edited")
	})

	conflict := laptop.TryRunIn(other.directory, "reserve", "**/*.go", "--session", "other")
	assertEqual(t, "the exit code of a conflicting reservation", conflict.ExitCode, 3)
	holder.kill()
	waitUntil(t, "the dead worker's reservation is released", func() bool { return len(listReservations(laptop)) == 0 })
	laptop.RunIn(other.directory, "reserve", "**/*.go", "--session", "other")
	other.sendEvent("SessionEnd")
	assertEqual(t, "reservations after a session's end", listReservations(laptop), nil)
	laptop.RunIn(other.directory, "reserve", "docs", "--ttl", "300ms")
	waitUntil(t, "a reservation has expired", func() bool {
		return desk.TryRunIn(holder.directory, "reserve", "docs/index.md", "--session", "late").ExitCode == 0
	})

	desk.Run("node", "stop")
	writeFile(desk, ".creatura/config.toml", "broken")
	assertEqual(t, "the guard without a node", startAgent(desk, "third", holder.directory).tryEdit("docs/index.md"), "")
}
