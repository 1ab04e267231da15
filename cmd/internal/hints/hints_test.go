package hints

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"creatura/node/api"
)

func TestEveryActionHasCLIWording(t *testing.T) {
	source, err := os.ReadFile("../../../node/api/hints.go")
	if err != nil {
		t.Fatal(err)
	}
	declarations := regexp.MustCompile(`Action = "(\w+)"`).FindAllSubmatch(source, -1)
	if len(declarations) == 0 {
		t.Fatal("found no action in hints.go")
	}
	for _, declaration := range declarations {
		action := api.Action(declaration[1])
		actual := getWording(action)
		if actual.cli == "" {
			t.Errorf("action %s has no CLI wording", action)
		}
		if strings.Contains(actual.mcp, " --") && !strings.Contains(actual.mcp, "`creatura ") {
			t.Errorf("MCP wording of action %s names a CLI flag: %q", action, actual.mcp)
		}
	}
}

func TestHintSurvivesWrappingAndDiffersByInterface(t *testing.T) {
	cause := api.WithHint(api.Errorf(api.NotFound, "no channel x"), api.HintListChannels)
	err := fmt.Errorf("post: %w", cause)
	forCLI, forMCP := FormatForCLI(err), FormatForMCP(err)
	if !strings.HasPrefix(forCLI, "post: no channel x; ") || !strings.Contains(forCLI, "`creatura channel list`") {
		t.Errorf("FormatForCLI = %q, expected the cause and the command", forCLI)
	}
	if !strings.HasPrefix(forMCP, "post: no channel x; ") || strings.Contains(forMCP, "`creatura") {
		t.Errorf("FormatForMCP = %q, expected the cause and a tool", forMCP)
	}
}

func TestUnknownActionIsOmitted(t *testing.T) {
	err := api.WithHint(api.Errorf(api.Failed, "cause"), "from_a_later_version", "value")
	if actual := FormatForCLI(err); actual != "cause" {
		t.Errorf("FormatForCLI = %q, expected the cause alone", actual)
	}
}

func TestArgumentsAreInsertedVerbatim(t *testing.T) {
	failure := &api.Error{Message: "cause", Hint: api.Hint{Args: []string{"$2"}}}
	const expected = "cause; use $2 or "
	if actual := appendHint(failure, "use $1 or $2"); actual != expected {
		t.Errorf("appendHint = %q, expected %q", actual, expected)
	}
}
