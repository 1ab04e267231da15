package hook

import (
	"bytes"
	"strings"
	"testing"
)

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("injected panic") }

func TestRunIsSilentAfterPanic(t *testing.T) {
	args := []string{"cell", "hook", "--home", t.TempDir()}
	var output bytes.Buffer
	exitCode := FindHandler(args).Run(args, "v0.0.0", panickingReader{}, &output, &output)
	if exitCode != 0 || output.Len() > 0 {
		t.Errorf("exit code is %d and output is %q, expected 0 and none", exitCode, output.String())
	}
}

func TestFindHandlerMatchesOnlyHookCommands(t *testing.T) {
	for commandLine, expected := range map[string]bool{
		"cell hook":                         true,
		"--home /tmp/home --json hook wake": true,
		"hook attention --tool codex":       true,
		"hook guard --unknown":              true,
		"":                                  false,
		"hook":                              false,
		"cell hook --help":                  false,
		"--home cell hook":                  false,
		"search cell hook":                  false,
	} {
		actual := FindHandler(strings.Fields(commandLine)) != nil
		if actual != expected {
			t.Errorf("FindHandler(%q) found a handler: %v, expected %v", commandLine, actual, expected)
		}
	}
}
