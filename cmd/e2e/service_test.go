package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
)

// scriptedSystemctl imitates `systemctl --user` for one unit. It logs its calls, and keeps the pid of the unit's
// process
// in ~/service.pid. While ~/broken exists, it accepts a restart and starts nothing.
const scriptedSystemctl = `#!/bin/sh
[ -n "$XDG_RUNTIME_DIR" ] || { echo 'Failed to connect to bus' >&2; exit 1; }
echo "$@" >>~/calls
stop() {
	pid=$(cat ~/service.pid) && kill "$pid" && while grep -q '^State:.[RSD]' "/proc/$pid/status"; do sleep 0.01; done
	rm -f ~/service.pid
}
start() {
	[ -e ~/broken ] || sh -c "echo \$\$ >~/service.pid; exec $(sed -n 's/^ExecStart=//p' ~/.config/systemd/user/*.service)" &
}
exec </dev/null >/dev/null 2>&1
case "$2 $3" in
"restart --no-block") { stop; start; } & ;;
restart*) stop; start ;;
disable*) stop ;;
esac
`

// newServiceVessel marks the test as parallel, and returns a vessel that has scriptedSystemctl and a copy of binary at
// ~/bin/creatura. It never runs as root, whose service would be written to /etc.
func newServiceVessel(t *testing.T, binary string) *e2etest.Vessel {
	if runtime.GOOS != "linux" {
		t.Skip("the test replaces systemctl, which only Linux uses")
	}
	t.Parallel()
	desk := newVessel(t, "desk")
	writeExecutable(desk, "bin/systemctl", scriptedSystemctl)
	desk.Env = append(desk.Env, "PATH="+desk.Path("bin")+":/usr/bin:/bin")
	replaceProgram(desk, binary)
	desk.Binary = desk.Path("bin", "creatura")
	if os.Getuid() == 0 {
		if desk.RunCommand(desk.NewProgramCommand("unshare", "--map-user=1000", "true")).ExitCode != 0 {
			t.Skip("as root the test requires a user namespace, which many containers forbid")
		}
		script := fmt.Sprintf("#!/bin/sh\nexec unshare --map-user=1000 %s \"$@\"\n", desk.Binary)
		writeExecutable(desk, "bin/unprivileged", script)
		desk.Binary = desk.Path("bin", "unprivileged")
	}
	return desk.Init()
}

// replaceProgram replaces ~/bin/creatura with a copy of binary, as a package manager does.
func replaceProgram(vessel *e2etest.Vessel, binary string) {
	vessel.RunProgram("sh", "-c", `mkdir -p bin && cp "$0" bin/next && mv bin/next bin/creatura`, binary)
}

// runServiceCommand runs a subcommand of `service` in a login session. Hooks and MCP servers may lack its variables.
func runServiceCommand(vessel *e2etest.Vessel, args ...string) {
	vessel.T.Helper()
	cmd := vessel.NewCommand(append([]string{"service"}, args...)...)
	cmd.Env = append(cmd.Env, "XDG_RUNTIME_DIR="+vessel.Dir)
	vessel.RequireSuccess(vessel.RunCommand(cmd))
}

// waitForSupervisedNode returns the pid of the node, once that is the service's process and not previousPID.
func waitForSupervisedNode(vessel *e2etest.Vessel, previousPID int) (pid int) {
	vessel.T.Helper()
	waitForNoDifference(vessel.T, func() string {
		pid = vessel.GetStatus().PID
		servicePID, _ := os.ReadFile(vessel.Path("service.pid"))
		if pid == previousPID || string(servicePID) != fmt.Sprintln(pid) {
			return fmt.Sprintf(
				"the node has pid %d and the service %q; before, it was %d",
				pid,
				servicePID,
				previousPID,
			)
		}
		return ""
	})
	return pid
}

func countServiceRestarts(vessel *e2etest.Vessel) int {
	return strings.Count(readVesselFile(vessel, "calls"), "restart --no-block")
}

func TestServiceUsesCurrentBinaryAndSettings(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	plan := e2etest.RunJSON[struct{ File, Text string }](desk, "service", "install", "--dry-run")
	assertSubstrings(t, plan.Text, binaryPath, "CREATURA_MDNS=off")
	desk.AssertFails(2, "trust", "service", "install", "--dry-run", "hub", "--", "--data", "data")
}

func TestServiceSupervisesNodeUntilItIsRemoved(t *testing.T) {
	desk := newServiceVessel(t, binaryPath)
	pid := desk.StartNode().PID
	runServiceCommand(desk, "install")
	pid = waitForSupervisedNode(desk, pid)

	desk.Run("node", "stop")
	desk.Claim("After a stop")
	pid = waitForSupervisedNode(desk, pid)
	replaceProgram(desk, binaryPath)
	startAgent(desk, "session", desk.Dir).sendPrompt()
	waitForSupervisedNode(desk, pid)

	runServiceCommand(desk, "remove")
	desk.Claim("Started directly")
	assertEqual(t, "units left", e2etest.FindFilesContaining(t, desk.Path(".config"), "creatura"), nil)
	assertEqual(t, "the systemctl calls", readVesselFile(desk, "calls"), "--user daemon-reload\n"+
		"--user enable creatura.service\n--user restart creatura.service\n"+
		strings.Repeat("--user restart --no-block creatura.service\n", 2)+"--user disable --now creatura.service\n")
}

// A second restart would end a node that is still starting, as one does that migrates a large store.
func TestHooksDoNotRepeatAnUnfinishedServiceRestart(t *testing.T) {
	desk := newServiceVessel(t, binaryPath)
	runServiceCommand(desk, "install")
	waitForSupervisedNode(desk, 0)
	desk.Run("node", "stop")
	writeFile(desk, "broken", "")

	worker := startAgent(desk, "session", desk.Dir)
	worker.sendPrompt()
	staleAt := time.Now().Add(-10 * time.Second)
	requireNoError(t, os.Chtimes(desk.Home().StartMarkerPath(), staleAt, staleAt))
	worker.sendEvent("Stop")
	assertEqual(t, "restart count", countServiceRestarts(desk), 1)
	waitUntil(t, "the hook has started the node directly", func() bool { return desk.GetStatus().IsRunning })

	requireNoError(t, os.Remove(desk.Path("broken")))
	desk.Run("node", "stop")
	desk.Run("node", "start")
	waitForSupervisedNode(desk, 0)
}
