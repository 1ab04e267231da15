package hosts

import (
	"os/exec"
	"slices"

	"creatura/cmd/internal/hosts/jsonedit"
	"creatura/ledger/disk"
)

const (
	argsKey    = "args"
	exitSuffix = "; exit 0"
)

// hookCommand is what a handler runs. In the shell form, text is a command line and args is nil. In the exec form, text
// is the path of a program, which runs without a shell.
type hookCommand struct {
	text string
	args []string
}

func (c hookCommand) isEqual(other hookCommand) bool {
	return c.text == other.text && slices.Equal(c.args, other.args)
}

// parse returns the invocations in c.
func (c hookCommand) parse() []invocation {
	if c.args == nil {
		return parseInvocations(c.text)
	}
	words := append([]string{c.text}, c.args...)
	invocations := parseWords(words)
	for index := range invocations {
		invocations[index].isStandalone = c.text != "" && slices.Equal(invocations[index].words, words)
	}
	return invocations
}

// buildWords returns the program and the arguments of planned.
func (s hookSettings) buildWords(planned hook, plan Plan) []string {
	words := append([]string{plan.Program}, plan.buildHookArgs(planned.job, s.tool)...)
	if planned.isBackgroundRecorder() {
		words = append(words, "--"+BackgroundFlag)
	}
	return words
}

// buildCommand uses the exec form only where no command line works in all of the tool's shells, because a version that
// does not know that form runs the program without its arguments.
func (s hookSettings) buildCommand(planned hook, plan Plan) hookCommand {
	words := s.buildWords(planned, plan)
	shellWords := mapWords(words, func(word string) string { return convertSeparators(plan.getOS(), word) })
	// PowerShell replaces the exit code with which the wake hook starts a turn by 1.
	dependsOnShell := slices.ContainsFunc(shellWords, needsQuotes) || planned.isAsyncRewake
	commandLine := formatPOSIXCommand(shellWords)
	if plan.getOS() == windowsOS {
		switch {
		case s.hasExecForm == nil:
			commandLine = formatPowerShellCommand(shellWords)
		case dependsOnShell && s.hasExecForm():
			return hookCommand{text: words[0], args: words[1:]}
		}
	}
	if s.hasExitSuffix {
		commandLine += exitSuffix
	}
	return hookCommand{text: commandLine}
}

// isUpToDate reports whether a managed hook has the effect of planned. Setup does not rewrite such a hook, because
// Codex would then no longer trust it.
func (s hookSettings) isUpToDate(installed installedHook, planned hook, plan Plan) bool {
	if installed.command.isEqual(s.buildCommand(planned, plan)) {
		return true
	}
	hasSameWords := slices.Equal(installed.words, s.buildWords(planned, plan))
	if installed.command.args != nil {
		return hasSameWords && s.hasExecForm != nil && s.hasExecForm()
	}
	if plan.getOS() != windowsOS {
		return hasSameWords && installed.hasExitSuffix == s.hasExitSuffix
	}
	// On Windows, 0.1.0 names the program without its directory if the path needs quotes.
	planByName := plan
	planByName.Program = "creatura"
	if !installed.command.isEqual(s.buildCommand(planned, planByName)) {
		return false
	}
	lookupPath, err := exec.LookPath(planByName.Program)
	return err == nil && disk.IsSameFile(lookupPath, plan.Program)
}

// listProcesses implements settingsFile.listProcesses. It omits duplicates.
func (s hookSettings) listProcesses(text string, plan Plan) []hookProcess {
	document, err := jsonedit.Parse(text)
	if err != nil {
		return nil
	}
	var processes []hookProcess
	for _, installed := range listInstalledHooks(document, s.tool, plan.Program) {
		isPlanned := slices.ContainsFunc(s.listHooks(plan), func(planned hook) bool {
			return planned.isInstalledAs(installed) && installed.isManaged() && s.isUpToDate(installed, planned, plan)
		})
		if !isPlanned {
			continue
		}
		argv := append([]string{installed.command.text}, installed.command.args...)
		if installed.command.args == nil {
			argv = slices.Concat([]string(s.findShell(plan.getOS())), argv)
		}
		if !slices.ContainsFunc(processes, func(other hookProcess) bool { return slices.Equal(other.argv, argv) }) {
			processes = append(processes, hookProcess{job: installed.job, argv: argv})
		}
	}
	return processes
}
