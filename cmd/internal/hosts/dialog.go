package hosts

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"creatura/node/api"
)

// askTimeoutSeconds is how long a dialog can be answered from elsewhere. The dialog itself outlasts the hook.
const askTimeoutSeconds = 24 * 60 * 60

// AskFunc puts a prompt in the inbox, and blocks until it is answered or closed. In the second case, and after any
// failure, the decision is zero. isClosedByCaller is set if ctx or the process ends when the dialog closes.
type AskFunc func(ctx context.Context, prompt api.Prompt, isClosedByCaller bool) api.Decision

// newPrompt describes a call of toolName. The text has every member of input, so that no approval covers anything that
// was not shown.
func newPrompt(toolName string, input gjson.Result) api.Prompt {
	var text strings.Builder
	input.ForEach(func(key, value gjson.Result) bool {
		writeMember(&text, key.String(), value)
		return true
	})
	prompt := api.Prompt{ToolName: toolName, Text: strings.TrimSuffix(text.String(), "\n")}
	for _, path := range []string{"command", "file_path", "filepath", "notebook_path", "url", "plan"} {
		prompt.Summary = cmp.Or(prompt.Summary, input.Get(path).Str)
	}
	prompt.Summary = cmp.Or(prompt.Summary, prompt.Text)
	return prompt
}

// shortenSummary makes a path at the start of the summary relative to directory.
func shortenSummary(prompt api.Prompt, directory string) api.Prompt {
	prompt.Summary = strings.TrimPrefix(prompt.Summary, directory+string(filepath.Separator))
	return prompt
}

// writeMember prefixes each line of a value that has several, so that none can imitate another member.
func writeMember(text *strings.Builder, key string, value gjson.Result) {
	if value.Type == gjson.Null {
		return
	}
	if strings.ContainsAny(key, ": \n") {
		key = strconv.Quote(key)
	}
	content := value.String()
	prefix, isDiff := map[string]string{"old_string": "- ", "new_string": "+ "}[key]
	if !isDiff && !strings.Contains(content, "\n") {
		text.WriteString(key + ": " + content + "\n")
		return
	}
	text.WriteString(key + ":\n")
	for line := range strings.SplitSeq(strings.TrimSuffix(content, "\n"), "\n") {
		text.WriteString("  " + prefix + line + "\n")
	}
}

// newQuestionPrompt describes questions, an array that has the same form in every host tool.
func newQuestionPrompt(toolName string, questions gjson.Result) api.Prompt {
	prompt := api.Prompt{ToolName: toolName, Summary: questions.Get("0.question").Str}
	for _, element := range questions.Array() {
		question := api.Question{
			Text:       element.Get("question").Str,
			IsMultiple: element.Get("multiSelect").Bool() || element.Get("multiple").Bool(),
		}
		for _, option := range element.Get("options").Array() {
			question.Options = append(question.Options, api.Option{
				Label: option.Get("label").Str, Description: option.Get("description").Str,
			})
		}
		prompt.Questions = append(prompt.Questions, question)
	}
	return prompt
}
