package service

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// KillMode lets the runs that the node has started outlive it. StartLimitIntervalSec keeps systemd from rejecting a
// restart that follows several others.
const unitFormat = `[Unit]
Description=%s
After=network.target
StartLimitIntervalSec=0

[Service]
%s
WorkingDirectory=%s
Restart=on-failure
RestartSec=5
KillMode=process

[Install]
WantedBy=%s
`

func (s System) newSystemdPlan(service Service) Plan {
	directory := filepath.Join(s.UserHome, ".config", "systemd", "user")
	systemctl := []string{"systemctl", "--user"}
	target := "default.target"
	hint := "To keep it running while you are logged out: loginctl enable-linger"
	if s.UID == 0 { // root rarely has a user instance of systemd.
		directory = "/etc/systemd/system"
		systemctl = []string{"systemctl"}
		target = "multi-user.target"
		hint = ""
	}
	unit := service.Name + ".service"
	workingDirectory := strings.ReplaceAll(service.WorkingDirectory, "%", "%%")
	buildCommand := func(args ...string) []string { return slices.Concat(systemctl, args) }
	return Plan{
		Path: filepath.Join(directory, unit),
		Text: fmt.Sprintf(unitFormat, service.Name, formatExecDirectives(service), workingDirectory, target),
		StartCommands: [][]string{
			buildCommand("daemon-reload"),
			buildCommand("enable", unit),
			buildCommand("restart", unit),
		},
		StopCommands:    [][]string{buildCommand("disable", "--now", unit)},
		RestartCommand:  buildCommand("restart", "--no-block", unit),
		PostInstallHint: hint,
	}
}

// formatExecDirectives returns the ExecStart and Environment lines of service.
func formatExecDirectives(service Service) string {
	var directives strings.Builder
	directives.WriteString("ExecStart=")
	for index, arg := range service.Command {
		if index == 0 { // systemd expands variables in the arguments, but not in the program path.
			directives.WriteString(quoteUnitValue(arg))
		} else {
			directives.WriteString(" " + strings.ReplaceAll(quoteUnitValue(arg), "$", "$$"))
		}
	}
	for _, variable := range service.Env {
		directives.WriteString("\nEnvironment=" + quoteUnitValue(variable))
	}
	return directives.String()
}

func quoteUnitValue(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(value) + `"`
}

// parseUnitCommand is the inverse of formatExecDirectives for the command.
func parseUnitCommand(unit string) []string {
	_, afterKey, _ := strings.Cut(unit, "\nExecStart=")
	line, _, _ := strings.Cut(afterKey, "\n")
	unescaper := strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%")
	var command []string
	for index, match := range regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`).FindAllStringSubmatch(line, -1) {
		arg := unescaper.Replace(match[1])
		if index > 0 {
			arg = strings.ReplaceAll(arg, "$$", "$")
		}
		command = append(command, arg)
	}
	return command
}

// addRuntimeDirectory gives env the default of XDG_RUNTIME_DIR, by which systemctl finds the user's instance of
// systemd.
// Some host tools do not pass that variable to hooks and MCP servers.
func addRuntimeDirectory(env []string) []string {
	// Of duplicate variables, the last applies.
	return slices.Insert(env, 0, fmt.Sprint("XDG_RUNTIME_DIR=/run/user/", os.Getuid()))
}
