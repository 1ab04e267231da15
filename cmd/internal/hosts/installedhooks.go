package hosts

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/tailscale/hujson"

	"creatura/cmd/internal/hosts/jsonedit"
)

// ReadInstalledPlan returns the options of the installed hooks, and whether any are installed.
// It does not set Plan.Program or Plan.Home.
func (h Host) ReadInstalledPlan() (Plan, bool) {
	file := h.listFiles()[0]
	current, err := loadSnapshot(file.path)
	if err != nil {
		return Plan{}, false
	}
	var plan Plan
	isInstalled := false
	for _, call := range file.listInvocations(current.text) {
		if call.job == recordJob && call.tool != "" {
			isInstalled = true
		}
		if call.isManaged() && call.job == recordJob && call.goal != "" {
			plan.GoalSource = call.goal
		}
		if call.isManaged() && call.job == wakeJob {
			plan.IsWakeEnabled = true
		}
	}
	return plan, isInstalled
}

// hookDocument is a parsed JSON file that contains a tool's hooks.
type hookDocument struct {
	*jsonedit.Document
	path string
}

// FindHookProblem returns why the tool does not run its installed hooks in a session that starts in workingDirectory,
// and the fix. Both are empty if it does. If workingDirectory is empty, it reads no project's settings.
func (h Host) FindHookProblem(ctx context.Context, workingDirectory string) (problem, fix string) {
	path := h.listFiles()[0].path
	current, err := loadSnapshot(path)
	if err != nil {
		return err.Error(), "Make the file readable."
	}
	if problem, fix := h.findDisablingSetting(newSettingsLocation(workingDirectory)); problem != "" {
		return problem, fix
	}
	if h.diagnoseHooks == nil {
		return "", ""
	}
	document, err := jsonedit.Parse(current.text)
	if err != nil {
		return "", "" // PlanInstall reports an invalid file.
	}
	return h.diagnoseHooks(ctx, hookDocument{Document: document, path: path})
}

// installedHook is a creatura hook in a settings document.
type installedHook struct {
	invocation
	event                    string
	groupIndex, handlerIndex int
	// handler shares its members with the document.
	handler hujson.Value
	// command is the handler's command at the time of listing.
	command hookCommand
}

// setCommand replaces the handler's command in document.
func (h installedHook) setCommand(document *jsonedit.Document, command hookCommand) error {
	findCommand(&h.handler).Value = hujson.String(command.text)
	if command.args != nil {
		return document.SetMember(&h.handler, handlerDepth, argsKey, command.args)
	}
	document.RemoveMemberOf(&h.handler, argsKey)
	return nil
}

// listInstalledHooks returns the handlers that run creatura for tool, in document order.
// program is the planned executable, if any.
func listInstalledHooks(document *jsonedit.Document, tool, program string) []installedHook {
	candidates := slices.DeleteFunc(listHookCandidates(document), func(candidate installedHook) bool {
		return !candidate.isForTool(tool)
	})
	executable, _ := os.Executable() // Without it, the other rules still apply.
	knownNames := []string{getProgramName(executable), getProgramName(program)}
	var hooks []installedHook
	for _, candidate := range candidates {
		// An executable with any other name is creatura if setup installed it: for the record job and one other.
		hasOtherJob := slices.ContainsFunc(candidates, func(other installedHook) bool {
			isRecordPair := (other.job == recordJob) != (candidate.job == recordJob)
			return isRecordPair && other.isManaged() && other.program() == candidate.program()
		})
		hasKnownName := slices.Contains(knownNames, getProgramName(candidate.program()))
		if isCreaturaName(candidate.program()) || hasKnownName || candidate.isManaged() && hasOtherJob {
			hooks = append(hooks, candidate)
		}
	}
	return hooks
}

// listHookCandidates returns the invocations in all handlers, regardless of their program.
func listHookCandidates(document *jsonedit.Document) []installedHook {
	var candidates []installedHook
	for _, event := range jsonedit.ListMemberNames(document.Find(hooksKey)) {
		for groupIndex, group := range jsonedit.ListElements(document.Find(hooksKey, event)) {
			handlers := jsonedit.ListElements(jsonedit.FindMember(&group, hooksKey))
			if handlers == nil && document.Find(versionKey) != nil {
				handlers = []hujson.Value{group}
			}
			for handlerIndex, handler := range handlers {
				command := readCommand(&handler)
				for _, call := range command.parse() {
					candidates = append(candidates, installedHook{
						invocation:   call,
						event:        event,
						groupIndex:   groupIndex,
						handlerIndex: handlerIndex,
						handler:      handler,
						command:      command,
					})
				}
			}
		}
	}
	return candidates
}

func findCommand(handler *hujson.Value) *hujson.Value {
	return cmp.Or(
		jsonedit.FindMember(handler, "command"),
		jsonedit.FindMember(handler, "bash"),
		jsonedit.FindMember(handler, "powershell"),
	)
}

func readCommand(handler *hujson.Value) hookCommand {
	command := hookCommand{text: jsonedit.GetString(findCommand(handler))}
	if args := jsonedit.FindMember(handler, argsKey); args != nil {
		command.args = append([]string{}, jsonedit.GetStrings(args)...) // An empty array selects the exec form too.
	}
	return command
}

// listInstalledCommands returns the command line of each hook for tool in the JSON file at path, if that is valid.
func listInstalledCommands(path, tool string) []string {
	current, err := loadSnapshot(path)
	if err != nil {
		return nil
	}
	document, err := jsonedit.Parse(current.text)
	if err != nil {
		return nil
	}
	var commands []string
	for _, installed := range listInstalledHooks(document, tool, "") {
		commands = append(commands, installed.command.text)
	}
	return commands
}
