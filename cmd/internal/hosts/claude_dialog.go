package hosts

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"creatura/node/api"
)

const (
	claudeQuestionTool = "AskUserQuestion"
	claudePlanTool     = "ExitPlanMode"
)

type claudeDecision struct {
	Behavior     string         `json:"behavior"`
	Message      string         `json:"message,omitempty"`
	UpdatedInput map[string]any `json:"updatedInput,omitzero"`
}

// relayClaudeDialog answers through the output of a PermissionRequest hook, during which the dialog stays usable.
func relayClaudeDialog(ctx context.Context, call *Call, event gjson.Result, ask AskFunc) any {
	// A background subagent shows its dialog, and a headless session continues, only after the hook has ended.
	if call.Agent != "" || call.IsHeadless {
		return nil
	}
	return relayPermissionRequest(ctx, call, event, ask)
}

// relayPermissionRequest returns the output of a PermissionRequest hook, which is the same in Codex.
func relayPermissionRequest(ctx context.Context, call *Call, event gjson.Result, ask AskFunc) any {
	input := event.Get("tool_input")
	prompt := newPrompt(call.ToolName, input)
	if call.ToolName == claudeQuestionTool {
		prompt = newQuestionPrompt(call.ToolName, input.Get("questions"))
	}
	decision := ask(ctx, shortenSummary(prompt, call.Directory), false)
	if decision.Verdict == "" {
		return nil
	}
	return map[string]any{"hookSpecificOutput": map[string]any{
		"hookEventName": call.eventName, "decision": convertClaudeDecision(prompt, input, decision),
	}}
}

func convertClaudeDecision(prompt api.Prompt, input gjson.Result, decision api.Decision) claudeDecision {
	if decision.Verdict == api.VerdictDeny {
		return claudeDecision{Behavior: "deny", Message: cmp.Or(decision.Message, "The user denied this.")}
	}
	converted := claudeDecision{Behavior: "allow"}
	if prompt.ToolName != claudeQuestionTool && prompt.ToolName != claudePlanTool {
		return converted
	}
	// These two tools ignore an allow that has no input.
	converted.UpdatedInput = map[string]any{}
	for key, value := range input.Map() {
		converted.UpdatedInput[key] = json.RawMessage(value.Raw)
	}
	if decision.Verdict == api.VerdictChoice {
		answers := map[string]string{}
		for i, question := range prompt.Questions {
			answers[question.Text] = decision.Choices[i]
		}
		converted.UpdatedInput["answers"] = answers
	}
	return converted
}
