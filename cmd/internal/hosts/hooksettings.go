package hosts

import (
	"cmp"
	"slices"

	"creatura/cmd/internal/hosts/jsonedit"
)

const (
	hooksKey = "hooks"
	// versionKey is present only in the format without groups.
	versionKey = "version"
	// handlerDepth is the number of containers around a handler in a group.
	handlerDepth = 5
	// hookTimeoutSeconds exceeds the deadline that a hook process enforces on itself.
	hookTimeoutSeconds = 10
	// wakeTimeoutSeconds is how long after its last turn a session can still be woken.
	wakeTimeoutSeconds = 24 * 60 * 60
)

// hook binds one job to one event of a tool.
type hook struct {
	job   hookJob
	event string
	// matcher selects the tool calls that trigger the hook. If it is empty, all do.
	matcher string
	// timeout overrides hookSettings.defaultTimeout.
	timeout int
	// isAsync and isAsyncRewake both run the hook in the background. With the latter, its exit code can start a turn.
	isAsync, isAsyncRewake bool
}

func newHooks(job hookJob, events ...string) []hook {
	hooks := make([]hook, len(events))
	for index, event := range events {
		hooks[index] = hook{job: job, event: event}
	}
	return hooks
}

// newToolCallHooks returns the hooks that record tool calls in a tool with Host.HasBackgroundHooks.
func newToolCallHooks(events ...string) []hook {
	hooks := newHooks(recordJob, events...)
	for index := range hooks {
		hooks[index].isAsync = true
	}
	return hooks
}

// listHooks returns the hooks that plan installs. Those that record tool calls are synchronous on Windows, where a
// later hook could not find their processes to wait for them.
func (s hookSettings) listHooks(plan Plan) []hook {
	var hooks []hook
	for _, planned := range s.hooks {
		if planned.job == recordJob && plan.getOS() == windowsOS {
			planned.isAsync = false
		}
		if planned.job != wakeJob || plan.IsWakeEnabled {
			hooks = append(hooks, planned)
		}
	}
	return hooks
}

// isInstalledAs reports whether installed has the event and the job of h.
func (h hook) isInstalledAs(installed installedHook) bool {
	return installed.event == h.event && installed.job == h.job
}

// isBackgroundRecorder reports whether the hook's command has BackgroundFlag.
func (h hook) isBackgroundRecorder() bool { return h.isAsync && h.job == recordJob }

// hookSettings is creatura's section of {"hooks": {EVENT: [{"matcher": …, "hooks": [HANDLER]}]}}.
type hookSettings struct {
	tool  string
	hooks []hook
	// defaultTimeout is in the tool's own unit.
	defaultTimeout int
	// hasExitSuffix appends "; exit 0" to each command.
	hasExitSuffix bool
	// findShell returns the shell in which the tool runs a command line on goos.
	findShell func(goos string) shell
	// hasExecForm is set for a tool whose shell on Windows is either Git Bash or PowerShell. It reports whether the
	// installed version can run a handler's "command" with its "args", without a shell.
	hasExecForm func() bool
	// newFlatHandler is set for the format {"version": 1, "hooks": {EVENT: [HANDLER]}}, which has no groups.
	newFlatHandler func(goos, commandLine string) flatHandler
}

// flatHandler has the members of every tool with that format. Each uses some.
type flatHandler struct {
	Type           string `json:"type,omitempty"`
	Matcher        string `json:"matcher,omitempty"`
	Command        string `json:"command,omitempty"`
	Bash           string `json:"bash,omitempty"`
	PowerShell     string `json:"powershell,omitempty"`
	Timeout        int    `json:"timeout,omitempty"`
	TimeoutSeconds int    `json:"timeoutSec,omitempty"`
}

type matcherGroup struct {
	Matcher  string        `json:"matcher,omitempty"`
	Handlers []hookHandler `json:"hooks"`
}

type hookHandler struct {
	Type          string   `json:"type"`
	Command       string   `json:"command"`
	Args          []string `json:"args,omitempty"`
	Timeout       int      `json:"timeout"`
	IsAsync       bool     `json:"async,omitempty"`
	IsAsyncRewake bool     `json:"asyncRewake,omitempty"`
}

func (s hookSettings) install(document *jsonedit.Document, plan Plan) error {
	if s.newFlatHandler != nil && document.Find(versionKey) == nil {
		if err := document.Set(1, versionKey); err != nil {
			return err
		}
	}
	if !plan.IsWakeEnabled {
		isWakeHook := func(installed installedHook) bool { return installed.job == wakeJob }
		s.removeHooks(document, isWakeHook, plan.Program)
	}
	// The list is taken first, because rewriting a command changes how its program is recognized.
	installedHooks := listInstalledHooks(document, s.tool, plan.Program)
	for _, planned := range s.listHooks(plan) {
		command := s.buildCommand(planned, plan)
		isPresent := false
		for _, installed := range installedHooks {
			if !planned.isInstalledAs(installed) {
				continue
			}
			// A user-written hook counts too, because a second hook would record every event twice.
			isPresent = true
			if !installed.isManaged() {
				continue
			}
			if !s.isUpToDate(installed, planned, plan) {
				if err := installed.setCommand(document, command); err != nil {
					return err
				}
			}
			if planned.isBackgroundRecorder() {
				document.EnableOption(&installed.handler, handlerDepth, "async")
			}
		}
		if isPresent {
			continue
		}
		group := s.buildGroup(planned, command, plan.getOS())
		// Codex trusts a hook by its index, so a new group must not move the existing ones.
		if err := document.Append(group, hooksKey, planned.event); err != nil {
			return err
		}
	}
	return nil
}

func (s hookSettings) buildGroup(planned hook, command hookCommand, goos string) any {
	if s.newFlatHandler != nil {
		handler := s.newFlatHandler(goos, command.text)
		handler.Matcher = planned.matcher
		return handler
	}
	handler := hookHandler{
		Type:          "command",
		Command:       command.text,
		Args:          command.args,
		Timeout:       cmp.Or(planned.timeout, s.defaultTimeout),
		IsAsync:       planned.isAsync,
		IsAsyncRewake: planned.isAsyncRewake,
	}
	return matcherGroup{Matcher: planned.matcher, Handlers: []hookHandler{handler}}
}

// removeHooks removes the managed handlers that isSelected accepts, and each group that has no other handler.
// It returns the events that lost a handler.
func (s hookSettings) removeHooks(
	document *jsonedit.Document, isSelected func(installedHook) bool, program string,
) []string {
	var events []string
	for _, installed := range slices.Backward(listInstalledHooks(document, s.tool, program)) {
		if !installed.isManaged() || !isSelected(installed) {
			continue
		}
		groups := document.Find(hooksKey, installed.event)
		handlers := jsonedit.FindMember(&jsonedit.ListElements(groups)[installed.groupIndex], hooksKey)
		if len(jsonedit.ListElements(handlers)) > 1 {
			document.RemoveItem(handlers, installed.handlerIndex)
		} else {
			document.RemoveItem(groups, installed.groupIndex)
		}
		events = append(events, installed.event)
	}
	return events
}

func (s hookSettings) remove(document, original *jsonedit.Document) {
	for _, event := range s.removeHooks(document, func(installedHook) bool { return true }, "") {
		removeAddedContainer(document, original, hooksKey, event)
		removeAddedContainer(document, original, hooksKey)
	}
	isVersionAdded := s.newFlatHandler != nil && original.Find(versionKey) == nil && document.Find(versionKey) != nil
	if isVersionAdded && len(jsonedit.ListMemberNames(document.Find(hooksKey))) == 0 {
		document.RemoveMember(versionKey)
	}
}
