package hosts

import (
	"io"
	"strings"

	"creatura/ledger/work"
	"creatura/node/spool"
)

const (
	// MaxEventBytes bounds the input of a hook. Memory use does not depend on it. An event contains an edited file
	// twice, and V8 limits a string to 512 MiB.
	MaxEventBytes = 1 << 30

	// WakePromptPrefix starts every wake-up prompt, which distinguishes it from a user's prompt.
	WakePromptPrefix = "creatura wake-up: "
	// taskNotificationPrefix starts the prompt that a tool generates when a background task or hook finishes.
	taskNotificationPrefix = "<task-notification>"
)

// Call is one hook invocation, in a form that is the same for all tools.
type Call struct {
	// Event.Kind is 0 if the event is not recorded. Event.Directory is the session's working directory. Secrets in
	// Event.Title are not masked.
	spool.Event
	Prompt string
	// EditedPaths are the files that the tool call edits. Each is absolute or relative to the working directory.
	EditedPaths []string
	// IsHeadless is set for a non-interactive session, which exits after its turn.
	IsHeadless bool

	// eventName is the tool's own name for the event.
	eventName string
}

// IsSessionStart reports whether the event precedes the session's next prompt, and has none of its own.
func (c *Call) IsSessionStart() bool { return c.eventName == "SessionStart" }

// ParseCall reads one hook event. It returns nil for an event that has no session or that another program sent.
func (h Host) ParseCall(input io.Reader) (*Call, error) {
	event, err := decodePayload(input)
	if err != nil {
		return nil, err
	}
	if event.sessionID == "" || h.isForeignEvent != nil && h.isForeignEvent(event) {
		return nil, nil
	}
	call := &Call{Prompt: strings.TrimSpace(event.prompt), eventName: event.eventName}
	call.SessionContext = work.SessionContext{Tool: h.Name, Session: event.sessionID, Directory: event.directory}
	call.ToolName = event.toolName
	call.Agent = event.agentID
	call.Model = event.model
	call.Title = event.sessionTitle
	call.Transcript.Path = event.transcriptPath
	call.Kind = refineKind(h.getEventKind(event), event)
	if call.Kind == spool.Ended {
		call.Reason = describeEndReason(event)
	}
	if call.Kind == spool.Prompted || call.Kind == spool.Resumed {
		call.TmuxPane = FindTmuxPane()
	}
	h.completeCall(call, event)
	return call, nil
}

// getCommonEventKind maps the events that Claude Code and Copilot CLI share. It omits PermissionRequest, which Copilot
// CLI also sends for calls that are already allowed.
func getCommonEventKind(event *payload) spool.Kind {
	if event.notificationType == "permission_prompt" || event.notificationType == "elicitation_dialog" {
		return spool.Waiting
	}
	switch event.eventName {
	case "SessionStart":
		return spool.Resumed
	case "UserPromptSubmit":
		return spool.Prompted
	case "PostToolUse", "PostToolUseFailure":
		return spool.UsedTool
	case "Stop":
		return spool.TurnEnded
	case "SessionEnd":
		return spool.Ended
	}
	return 0
}

// refineKind applies the rules that all tools share to the kind that the name of event implies.
func refineKind(kind spool.Kind, event *payload) spool.Kind {
	switch {
	case kind == spool.Resumed && event.source != "resume":
		return 0 // A new session is recorded at its first prompt, because many never get one.
	case kind == spool.UsedTool && event.toolName == "":
		return 0
	case kind == spool.Prompted && event.agentID != "":
		return 0
	case kind == spool.Prompted && !isUserPrompt(event.prompt):
		return spool.Woken
	}
	return kind
}

func isUserPrompt(prompt string) bool {
	prompt = strings.TrimSpace(prompt)
	return prompt != "" &&
		!strings.HasPrefix(prompt, taskNotificationPrefix) &&
		!strings.HasPrefix(prompt, WakePromptPrefix)
}

func describeEndReason(event *payload) string {
	if event.reason == "clear" {
		return "the session was cleared"
	}
	return "the session ended"
}
