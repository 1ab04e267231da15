package service

import (
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"creatura/ledger/ledgertest"
)

const specialArgument = `/$x "&" <y>\`

// newTestPlan returns the plan of a service whose settings need escaping in every format.
func newTestPlan(t *testing.T, goos string) Plan {
	system := System{OS: goos, UserHome: t.TempDir(), User: "dev", UID: 1000}
	plan, err := system.NewPlan(Service{
		Name:             "creatura",
		WorkingDirectory: "/a 100%",
		Command:          []string{"/a b/creatura", "--home", specialArgument},
		Env:              []string{"A=b c"},
	})
	ledgertest.RequireNoError(t, err)
	return plan
}

func listXMLTexts(t *testing.T, document string) []string {
	decoder := xml.NewDecoder(strings.NewReader(document))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var texts []string
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts
		}
		ledgertest.RequireNoError(t, err)
		if text, isText := token.(xml.CharData); isText {
			texts = append(texts, string(text))
		}
	}
}

func TestNewPlanEscapesSpecialCharacters(t *testing.T) {
	unit := newTestPlan(t, "linux").Text
	for _, expected := range []string{`ExecStart="/a b/creatura" "--home" "/$$x \"&\" <y>\\"`, "=/a 100%%\n"} {
		if !strings.Contains(unit, expected) {
			t.Errorf("the unit lacks %q:\n%s", expected, unit)
		}
	}
	for goos, expected := range map[string]string{
		"darwin":  specialArgument,
		"windows": `--headless "/a b/creatura" "--home" "/$x \"&\" <y>\\"`,
	} {
		if texts := listXMLTexts(t, newTestPlan(t, goos).Text); !slices.Contains(texts, expected) {
			t.Errorf("%s: %q lacks %q", goos, texts, expected)
		}
	}
}

func TestNewPlanRejectsLineBreak(t *testing.T) {
	if _, err := (System{}).NewPlan(Service{Command: []string{"a\nExecStartPre=b"}}); err == nil {
		t.Error("NewPlan accepted a command with a line break")
	}
}

func TestInstallRemovesFileIfStartFails(t *testing.T) {
	binDirectory := t.TempDir()
	t.Setenv("PATH", binDirectory)
	script := []byte("#!/bin/sh\necho no bus; exit 1")
	ledgertest.RequireNoError(t, os.WriteFile(filepath.Join(binDirectory, "systemctl"), script, 0o700))
	plan := newTestPlan(t, "linux")
	if err := plan.Install(t.Context()); err == nil || !strings.Contains(err.Error(), "no bus") {
		t.Fatalf("error = %v, expected the output of systemctl", err)
	}
	if _, err := os.Stat(plan.Path); err == nil {
		t.Fatalf("%s exists after a failed install", plan.Path)
	}
}

func TestLaunchdUsesTheUserDomainWithoutADesktopSession(t *testing.T) {
	for isHeadless, expectedDomain := range map[bool]string{false: "gui/501", true: "user/501"} {
		plan, err := System{OS: "darwin", UID: 501, IsHeadless: isHeadless}.NewPlan(Service{Name: "creatura"})
		if err != nil || plan.StartCommands[1][2] != expectedDomain ||
			strings.Contains(plan.Text, "Background") != isHeadless {
			t.Errorf(
				"with IsHeadless = %t, plan = %+v, %v, expected the domain %s",
				isHeadless,
				plan,
				err,
				expectedDomain,
			)
		}
	}
}

// scriptedLaunchctl imitates a job that was disabled, and that stays loaded for two queries after bootout.
const scriptedLaunchctl = `#!/bin/sh
cd "$(dirname "$0")"
case $1 in
enable) : >enabled ;;
bootstrap) [ -e enabled ] && [ ! -e loaded ] && : >loaded || { echo 'Bootstrap failed: 5: Input/output error'; exit 5; } ;;
print) [ -e loaded ] && if [ -e exiting ]; then rm loaded exiting; else : >exiting; fi ;;
esac
`

func TestLaunchdInstallReplacesAJobThatIsSlowToExit(t *testing.T) {
	binDirectory := t.TempDir()
	t.Setenv("PATH", binDirectory+":/usr/bin:/bin")
	script := []byte(scriptedLaunchctl)
	ledgertest.RequireNoError(t, os.WriteFile(filepath.Join(binDirectory, "launchctl"), script, 0o700))
	plan := newTestPlan(t, "darwin")
	for range 2 {
		ledgertest.RequireNoError(t, plan.Install(t.Context()))
	}
}

func TestSystemWideServiceSetsHome(t *testing.T) {
	for goos, expected := range map[string]string{
		"linux":  `Environment="HOME=/root"`,
		"darwin": "<key>HOME</key><string>/root</string>",
	} {
		plan, err := System{OS: goos, UserHome: "/root"}.NewPlan(Service{Name: "creatura", Command: []string{"a"}})
		if err != nil || !strings.Contains(plan.Text, expected) {
			t.Errorf("%s: plan = %s, %v, expected %s", goos, plan.Text, err, expected)
		}
	}
}
