package hosts

// hookOutput is the JSON that a hook prints. Codex fails a hook whose output has any other top-level field.
type hookOutput struct {
	EventOutput *eventOutput `json:"hookSpecificOutput,omitempty"`
	Decision    string       `json:"decision,omitempty"`
	Reason      string       `json:"reason,omitempty"`
}

type eventOutput struct {
	EventName          string `json:"hookEventName"`
	AdditionalContext  string `json:"additionalContext,omitempty"`
	PermissionDecision string `json:"permissionDecision,omitempty"`
	PermissionReason   string `json:"permissionDecisionReason,omitempty"`
}

func formatAdditionalContext(call *Call, text string) any {
	return hookOutput{EventOutput: &eventOutput{EventName: call.eventName, AdditionalContext: text}}
}

func formatPermissionDenial(reason string) any {
	return hookOutput{
		EventOutput: &eventOutput{EventName: "PreToolUse", PermissionDecision: "deny", PermissionReason: reason},
	}
}

func formatTopLevelDenial(reason string) any { return hookOutput{Decision: "deny", Reason: reason} }
