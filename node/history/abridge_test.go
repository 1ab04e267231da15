package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"creatura/ledger/turns"
)

func TestAppendAbridgedEmptiesOnlyBulkStrings(t *testing.T) {
	for line, expected := range map[string]string{
		`{"content":"a \"b\" \\","cwd":"/c"}`:         `{"content":"","cwd":"/c"}`,
		`{"a":[{"stdout":"\u00e9\n"},{"text":"b"}]}`:  `{"a":[{"stdout":""},{"text":""}]}`,
		`{"content":[1],"subtext":"a","b":"content"}`: `{"content":[1],"subtext":"a","b":"content"}`,
		`{"command":"echo {\"content\":\"a\"}"}`:      `{"command":"echo {\"content\":\"a\"}"}`,
	} {
		actual, isValid := appendAbridged(nil, []byte(line))
		if !isValid || string(actual) != expected {
			t.Errorf("appendAbridged(%s) = %s, %v; expected %s", line, actual, isValid, expected)
		}
	}
}

func FuzzAbridgingPreservesValidity(f *testing.F) {
	contents := []string{``, `\"`, `\\`, `\`, `\x`, `\/\b\f\n\r\t`, `\u12aF`, `\u12a`, `\u12ag`, "\t", "\xff", `"`}
	for _, content := range contents {
		for paddingBytes := range 10 {
			f.Add(`{"content":"` + strings.Repeat("a", paddingBytes) + content + `","following":1}`)
		}
	}
	f.Add(`{"content":"unterminated`)
	f.Add(`{"content":`)
	f.Add(`{"a":"content":"b"}`)
	f.Fuzz(func(t *testing.T, line string) {
		_, actual := new(recordScanner).parseRecord([]byte(line))
		if expected := isValidRecord(line); actual != expected {
			t.Errorf("the validity of %q is %v when abridged, expected %v", line, actual, expected)
		}
	})
}

func TestClaudeParserReadsBulkStringsThatItNeeds(t *testing.T) {
	const pullRequestURL = "https://github.com/acme/shop/pull/7"
	// The first result exceeds the read buffer.
	transcript := `{` + timestampMember + `"type":"user","uuid":"a","message":{"content":"Fix it"}}
{` + timestampMember + `"type":"assistant","message":{"id":"m","content":[` +
		`{"type":"tool_use","id":"w","name":"Write","input":{"file_path":"/a.txt","content":"1\n2\n"}},` +
		`{"type":"tool_use","id":"p","name":"Bash","input":{"command":"gh pr create"}}]}}
{` + timestampMember + `"type":"user","message":{"content":[` +
		`{"tool_use_id":"w","content":"` + strings.Repeat("x", 2*readBufferBytes) + `"},` +
		`{"tool_use_id":"p","content":"` + pullRequestURL + `"}]}}
`
	path := filepath.Join(t.TempDir(), "session.jsonl")
	if err := os.WriteFile(path, []byte(transcript), 0o600); err != nil {
		t.Fatal(err)
	}
	reader := NewReader("claude", "session", path)
	if _, err := reader.Update(false); err != nil || len(reader.Session.Turns) != 1 {
		t.Fatalf("read %d turns, error %v; expected 1", len(reader.Session.Turns), err)
	}
	turn := reader.Session.Turns[0]
	expected := [2]Result{{File: turns.FileChange{Path: "/a.txt", AddedCount: 2}}, {PullRequestURL: pullRequestURL}}
	if turn.Prompt != "Fix it" || len(turn.Results) != len(expected) || [2]Result(turn.Results) != expected {
		t.Errorf("the prompt is %q and the results are %+v, expected %+v", turn.Prompt, turn.Results, expected)
	}
}
