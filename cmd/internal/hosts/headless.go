package hosts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Headless describes how a tool runs one prompt without a terminal. The prompt goes to its stdin, so that no part of it
// can become a flag.
type Headless struct {
	// BuildArgs returns the arguments. They permit edits in the working directory and formatRunTools, and
	// leave all else to the tool's own settings.
	BuildArgs func(maxCostUSD float64) []string
	// HasCostLimit is set if the arguments make the tool itself stop at maxCostUSD.
	HasCostLimit bool
	// ReadEvent applies one line of the tool's stdout.
	ReadEvent func(result *RunResult, event gjson.Result)
}

// RunResult is what the output of a headless session says. Every tool exits 0 after a refused call.
type RunResult struct {
	// Answer is the agent's last message.
	Answer string
	// Failure is the tool's own description of the error that ended the session.
	Failure string
	// IsComplete is set once the tool has reported the normal end of its turn.
	IsComplete bool
	// CostUSD is nil unless the tool reports it.
	CostUSD *float64

	// toolByCall has the tool's name for each call whose result has not arrived.
	toolByCall map[string]string
	// refusals has the tool's name for each refused call.
	refusals map[string]string
}

func (r *RunResult) startCall(callID, tool string) {
	if r.toolByCall == nil {
		r.toolByCall = map[string]string{}
	}
	r.toolByCall[callID] = tool
}

// endCall replaces the outcome of any earlier call with the same callID.
func (r *RunResult) endCall(callID string, isRefused bool) {
	tool := r.toolByCall[callID]
	delete(r.toolByCall, callID)
	delete(r.refusals, callID)
	if isRefused && !isReportingTool(tool) {
		if r.refusals == nil {
			r.refusals = map[string]string{}
		}
		r.refusals[callID] = tool
	}
}

// isReportingTool accepts any host tool's name for one of ListReportingTools. A run reports on itself without them.
func isReportingTool(tool string) bool {
	_, name, isOwn := strings.Cut(tool, serverName)
	return isOwn && slices.Contains(ListReportingTools(), strings.TrimLeft(name, "_-/"))
}

// formatRunTools returns the tools that a run may call: the reporting ones, and those with which it gives up or asks.
func formatRunTools(format string) []string {
	return append(formatReportingTools(format), fmt.Sprintf(format, "handoff"), fmt.Sprintf(format, "post"))
}

// EscapePrompt keeps a tool from executing a prompt that starts like one of its own commands, such as /clear.
func EscapePrompt(prompt string) string {
	if strings.HasPrefix(prompt, "/") || strings.HasPrefix(prompt, "!") {
		return "Task:\n" + prompt
	}
	return prompt
}

// AddRefusal records a refused call of tool that the output may omit.
func (r *RunResult) AddRefusal(tool string) {
	r.startCall(tool, tool)
	r.endCall(tool, true)
}

// ListRefusedTools returns the sorted names of the tools that had a call refused.
func (r *RunResult) ListRefusedTools() []string {
	return slices.Compact(slices.Sorted(maps.Values(r.refusals)))
}

// ListHeadlessHosts returns the tools that can serve a run.
func ListHeadlessHosts() []Host {
	return slices.DeleteFunc(ListHosts(), func(host Host) bool { return host.Headless == nil })
}

// IsSessionVariable reports whether a tool or a terminal sets the environment variable name for one session. A node
// inherits these from the hook that starts it, and a run must not.
func IsSessionVariable(name string) bool {
	for _, host := range ListHosts() {
		if name == host.SessionVariable || name == host.MarkerVariable ||
			slices.Contains(host.otherSessionVariables, name) {
			return true
		}
	}
	return name == "TMUX" || name == "TMUX_PANE"
}
