package service

import (
	"context"
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// exitTimeoutSeconds is the time between SIGTERM and SIGKILL, in which a node delivers its entries and closes its
// store.
const exitTimeoutSeconds = 20

// backgroundSessionSetting makes launchd load a job into the user domain, which exists without a desktop session.
const backgroundSessionSetting = "<key>LimitLoadToSessionType</key><string>Background</string>\n"

// Without ProcessType, launchd throttles a job's CPU and I/O. Without ThrottleInterval, it delays a restart until 10 s
// after the previous start.
const propertyListFormat = xml.Header +
	`<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0"><dict>
<key>Label</key>%s
<key>ProgramArguments</key><array>%s</array>
<key>WorkingDirectory</key>%s
<key>EnvironmentVariables</key><dict>%s</dict>
<key>ProcessType</key><string>Interactive</string>
<key>ThrottleInterval</key><integer>1</integer>
<key>ExitTimeOut</key><integer>%d</integer>
%s<key>RunAtLoad</key><true/>
<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
`

func (s System) newLaunchdPlan(service Service) Plan {
	// The first domain is used. An earlier installation may be in the other.
	domains := []string{fmt.Sprint("gui/", s.UID), fmt.Sprint("user/", s.UID)}
	sessionType := ""
	hint := "If macOS asks whether creatura may find devices on the local network, allow it."
	directory := filepath.Join(s.UserHome, "Library", "LaunchAgents")
	if s.UID == 0 {
		domains = []string{"system"}
		directory = "/Library/LaunchDaemons"
		hint = ""
	} else if s.IsHeadless {
		slices.Reverse(domains)
		sessionType = backgroundSessionSetting
		hint = "After a reboot it starts when you log in. `creatura doctor` shows whether macOS blocks the local network."
	}
	var stopCommands, isLoadedCommands [][]string
	for _, domain := range domains {
		stopCommands = append(stopCommands, []string{"launchctl", "bootout", domain + "/" + service.Name})
		isLoadedCommands = append(isLoadedCommands, []string{"launchctl", "print", domain + "/" + service.Name})
	}
	target := domains[0] + "/" + service.Name
	path := filepath.Join(directory, service.Name+".plist")
	return Plan{
		Path: path,
		Text: formatPropertyList(service, sessionType),
		// bootstrap rejects a label that was ever disabled, even for another file.
		StartCommands:    [][]string{{"launchctl", "enable", target}, {"launchctl", "bootstrap", domains[0], path}},
		RestartCommand:   []string{"launchctl", "kickstart", "-k", target},
		StopCommands:     stopCommands,
		PostInstallHint:  hint,
		isLoadedCommands: isLoadedCommands,
	}
}

func formatPropertyList(service Service, sessionType string) string {
	var arguments, environment strings.Builder
	for _, arg := range service.Command {
		arguments.WriteString(formatXMLElement("string", arg))
	}
	for _, variable := range service.Env {
		name, value, _ := strings.Cut(variable, "=")
		environment.WriteString(formatXMLElement("key", name) + formatXMLElement("string", value))
	}
	label := formatXMLElement("string", service.Name)
	workingDirectory := formatXMLElement("string", service.WorkingDirectory)
	return fmt.Sprintf(
		propertyListFormat, label, &arguments, workingDirectory, &environment, exitTimeoutSeconds, sessionType)
}

// parsePropertyListCommand is the inverse of formatPropertyList for the command.
func parsePropertyListCommand(propertyList string) []string {
	var command []string
	array := cutBetween(propertyList, "<key>ProgramArguments</key>", "</array>")
	for _, element := range strings.Split(array, "<string>")[1:] {
		escaped, _, _ := strings.Cut(element, "</string>")
		command = append(command, html.UnescapeString(escaped))
	}
	return command
}

// cutBetween returns the part of text after the first prefix and before the next suffix.
func cutBetween(text, prefix, suffix string) string {
	_, afterPrefix, _ := strings.Cut(text, prefix)
	between, _, _ := strings.Cut(afterPrefix, suffix)
	return between
}

func formatXMLElement(name, text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A write to a strings.Builder cannot fail.
	return "<" + name + ">" + escaped.String() + "</" + name + ">"
}

// IsHeadless reports whether this is macOS and the user has no desktop session, without which the gui domain is absent.
func IsHeadless(ctx context.Context) bool {
	return runtime.GOOS == "darwin" &&
		runCommand(ctx, []string{"launchctl", "print", fmt.Sprint("gui/", os.Getuid())}) != nil
}
