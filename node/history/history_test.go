package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const timestampMember = `"timestamp":"2027-01-01T00:00:00Z",`

func FuzzParseTranscript(f *testing.F) {
	f.Add(`{` + timestampMember + `"type":"user","uuid":"a","message":{"content":"Fix it"}}` + "\n" +
		`{` + timestampMember + `"type":"assistant","message":{"id":"m",` +
		`"content":[{"type":"tool_use","id":"c","name":"Bash"}],"usage":{"input_tokens":1}}}`)
	f.Add(`{"type":"session_meta","payload":{"id":"s","cwd":"/a"}}` + "\r\n" +
		`{` + timestampMember + `"type":"event_msg","payload":{"type":"item_completed",` +
		`"item":{"type":"McpToolCall","id":"c","server":"a","tool":"b"}}}`)
	f.Add(`{` + timestampMember + `"id":"m","type":"gemini","toolCalls":[{"id":"c","name":"a"}],` +
		`"tokens":{"input":2,"cached":1}}`)
	f.Add(`{` + timestampMember + `"type":"tool.execution_start","data":{"toolCallId":"c","toolName":"create"}}`)
	f.Add(`{` + timestampMember + `"type":"event_msg","payload":{"type":"function_call","name":"shell"}}`)
	path := filepath.Join(f.TempDir(), "session.jsonl")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, hostTool := range []string{"claude", "codex", "copilot", "gemini"} {
			reader := NewReader(hostTool, "session", path)
			if _, err := reader.Update(false); err != nil {
				t.Fatal(err)
			}
			reader.Observe(LiveSession{})
			reader.Session.ListSamples(isNeverCopy)
			for _, turn := range reader.Session.Turns {
				hasTooManyTools := len(turn.ToolCallCounts) > maxToolNameCount+1
				if turn.EndedAt < turn.StartedAt || hasTooManyTools || strings.Contains(turn.Prompt, "\n") {
					t.Fatalf("the %s parser returned an invalid turn: %+v", hostTool, turn)
				}
			}
		}
	})
}

func isNeverCopy(uint64) bool { return false }
