package tomledit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func listComments(t *testing.T, text string) []string {
	t.Helper()
	parsed, err := parseDocument(text)
	if err != nil {
		t.Fatalf("parsing %q: %v", text, err)
	}
	var comments []string
	for _, comment := range parsed.comments {
		comments = append(comments, strings.TrimSuffix(text[comment.start:comment.end], "\r"))
	}
	slices.Sort(comments)
	return comments
}

// formatTree omits an empty table a, which a removal may leave. fmt sorts the keys, and makes NaN equal to itself.
func formatTree(tree map[string]any) string {
	if table, isTable := tree["a"].(map[string]any); isTable && len(table) == 0 {
		delete(tree, "a")
	}
	return fmt.Sprintf("%#v", tree)
}

func assertEdit(t *testing.T, text, edited string, expected map[string]any) {
	t.Helper()
	actual := map[string]any{}
	if err := toml.Unmarshal([]byte(edited), &actual); err != nil || formatTree(actual) != formatTree(expected) {
		t.Fatalf("the edited text is %q with error %v, expected the value %v", edited, err, expected)
	}
	if !slices.Equal(listComments(t, edited), listComments(t, text)) {
		t.Errorf("the comments of %q have changed", edited)
	}
}

// The reference is the same edit on the map that go-toml decodes.
func FuzzEditMatchesDecodedValue(f *testing.F) {
	f.Add("")
	f.Add("x = 1 # c\r\n\r\n[a.b] # d\r\nc = [ # e\r\n 1]\r\n[a.z]\r\n")
	f.Add("a = { b = { y = 1 }, # c\n z = 2 }")
	f.Add("[a]\nb.y = '''\n#'''\n[[a.b.z]]\n\"c\" = 1\n[a.b.w]")
	f.Add("a = { b.y = 1, z = [{ c = 2 }] }")
	f.Fuzz(func(t *testing.T, text string) {
		expected := map[string]any{}
		if toml.Unmarshal([]byte(text), &expected) != nil {
			return
		}
		if expected["a"] == nil {
			expected["a"] = map[string]any{}
		}
		outer, isTable := expected["a"].(map[string]any)
		if !isTable {
			return
		}
		inner, isTable := outer["b"].(map[string]any)
		if outer["b"] == nil {
			inner, isTable = map[string]any{}, true
		}
		delete(outer, "b")
		edited, err := RemoveKey(text, []string{"a", "b"})
		if err != nil {
			t.Fatal(err)
		}
		assertEdit(t, text, edited, expected)

		// SetValue replaces a pair, and not a table that other statements define.
		if current := fmt.Sprint(inner["c"]); !isTable || strings.Contains(current, "map[") {
			return
		}
		expected["a"], outer["b"], inner["c"] = outer, inner, "value"
		if edited, err = SetValue(text, []string{"a", "b", "c"}, `"value"`); err != nil {
			t.Fatal(err)
		}
		assertEdit(t, text, edited, expected)
	})
}
