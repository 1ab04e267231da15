package service

import (
	"fmt"
	"html"
	"path/filepath"
	"regexp"
	"strings"
)

// taskFileExtension marks a task definition, which schtasks requires in UTF-16.
const taskFileExtension = ".xml"

// Priority 4 is that of an interactive program. The default, 7, lowers its CPU and I/O priority.
const taskFormat = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
<Triggers><LogonTrigger>%[1]s</LogonTrigger></Triggers>
<Principals><Principal>%[1]s<LogonType>InteractiveToken</LogonType></Principal></Principals>
<Settings>
<DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
<StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
<Priority>4</Priority>
<ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
<RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
</Settings>
<Actions><Exec><Command>conhost.exe</Command>%s%s</Exec></Actions>
</Task>
`

func (s System) newTaskSchedulerPlan(service Service) Plan {
	args := []string{"--headless"} // Without it, conhost.exe shows a console window.
	for _, arg := range service.Command {
		args = append(args, quoteWindowsArgument(arg))
	}
	text := fmt.Sprintf(
		taskFormat,
		formatXMLElement("UserId", s.User),
		formatXMLElement("Arguments", strings.Join(args, " ")),
		formatXMLElement("WorkingDirectory", service.WorkingDirectory),
	)
	path := filepath.Join(s.UserHome, "AppData", "Local", "creatura", service.Name+taskFileExtension)
	buildCommand := func(operation string, options ...string) []string {
		return append([]string{"schtasks", operation, "/TN", service.Name}, options...)
	}
	return Plan{
		Path:           path,
		Text:           text,
		StartCommands:  [][]string{buildCommand("/Create", "/XML", path, "/F"), buildCommand("/Run")},
		RestartCommand: buildCommand("/Run"),
		StopCommands:   [][]string{buildCommand("/End"), buildCommand("/Delete", "/F")},
	}
}

// quoteWindowsArgument doubles trailing backslashes, which would otherwise escape the closing quote.
func quoteWindowsArgument(arg string) string {
	trailingBackslashes := arg[len(strings.TrimRight(arg, `\`)):]
	return `"` + strings.ReplaceAll(arg, `"`, `\"`) + trailingBackslashes + `"`
}

// parseTaskCommand returns the quoted arguments of a task. It supports only those without a quotation mark, which no
// Windows path has.
func parseTaskCommand(task string) []string {
	line := html.UnescapeString(cutBetween(task, "<Arguments>", "</Arguments>"))
	var command []string
	for _, match := range regexp.MustCompile(`"([^"]*)"`).FindAllStringSubmatch(line, -1) {
		command = append(command, match[1])
	}
	return command
}
