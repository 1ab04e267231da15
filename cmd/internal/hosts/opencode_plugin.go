package hosts

import (
	_ "embed"
	"errors"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	"creatura/cmd/internal/hosts/jsonedit"
)

// openCodePlugin is the template of the plugin that runs the hook commands, which OpenCode has no setting for.
//
//go:embed opencode.js
var openCodePlugin string

// pluginHeader identifies a plugin that setup wrote, in any version.
const pluginHeader = "// Written by `creatura setup`"

func installPlugin(text string, plan Plan) (string, error) {
	if strings.TrimSpace(text) != "" && !strings.Contains(text, pluginHeader) {
		return "", errors.New("the file is a plugin that setup did not write (rename it)")
	}
	formatCommand := func(job hookJob) string { return quoteJSON(buildPluginWords(job, plan)) }
	replacer := strings.NewReplacer(
		"RECORD", formatCommand(recordJob),
		"ATTENTION", formatCommand(attentionJob),
		"ASK", formatCommand(askJob),
		"GUARD", formatCommand(guardJob),
	)
	return replacer.Replace(openCodePlugin), nil
}

func buildPluginWords(job hookJob, plan Plan) []string {
	return append([]string{plan.Program}, plan.buildHookArgs(job, openCodeName)...)
}

// listPluginProcesses returns nothing unless text is the plugin of plan, which runs its hooks without a shell.
func listPluginProcesses(text string, plan Plan) []hookProcess {
	if expected, err := installPlugin(text, plan); err != nil || text != expected {
		return nil
	}
	var processes []hookProcess
	for _, job := range []hookJob{recordJob, attentionJob, guardJob, askJob} {
		processes = append(processes, hookProcess{job: job, argv: buildPluginWords(job, plan)})
	}
	return processes
}

func removePlugin(text, _ string) (string, error) {
	if !strings.Contains(text, pluginHeader) {
		return text, nil
	}
	return "", nil
}

// parsePluginInvocations returns the record hook of a plugin that setup wrote, whose command is a JSON array.
func parsePluginInvocations(text string) []invocation {
	match := regexp.MustCompile(`(?ms)^const record = (\[.*?\]);?\r?$`).FindStringSubmatch(text)
	if match == nil || !strings.Contains(text, pluginHeader) {
		return nil
	}
	command, err := hujson.Parse([]byte(match[1]))
	if err != nil {
		return nil
	}
	invocations := parseWords(jsonedit.GetStrings(&command))
	for index := range invocations {
		invocations[index].isStandalone = true
	}
	return invocations
}
