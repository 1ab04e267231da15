package cli

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"creatura/node/api"
)

func TestTopLevelCommandsMatchCellCommands(t *testing.T) {
	root := NewCommandTree()
	describeCommand := func(path ...string) string {
		cmd, remainingArgs, err := root.Find(path)
		if err != nil || len(remainingArgs) > 0 {
			t.Fatalf("command %q is missing: %v", path, err)
		}
		return strings.Join([]string{cmd.Use, cmd.Long, cmd.Example, cmd.LocalFlags().FlagUsages()}, "\n")
	}
	for name := range strings.FieldsSeq("invite join claim progress handoff resume release warn share fetch") {
		expected := describeCommand("cell", name)
		actual := describeCommand(name)
		if actual != expected {
			t.Errorf("help of %s is\n%s\nexpected that of cell %[1]s:\n%[3]s", name, actual, expected)
		}
	}
}

func TestLongCommandListsAreGrouped(t *testing.T) {
	const maxUngroupedCount = 10
	var checkCommand func(*cobra.Command)
	checkCommand = func(parent *cobra.Command) {
		if len(parent.Commands()) > maxUngroupedCount && !parent.AllChildCommandsHaveGroup() {
			t.Errorf("%s has a subcommand without a group", parent.CommandPath())
		}
		for _, cmd := range parent.Commands() {
			checkCommand(cmd)
		}
	}
	checkCommand(NewCommandTree())
}

func TestRunReportsUsageErrorAsJSON(t *testing.T) {
	for _, commandLine := range []string{
		"unknown",
		"cell unknown",
		"who extra",
		"who --unknown",
		"claim",
		"resume",
		"task take first second",
		"share file --to=",
		"search text --since=yesterday",
	} {
		t.Run(commandLine, func(t *testing.T) {
			args := append(strings.Fields(commandLine), "--json", "--home", t.TempDir())
			var stdout, stderr bytes.Buffer
			exitCode := Run(args, "v0.0.0", strings.NewReader(""), &stdout, &stderr)
			var output map[string]api.Error
			if err := json.Unmarshal(stderr.Bytes(), &output); err != nil {
				t.Fatalf("decoding stderr %q: %v", stderr.String(), err)
			}
			if exitCode != exitUsage || output["error"].Code != api.Usage || stdout.Len() > 0 {
				t.Errorf("exit code %d, stdout %q, stderr %q; expected a usage error", exitCode, &stdout, &stderr)
			}
		})
	}
}

func TestParsePositiveDuration(t *testing.T) {
	for text, expected := range map[string]time.Duration{"90d": 90 * day, "12h": 12 * time.Hour} {
		actual, ok := parsePositiveDuration(text)
		if !ok || actual != expected {
			t.Errorf("parsePositiveDuration(%q) = %v, %v; expected %v", text, actual, ok, expected)
		}
	}
	for _, text := range []string{"", "d", "0d", "-1d", "1.5d", "99999999d", "0s", "-1h", "7"} {
		if actual, ok := parsePositiveDuration(text); ok {
			t.Errorf("parsePositiveDuration(%q) = %v; expected it to be rejected", text, actual)
		}
	}
}

func TestHelpPrintsBooleanFlagsWithoutValues(t *testing.T) {
	var output bytes.Buffer
	Run([]string{"who", "--help"}, "v0.0.0", nil, &output, &output)
	actual := output.String()
	if !strings.Contains(actual, "--all ") || strings.Contains(actual, "[=") || strings.Contains(actual, "false") {
		t.Errorf("help is\n%s\nexpected --all, and no boolean values", actual)
	}
}

func TestWrongArgumentCountPrintsSynopsis(t *testing.T) {
	for commandLine, expected := range map[string]string{
		"claim fix the bug": `unexpected argument "fix" (usage: creatura claim --goal TEXT)`,
		"owner accept":      "an argument is missing (usage: creatura owner accept FINGERPRINT",
	} {
		var output bytes.Buffer
		exitCode := Run(strings.Fields(commandLine), "v0.0.0", nil, &output, &output)
		if exitCode != exitUsage || !strings.Contains(output.String(), expected) {
			t.Errorf("%s: exit code %d and %q, expected %d and %q", commandLine, exitCode, &output, exitUsage, expected)
		}
	}
}

func TestTopLevelNamesMatchTheirCommands(t *testing.T) {
	for _, command := range topLevelCommands {
		if actual := command.create(new(environment)).Name(); actual != command.name {
			t.Errorf("the row %q creates the command %q", command.name, actual)
		}
	}
}
