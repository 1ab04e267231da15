//go:build hosts && unix

package hosts

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func runProgram(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
}

func TestHostWindowsCommandsRunInPowerShell(t *testing.T) {
	toolsDirectory := os.Getenv("CREATURA_TEST_HOSTS")
	if toolsDirectory == "" || os.Getenv("CREATURA_TEST_ISOLATED") == "" {
		t.Fatal("run this test with `make test-hosts`")
	}
	directory := filepath.Join(t.TempDir(), "Zoë O'Neil’s ‘R&D‛ $(x) `y`; 100%")
	plan := Plan{Program: filepath.Join(directory, "creatura"), Home: filepath.Join(directory, "home"), goos: windowsOS}
	runProgram(t, "go", "build", "-o", plan.Program, "creatura/cmd/creatura")
	plainPlan := plan
	plainPlan.Program = filepath.Join(t.TempDir(), "creatura")
	requireNoError(t, os.Symlink(plan.Program, plainPlan.Program))

	hardwareIDPath := filepath.Join(setTempHome(t), "machine-id")
	writeFile(t, hardwareIDPath, "test")
	t.Setenv("CREATURA_MACHINE_ID_FILE", hardwareIDPath)
	t.Setenv("CREATURA_MDNS", "off")
	t.Setenv("CREATURA_LISTEN", "/ip4/127.0.0.1/tcp/0")
	t.Setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
	powerShellPath, err := filepath.EvalSymlinks(filepath.Join(toolsDirectory, "pwsh"))
	requireNoError(t, err)
	writeScript(t, "pwsh.exe", "PATH=/usr/bin:/bin exec "+QuoteShellWord(powerShellPath)+` "$@"`)
	runProgram(t, plan.Program, "cell", "init", "--home", plan.Home)
	runProgram(t, plan.Program, "node", "start", "--home", plan.Home)
	defer runProgram(t, plainPlan.Program, "node", "stop", "--home", plan.Home)

	for _, host := range ListHosts() {
		for _, plan := range []Plan{plainPlan, plan} {
			installHooks(t, host, plan)
			if count, problem, _ := host.ProbeHooks(t.Context(), plan, plan.Home); count < 3 {
				t.Errorf("%s with %s: %d commands reached the node: %s", host.Name, plan.Program, count, problem)
			}
		}
	}

	// These tools deny an edit unless its hook exits 0.
	plan.Program += " missing"
	for _, host := range []Host{newGeminiHost(), newCopilotHost()} {
		installHooks(t, host, plan)
		argv := host.listFiles()[0].listProcesses(readHookFile(t, host), plan)[0].argv
		runProgram(t, argv[0], argv[1:]...)
	}
}
