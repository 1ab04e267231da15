//go:build unix

package hosts

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestOnlyToolCallsAreRecordedInBackground(t *testing.T) {
	setTempHome(t)
	for _, host := range []Host{newClaudeHost(), newCodexHost()} {
		installHooks(t, host, defaultPlan)
		for event, groups := range gjson.Get(readFile(t, host.listFiles()[0].path), hooksKey).Map() {
			handler := groups.Get("0.hooks.0")
			hasFlag := strings.HasSuffix(handler.Get("command").Str, " --background")
			expected := strings.HasPrefix(event, "PostToolUse")
			if handler.Get("async").Bool() != expected || hasFlag != expected {
				t.Errorf("%s %s has the handler %s, expected async: %v", host.Name, event, handler, expected)
			}
		}
	}
}

func TestInstallMovesExistingToolCallHookToBackground(t *testing.T) {
	const managedHandler = `{"type":"command","command":"/usr/bin/creatura cell hook --tool claude"`
	for handler, expected := range map[string]bool{
		managedHandler + `}`:                                true,
		managedHandler + `,"async":false}`:                  false,
		`{"type":"command","command":"creatura cell hook"}`: false,
	} {
		path := createClaudeSettings(t, `{"hooks":{"PostToolUse":[{"hooks":[`+handler+`]}]}}`)
		installHooks(t, newClaudeHost(), defaultPlan)
		groups := gjson.Get(readFile(t, path), "hooks.PostToolUse")
		if len(groups.Array()) != 1 || groups.Get("0.hooks.0.async").Bool() != expected {
			t.Errorf("%s became %s, expected one handler with async %v", handler, groups, expected)
		}
	}
}
