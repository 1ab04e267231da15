package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"creatura/cmd/internal/hosts/jsonedit"
	"creatura/ledger/ledgertest"
)

var (
	requireNoError = ledgertest.RequireNoError
	defaultPlan    = Plan{Program: "/usr/bin/creatura"}
)

const userJSON = `{
    "permissions": {"allow": ["Bash(a && b)"]},
    "big": 12345678901234567890,
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}],
        "SessionEnd": []
    }
}
`

const userTOML = "# comment\nmodel = \"x\"\n\n[mcp_servers.other]\ncommand = \"other\" # trailing\n"

// setTempHome points all tools at a new home directory, and returns it.
func setTempHome(t testing.TB) string {
	directory := t.TempDir()
	for _, variable := range []string{
		"CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME",
	} {
		t.Setenv(variable, "")
	}
	t.Setenv("HOME", directory)
	t.Setenv("USERPROFILE", directory)
	return directory
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(t, os.WriteFile(path, []byte(content), 0o640))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return string(data)
}

// createClaudeSettings writes settings.json in a new home directory, and returns its path.
func createClaudeSettings(t *testing.T, content string) string {
	path := filepath.Join(setTempHome(t), ".claude", "settings.json")
	writeFile(t, path, content)
	return path
}

// installHooks, removeHooks and applyChanges report whether any file changed.
func installHooks(t *testing.T, host Host, plan Plan) bool {
	t.Helper()
	changes, err := host.PlanInstall(plan)
	requireNoError(t, err)
	return applyChanges(t, changes)
}

func removeHooks(t *testing.T, host Host) bool {
	t.Helper()
	changes, err := host.PlanRemoval()
	requireNoError(t, err)
	return applyChanges(t, changes)
}

func applyChanges(t *testing.T, changes []*Change) bool {
	t.Helper()
	isChanged := false
	for _, change := range changes {
		requireNoError(t, change.Apply(t.Context()))
		isChanged = isChanged || change.IsChanged
	}
	return isChanged
}

// readTree returns the mode and content of each file under directory, by path.
func readTree(t *testing.T, directory string) map[string]string {
	files := map[string]string{}
	err := filepath.Walk(directory, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[path] = info.Mode().String() + readFile(t, path)
		}
		return err
	})
	requireNoError(t, err)
	return files
}

func TestRemovalRestoresOriginalFiles(t *testing.T) {
	toCRLF := strings.NewReplacer("\n", "\r\n").Replace
	for name, textByExtension := range map[string]map[string]string{
		"LF":              {".json": userJSON, ".toml": userTOML},
		"CRLF":            {".json": toCRLF(userJSON), ".toml": toCRLF(userTOML)},
		"BOM":             {".json": "\ufeff" + userJSON, ".toml": "\ufeff" + userTOML},
		"empty":           {".json": "", ".toml": ""},
		"blank":           {".json": "\n", ".toml": "\n"},
		"no newline":      {".json": "{}", ".toml": "a = 1"},
		"empty container": {".json": `{"hooks":{}}`, ".toml": "[mcp_servers]\n"},
		"comments":        {".json": "{\n\t// comment\n\t\"a\": 1, // trailing\n}\n", ".toml": "# comment"},
		"no files":        nil,
	} {
		t.Run(name, func(t *testing.T) {
			userHome := setTempHome(t)
			for _, host := range ListHosts() {
				assertSetupRoundTrip(t, host, userHome, textByExtension)
			}
		})
	}
}

// assertSetupRoundTrip creates the files of host, then installs, updates and removes creatura.
func assertSetupRoundTrip(t *testing.T, host Host, userHome string, textByExtension map[string]string) {
	for _, file := range host.listFiles() {
		if text, hasText := textByExtension[filepath.Ext(file.path)]; hasText {
			writeFile(t, file.path, text)
		}
	}
	expected := readTree(t, userHome)

	installHooks(t, host, defaultPlan)
	for _, file := range host.listFiles() {
		if extension := filepath.Ext(file.path); extension != ".js" && filepath.Base(file.path) != "creatura.toml" {
			assertInstallPreservesFormat(t, file.path, textByExtension[extension])
		}
	}
	if installHooks(t, host, defaultPlan) {
		t.Errorf("%s: a second install changed a file", host.Name)
	}

	installHooks(
		t,
		host,
		Plan{Program: "/new path/creatura", Home: "/other", GoalSource: "prompt", IsWakeEnabled: true},
	)
	plan, isInstalled := host.ReadInstalledPlan()
	if !isInstalled || plan.GoalSource != "prompt" || plan.IsWakeEnabled != (host.WakeSession != nil) {
		t.Errorf("%s: ReadInstalledPlan() = %+v, %t after an update", host.Name, plan, isInstalled)
	}
	if strings.Contains(fmt.Sprint(readTree(t, userHome)), defaultPlan.Program) {
		t.Errorf("%s: the previous program path remains after an update", host.Name)
	}

	removeHooks(t, host)
	if actual := readTree(t, userHome); !maps.Equal(actual, expected) {
		t.Errorf("%s: files after removal = %q, expected %q", host.Name, actual, expected)
	}
	if removeHooks(t, host) {
		t.Errorf("%s: a second removal changed a file", host.Name)
	}
}

func assertInstallPreservesFormat(t *testing.T, path, originalText string) {
	text := readFile(t, path)
	if !strings.Contains(text, defaultPlan.Program) {
		t.Errorf("%s lacks the program path:\n%s", path, text)
	}
	if strings.Contains(originalText, "\r") && strings.Count(text, "\r") != strings.Count(text, "\n") {
		t.Errorf("%s has mixed line endings: %q", path, text)
	}
	if strings.Count(text, "comment") != strings.Count(originalText, "comment") {
		t.Errorf("%s lost or duplicated a comment:\n%s", path, text)
	}
	if filepath.Ext(path) == ".json" && !strings.Contains(originalText, "//") && !json.Valid([]byte(text)) {
		t.Errorf("%s is no longer strict JSON:\n%s", path, text)
	}
}

func TestRemovalKeepsLaterJSONEdits(t *testing.T) {
	const addedHandler = `{"type": "command", "command": "added later"`
	path := createClaudeSettings(t, userJSON)
	installHooks(t, newClaudeHost(), defaultPlan)
	edited := strings.Replace(readFile(t, path), `"big"`, `"model": "opus", "big"`, 1)
	writeFile(t, path, strings.Replace(edited, `"timeout": 10`, `"timeout": 10}, `+addedHandler, 1))
	removeHooks(t, newClaudeHost())

	expected := strings.NewReplacer(
		`"big"`, `"model": "opus", "big"`,
		`"say done"}]}`, `"say done"}]}, {"hooks": [`+addedHandler+`}]}`,
	).Replace(userJSON)
	actual := readFile(t, path)
	if strings.Join(strings.Fields(actual), "") != strings.Join(strings.Fields(expected), "") {
		t.Errorf("actual:\n%s\nexpected:\n%s", actual, expected)
	}
}

func TestRemovalKeepsLaterTOMLEdits(t *testing.T) {
	const trustTable = "\n# added later\n[hooks.state.x]\ntrusted_hash = \"1\"\n"
	const toolTable = "[mcp_servers.creatura.tools.who]\napproval_mode = \"approve\"\n"
	path := filepath.Join(setTempHome(t), ".codex", "config.toml")
	writeFile(t, path, userTOML)
	installHooks(t, newCodexHost(), defaultPlan)
	writeFile(t, path, readFile(t, path)+toolTable+trustTable)
	removeHooks(t, newCodexHost())
	if actual := readFile(t, path); actual != userTOML+trustTable {
		t.Errorf("actual:\n%s\nexpected:\n%s", actual, userTOML+trustTable)
	}
}

func TestSetupKeepsUserWrittenHook(t *testing.T) {
	path := createClaudeSettings(t, strings.Replace(userJSON, "say done", "creatura cell hook", 1))
	installHooks(t, newClaudeHost(), defaultPlan)
	if actual := readFile(t, path); strings.Count(actual, "cell hook") != 9 || strings.Contains(actual, "wake") {
		t.Errorf("expected 9 record hooks and no wake hook after install:\n%s", actual)
	}
	removeHooks(t, newClaudeHost())
	if actual := readFile(t, path); strings.Count(actual, "cell hook") != 1 {
		t.Errorf("expected 1 record hook after removal:\n%s", actual)
	}
}

func TestPlanInstallRejectsInvalidSettings(t *testing.T) {
	for text, expected := range map[string]string{
		`{"a": `:                  "line 1",
		`[]`:                      "not a JSON object",
		`{"hooks": 1}`:            `"hooks"`,
		`{"hooks": {"Stop": {}}}`: `"Stop"`,
	} {
		path := createClaudeSettings(t, text)
		_, err := newClaudeHost().PlanInstall(defaultPlan)
		if err == nil || !strings.Contains(err.Error(), expected) || readFile(t, path) != text {
			t.Errorf("%s: error = %v, expected %q and an unchanged file", text, err, expected)
		}
	}
	for text, expected := range map[string]string{"a = ": "not valid TOML", "mcp_servers = 1": "not a table"} {
		writeFile(t, filepath.Join(setTempHome(t), ".codex", "config.toml"), text)
		_, err := newCodexHost().PlanInstall(defaultPlan)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error = %v, expected %q", text, err, expected)
		}
	}
}

func TestInstallWritesThroughSymlink(t *testing.T) {
	path := createClaudeSettings(t, userJSON)
	target := filepath.Join(t.TempDir(), "dotfile")
	requireNoError(t, os.Rename(path, target))
	requireNoError(t, os.Symlink(target, path))
	installHooks(t, newClaudeHost(), defaultPlan)
	if !strings.Contains(readFile(t, target), "cell hook") {
		t.Error("the target of the symbolic link has no hook")
	}
}

func TestQuoteShellWordRoundTripsThroughShell(t *testing.T) {
	for _, expected := range []string{"/a b/it's $(true) `true`; \"x\"/creatura", "/a b/c", "/usr/bin/creatura"} {
		actual, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+QuoteShellWord(expected)).Output()
		if err != nil || string(actual) != expected {
			t.Errorf("word = %q, error %v; expected %q", actual, err, expected)
		}
	}
}

func TestWriteRejectsFileChangedSinceLoad(t *testing.T) {
	path := createClaudeSettings(t, "{}")
	snapshot, err := loadSnapshot(path)
	requireNoError(t, err)
	writeFile(t, path, userJSON)
	err = snapshot.write([]byte("{}"))
	if !errors.Is(err, errConcurrentWrite) || readFile(t, path) != userJSON {
		t.Errorf("write returned %v and left %q", err, readFile(t, path))
	}
}

func TestApplyWritesNothingWhileStateLockIsHeld(t *testing.T) {
	path := filepath.Join(setTempHome(t), ".claude.json")
	writeFile(t, path, "{}")
	requireNoError(t, os.Mkdir(path+".lock", 0o700))
	changes, err := newClaudeHost().PlanInstall(defaultPlan)
	requireNoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err = changes[1].Apply(ctx)
	if err == nil || !strings.Contains(err.Error(), path+".lock") || readFile(t, path) != "{}" {
		t.Errorf("Apply returned %v and left %q", err, readFile(t, path))
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(userJSON)
	f.Add(userTOML)
	f.Add("{ // comment\r\n\"mcpServers\": {\"a\": {}},}")
	f.Add(`{"hooks": {"Stop": [/*@*/{"hooks": [{"command": "creatura cell hook --tool claude"/*@*/}]} /*@*/ ,]}}`)
	f.Add("mcp_servers = { a.b = 1, #@\n creatura = { args = [ #@\r\n 1] } #@\n}")
	f.Add("[mcp_servers]\ncreatura.args = [ #@\n] #@\n[[mcp_servers.creatura.x]] #@\na = [{b = 1}]")
	setTempHome(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, host := range ListHosts() {
			for _, file := range host.listFiles() {
				assertEditInvariants(t, file, text)
			}
		}
	})
}

// assertEditInvariants checks that an install is valid and idempotent, and that a removal keeps all comments.
func assertEditInvariants(t *testing.T, file settingsFile, text string) {
	installedText, err := file.install(text, defaultPlan)
	if err != nil {
		return
	}
	if filepath.Ext(file.path) == ".json" {
		if _, err := jsonedit.Parse(installedText); err != nil {
			t.Fatalf("%s: install wrote invalid JSON %q", file.path, installedText)
		}
	}
	reinstalledText, err := file.install(installedText, defaultPlan)
	if err != nil || reinstalledText != installedText {
		t.Fatalf("%s: a second install returned %q, %v", file.path, reinstalledText, err)
	}
	removedText, err := file.remove(installedText, text)
	requireNoError(t, err)
	if strings.Contains(removedText, defaultPlan.Program) && !strings.Contains(text, defaultPlan.Program) {
		t.Fatalf("%s: the program path remains after removal: %q", file.path, removedText)
	}
	if removedText != text &&
		countCommentMarkers(t, file.path, removedText) != countCommentMarkers(t, file.path, text) {
		t.Fatalf("%s: removal changed the comments: %q", file.path, removedText)
	}
}

// countCommentMarkers returns the number of "@" bytes inside the comments of a settings file.
func countCommentMarkers(t *testing.T, path, text string) int {
	if !strings.Contains(text, "@") {
		return 0
	}
	count := 0
	switch filepath.Ext(path) {
	case ".json":
		textWithoutComments, err := hujson.Standardize([]byte(text))
		requireNoError(t, err)
		count = strings.Count(text, "@") - strings.Count(string(textWithoutComments), "@")
	case ".toml":
		parser := unstable.Parser{KeepComments: true}
		parser.Reset([]byte(text))
		for parser.NextExpression() {
			count += countTOMLCommentMarkers(parser.Expression())
		}
		requireNoError(t, parser.Error())
	}
	return count
}

func countTOMLCommentMarkers(first *unstable.Node) int {
	count := 0
	for node := first; node != nil; node = node.Next() {
		if node.Kind == unstable.Comment {
			count += strings.Count(string(node.Data), "@")
		}
		count += countTOMLCommentMarkers(node.Child())
	}
	return count
}
