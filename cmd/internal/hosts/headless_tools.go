package hosts

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"creatura/cmd/internal/hosts/jsonedit"
	"creatura/ledger/codec"
)

// buildClaudeArgs adds allow rules, which keep the user's mode, and yield to the user's deny and ask rules.
func buildClaudeArgs(maxCostUSD float64) []string {
	rules := append([]string{"Edit(./**)"}, formatRunTools(claudeToolFormat)...)
	return []string{
		"--print", "--output-format=json", "--max-budget-usd=" + strconv.FormatFloat(maxCostUSD, 'f', -1, 64),
		"--allowedTools=" + strings.Join(rules, ","),
	}
}

func readClaudeEvent(result *RunResult, event gjson.Result) {
	if event.IsArray() { // With the setting "verbose", the result is the last of all messages.
		event = event.Get(`#(type=="result")`)
	}
	if event.Get("type").Str != "result" {
		return
	}
	result.CostUSD = new(event.Get("total_cost_usd").Float())
	result.IsComplete = !event.Get("is_error").Bool()
	if result.IsComplete {
		result.Answer = event.Get("result").Str
	} else {
		result.Failure = cmp.Or(event.Get("result").Str, event.Get("errors.0").Str, event.Get("subtype").Str)
	}
	for _, denial := range event.Get("permission_denials").Array() {
		result.AddRefusal(denial.Get("tool_name").Str)
	}
}

// buildCodexArgs chooses a sandbox only if the user has not, because the flag would override that choice.
func buildCodexArgs(configDirectory string) []string {
	var config struct {
		SandboxMode        string `toml:"sandbox_mode"`
		DefaultPermissions string `toml:"default_permissions"`
		Profile            string `toml:"profile"`
	}
	text, _ := codec.ReadTextFile(filepath.Join(configDirectory, codexConfigFileName)) // There may be no file.
	err := toml.Unmarshal([]byte(text), &config)
	if err != nil || cmp.Or(config.SandboxMode, config.DefaultPermissions, config.Profile) != "" {
		return []string{"exec", "--json", "-"}
	}
	return []string{"exec", "--json", "--sandbox=workspace-write", "-"}
}

func readCodexEvent(result *RunResult, event gjson.Result) {
	switch event.Get("type").Str {
	case "turn.completed":
		result.IsComplete = true
	case "turn.failed":
		result.Failure = event.Get("error.message").Str
	case "item.completed":
		readCodexItem(result, event.Get("item"))
	}
}

// readCodexItem identifies a call by its input, because the model repeats a refused call to ask for an approval.
func readCodexItem(result *RunResult, item gjson.Result) {
	status := item.Get("status").Str
	var callID, tool string
	isRefused := status == "declined"
	switch item.Get("type").Str {
	case "agent_message":
		result.Answer = item.Get("text").Str
		return
	case "command_execution":
		callID, tool = item.Get("command").Str, "Bash"
		isNotRun := item.Get("exit_code").Type == gjson.Null ||
			strings.Contains(item.Get("aggregated_output").Str, "denied by sandbox")
		isRefused = isRefused || status == "failed" && isNotRun
	case "file_change":
		callID, tool = item.Get("changes.#.path").Raw, codexEditTool
		isRefused = isRefused || status == "failed"
	case "mcp_tool_call":
		tool = item.Get("server").Str + "/" + item.Get("tool").Str
		callID = tool
		message := item.Get("error.message").Str
		isRefused = isRefused || strings.Contains(message, "approval") || strings.HasPrefix(message, "user ")
	default:
		return
	}
	result.startCall(callID, tool)
	result.endCall(callID, isRefused)
}

// buildGeminiArgs chooses an approval mode only if the user has not. The worktree is new, so it has no trust of its
// own.
func buildGeminiArgs(configDirectory string) []string {
	args := []string{"--skip-trust", "--output-format=stream-json"}
	text, _ := codec.ReadTextFile(filepath.Join(configDirectory, "settings.json")) // There may be no file.
	settings, err := jsonedit.Parse(text)
	if err != nil || jsonedit.GetString(settings.Find("general", "defaultApprovalMode")) == "plan" {
		return args
	}
	return append(args, "--approval-mode=auto_edit")
}

func readGeminiEvent(result *RunResult, event gjson.Result) {
	switch event.Get("type").Str {
	case "message":
		if event.Get("role").Str == "assistant" {
			result.Answer += event.Get("content").Str
		}
	case "tool_use":
		result.Answer = ""
		result.startCall(event.Get("tool_id").Str, event.Get("tool_name").Str)
	case "tool_result":
		// A tool that needs an approval is not registered in a headless session.
		errorType := event.Get("error.type").Str
		result.endCall(event.Get("tool_id").Str, errorType == "tool_not_registered" || errorType == "policy_violation")
	case "result":
		result.IsComplete = event.Get("status").Str == "success"
		result.Failure = event.Get("error.message").Str
	}
}

func buildOpenCodeArgs(float64) []string { return []string{"run", "--format=json"} }

func readOpenCodeEvent(result *RunResult, event gjson.Result) {
	part := event.Get("part")
	switch event.Get("type").Str {
	case "text":
		result.Answer = part.Get("text").Str
	case "step_finish":
		result.IsComplete = part.Get("reason").Str != "tool-calls"
	case "tool_use":
		message := part.Get("state.error").Str
		result.startCall(part.Get("callID").Str, cmp.Or(part.Get("state.input.tool").Str, part.Get("tool").Str))
		// A tool that the settings deny altogether is not offered, and a call of it becomes one of "invalid".
		isUnavailable := part.Get("tool").Str == "invalid" &&
			strings.Contains(part.Get("state.input.error").Str, "unavailable tool")
		result.endCall(part.Get("callID").Str, isUnavailable || strings.Contains(message, "this specific tool call"))
	case "error":
		result.Failure = cmp.Or(event.Get("error.data.message").Str, event.Get("error.name").Str)
	}
}

// buildCopilotArgs limits the credits too, because a subscription's models may have no price in creatura.
func buildCopilotArgs(maxCostUSD float64) []string {
	const creditsPerUSD, minCreditCount = 100, 30
	args := []string{
		"--output-format=json", "--no-ask-user", "--allow-tool=write",
		"--max-ai-credits=" + strconv.Itoa(max(int(maxCostUSD*creditsPerUSD), minCreditCount)),
	}
	return append(args, formatRunTools("--allow-tool="+serverName+"(%s)")...)
}

func readCopilotEvent(result *RunResult, event gjson.Result) {
	data := event.Get("data")
	switch event.Get("type").Str {
	case "assistant.message":
		result.Answer = cmp.Or(data.Get("content").Str, result.Answer)
	case "tool.execution_start":
		result.startCall(data.Get("toolCallId").Str, data.Get("toolName").Str)
	case "tool.execution_complete":
		result.endCall(data.Get("toolCallId").Str, data.Get("error.code").Str == "denied")
	case "session.error":
		result.Failure = data.Get("message").Str
	case "result":
		result.IsComplete = event.Get("exitCode").Int() == 0
	}
}
