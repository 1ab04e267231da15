package hosts

import (
	"slices"
	"testing"
)

func clearSessionVariables(t *testing.T) {
	for _, host := range ListHosts() {
		for _, variable := range []string{host.SessionVariable, host.MarkerVariable} {
			if variable != "" {
				t.Setenv(variable, "")
			}
		}
	}
}

func TestListShellSessionsReturnsEachNestedTool(t *testing.T) {
	clearSessionVariables(t)
	t.Setenv("CODEX_SESSION_ID", "outer")
	t.Setenv("GEMINI_CLI", "1")
	expected := []Session{{Tool: "codex", ID: "outer"}, {Tool: "gemini"}}
	if actual := ListShellSessions(); !slices.Equal(actual, expected) {
		t.Errorf("sessions = %v, expected %v", actual, expected)
	}
}

func TestFindMCPCallSessionUsesOnlyDeclaredSources(t *testing.T) {
	metadata := map[string]any{"sessionId": "from-metadata"}
	for _, test := range []struct {
		tool     string
		metadata map[string]any
		expected Session
	}{
		{"", metadata, Session{"codex", "from-metadata"}},
		{"opencode", metadata, Session{"opencode", "from-metadata"}},
		{"opencode", nil, Session{"opencode", "from-argument"}},
		{"claude", nil, Session{}},
		{"", map[string]any{"": "empty key", "sessionId": 1}, Session{}},
	} {
		actual, isFound := FindMCPCallSession(test.tool, test.metadata, []byte(`{"session": "from-argument"}`))
		if actual != test.expected || isFound != (test.expected.ID != "") {
			t.Errorf("%+v: session = %v, %t", test, actual, isFound)
		}
	}
}

func TestFindMCPEnvironmentSessionIgnoresOtherTools(t *testing.T) {
	t.Setenv("CLAUDE_CODE_SESSION_ID", "inherited")
	t.Setenv("CODEX_SESSION_ID", "outer")
	inherited := Session{"claude", "inherited"}
	for tool, expected := range map[string]Session{"": inherited, "claude": inherited, "codex": {}} {
		actual, isFound := FindMCPEnvironmentSession(tool)
		if actual != expected || isFound != (expected.ID != "") {
			t.Errorf("tool %q: session = %v, %t; expected %v", tool, actual, isFound, expected)
		}
	}
}
