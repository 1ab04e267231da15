package hosts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"creatura/cmd/internal/hosts/jsonedit"
)

// claudeToolFormat is Claude Code's name for one of creatura's MCP tools.
const claudeToolFormat = "mcp__" + serverName + "__%s"

// ListReportingTools returns the MCP tools that only read, or report on the caller's own claim.
func ListReportingTools() []string {
	return []string{"who", "show", "read", "wait", "goal", "progress", "release"}
}

func formatReportingTools(format string) []string {
	var formatted []string
	for _, tool := range ListReportingTools() {
		formatted = append(formatted, fmt.Sprintf(format, tool))
	}
	return formatted
}

// claudeAllowRules is the section of permissions.allow that has the reporting tools.
type claudeAllowRules struct{}

func listClaudeAllowRules(document *jsonedit.Document) []string {
	return jsonedit.GetStrings(document.Find("permissions", "allow"))
}

func (rules claudeAllowRules) install(document *jsonedit.Document, plan Plan) error {
	if plan.AllowsTools == nil {
		return nil
	}
	if !*plan.AllowsTools {
		rules.removeRules(document, nil)
		return nil
	}
	for _, rule := range formatReportingTools(claudeToolFormat) {
		if slices.Contains(listClaudeAllowRules(document), rule) {
			continue
		}
		if err := document.Append(rule, "permissions", "allow"); err != nil {
			return err
		}
	}
	return nil
}

func (rules claudeAllowRules) remove(document, original *jsonedit.Document) {
	if rules.removeRules(document, listClaudeAllowRules(original)) {
		removeAddedContainer(document, original, "permissions", "allow")
		removeAddedContainer(document, original, "permissions")
	}
}

// removeRules removes the rules for the reporting tools, except keptRules.
func (claudeAllowRules) removeRules(document *jsonedit.Document, keptRules []string) (hasRemoved bool) {
	ownRules := formatReportingTools(claudeToolFormat)
	for index, rule := range slices.Backward(listClaudeAllowRules(document)) {
		if slices.Contains(ownRules, rule) && !slices.Contains(keptRules, rule) {
			document.RemoveItem(document.Find("permissions", "allow"), index)
			hasRemoved = true
		}
	}
	return hasRemoved
}

const (
	geminiPolicyHeader = "# Written by `creatura setup`, which replaces this file."
	// geminiRuleFormat has the lowest priority, so that any rule of the user's overrides it.
	geminiRuleFormat = "\n[[rule]]\nmcpName = \"" + serverName + "\"\ntoolName = %q\ndecision = \"allow\"\npriority = 0\n"
)

func newGeminiPolicyFile(path string) settingsFile {
	return settingsFile{path: path, install: installGeminiPolicy, remove: removeGeminiPolicy}
}

func installGeminiPolicy(text string, plan Plan) (string, error) {
	switch {
	case plan.AllowsTools == nil:
		return text, nil
	case !*plan.AllowsTools:
		return removeGeminiPolicy(text, "")
	case strings.TrimSpace(text) != "" && !strings.Contains(text, geminiPolicyHeader):
		return "", errors.New("the file is a policy that setup did not write (rename it)")
	}
	return geminiPolicyHeader + "\n" + strings.Join(formatReportingTools(geminiRuleFormat), ""), nil
}

func removeGeminiPolicy(text, _ string) (string, error) {
	if strings.Contains(text, geminiPolicyHeader) {
		return "", nil
	}
	return text, nil
}
