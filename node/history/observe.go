package history

import (
	"slices"
	"strings"
	"time"

	"creatura/ledger/entry"
	"creatura/node/process"
)

// subagentTimeout is how long a subagent may be silent before it no longer counts. A crash leaves its turn open.
const subagentTimeout = 30 * time.Minute

// questionTools are the names that the host tools have for a question to the user.
var questionTools = []string{"AskUserQuestion", "ask_user", "question", codexQuestionTool}

// Status is the state of a live session, as its host tool records it.
type Status uint8

// StatusUnknown is the status of a session whose host tool records none, or records it in an unknown format.
const (
	StatusUnknown Status = iota
	StatusWorking
	StatusWaiting
	StatusIdle
)

// LiveSession is what hooks have reported about a running session.
type LiveSession struct {
	Process process.ID
	// AskedAt is the time of the last permission prompt, and AskingAgent the subagent that caused it, if one did.
	AskedAt     entry.Time
	AskingAgent string
	// StartedAt is when the session was started or resumed.
	StartedAt entry.Time
}

// Observation is what a host tool's own state says about a live session. Each field is zero if it says nothing.
type Observation struct {
	Status Status
	// StatusChangedAt is when the session entered Status, or an earlier time.
	StatusChangedAt entry.Time
	// FailureReason is the class of the model API error that made the session idle.
	FailureReason string
	Title, Model  string
	// ToolName and Path describe the running tool call that started last.
	ToolName, Path string
	// Input is that call's shell command, if it has one, and IsQuestion is set if the call asks the user something.
	Input         string
	IsQuestion    bool
	SubagentCount int
}

// Observe describes the session as of the last Update.
func (r *Reader) Observe(live LiveSession) Observation {
	main := r.Session.getAgent("")
	observation := Observation{
		Status:          main.status,
		StatusChangedAt: main.statusChangedAt,
		FailureReason:   main.failureReason,
		Title:           r.Session.Title,
		Model:           r.Session.Model,
	}
	var latest *toolCall
	for _, running := range r.Session.listRunningAgents(live) {
		if running.isSubagent {
			observation.SubagentCount++
		}
		for _, call := range running.runningCalls {
			if call.isSubagent {
				observation.SubagentCount++
			}
			if latest == nil || call.startedAt > latest.startedAt {
				latest = call
				observation.ToolName = call.name
				observation.Input = call.command
				observation.IsQuestion = slices.Contains(questionTools, call.name)
				observation.Path = ""
				if call.path != "" {
					observation.Path = running.relativizePath(call.path)
				}
			}
		}
	}
	if observation.Status == StatusIdle {
		r.Session.addSubagentStatus(&observation)
	}
	if r.format.observe != nil {
		r.format.observe(r, live, &observation)
	}
	return observation
}

// addSubagentStatus keeps a session working while a subagent outlasts the turn that started it.
func (s *Session) addSubagentStatus(observation *Observation) {
	if observation.SubagentCount > 0 && observation.FailureReason == "" {
		observation.Status = StatusWorking
	}
	for _, subagent := range s.agents {
		observation.StatusChangedAt = max(observation.StatusChangedAt, subagent.statusChangedAt)
	}
}

func (s *Session) listRunningAgents(live LiveSession) []*agent {
	cutoff := max(live.StartedAt, entry.NewTime(time.Now().Add(-subagentTimeout)))
	var running []*agent
	for _, candidate := range s.agents {
		if candidate.isInTurn && (!candidate.isSubagent || candidate.currentTurn.EndedAt >= cutoff) {
			running = append(running, candidate)
		}
	}
	return running
}

// listAskedCalls returns the running calls that the last permission prompt can concern.
func (s *Session) listAskedCalls(live LiveSession) []*toolCall {
	var asked []*toolCall
	for _, running := range s.listRunningAgents(live) {
		for _, call := range running.runningCalls {
			if call.startedAt <= live.AskedAt {
				asked = append(asked, call)
			}
		}
	}
	return asked
}

// isAskedCommandRunning reports whether the host tool has started a shell command that it asked a permission for.
func (s *Session) isAskedCommandRunning(live LiveSession) bool {
	for _, call := range s.listAskedCalls(live) {
		command := strings.TrimSpace(call.command)
		// The child is a shell whose script contains the command, or the command's last program, which replaces that.
		runsCommand := func(arguments string) bool {
			commandLine := strings.TrimSpace(strings.ReplaceAll(arguments, "\x00", " "))
			return strings.Contains(commandLine, command) ||
				commandLine != "" && strings.HasSuffix(removeQuoting(command), removeQuoting(commandLine))
		}
		if command != "" && slices.ContainsFunc(live.Process.ListChildCommandLines(), runsCommand) {
			return true
		}
	}
	return false
}
