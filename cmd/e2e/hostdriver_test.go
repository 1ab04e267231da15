//go:build hosts

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

// hostTool is a real host tool on one vessel, connected to a mock model. `make test-hosts` installs the tools and
// runs the tests in a network namespace that has only loopback.
type hostTool struct {
	mockModel
	vessel          *e2etest.Vessel
	name, directory string
	env             []string
	// headlessArgs precede the prompt of a non-interactive session.
	headlessArgs []string
	// interactiveArgs precede the first prompt of an interactive session, which asks before each shell command.
	interactiveArgs []string
	// interruptKeys are pressed one after another to interrupt a tool call.
	interruptKeys []string
	exitCommand   string
	// newWriteCall and newShellCall build calls of the tool's own file and shell tools.
	newWriteCall func(file string) toolCall
	newShellCall func(command string) toolCall
	// subagentCall starts a subagent.
	subagentCall toolCall
	// mcpPrefix is the prefix that the tool adds to the names of creatura's MCP tools.
	mcpPrefix string
}

// newHostTool configures the tool name to use a mock model and to work in directory. It does not run `setup`.
func newHostTool(t testing.TB, vessel *e2etest.Vessel, name, directory string) *hostTool {
	toolsDirectory := os.Getenv("CREATURA_TEST_HOSTS")
	if toolsDirectory == "" || os.Getenv("CREATURA_TEST_ISOLATED") == "" {
		t.Fatal("run these tests with `make test-hosts`")
	}
	host := &hostTool{
		vessel:        vessel,
		name:          name,
		directory:     directory,
		interruptKeys: []string{escapeKey},
		exitCommand:   "/exit",
	}
	server := httptest.NewServer(host)
	t.Cleanup(server.Close)
	nodeJSPath, err := exec.LookPath("node")
	requireNoError(t, err)
	host.env = []string{
		"TMPDIR=" + t.TempDir(),
		"SHELL=/bin/bash",
		"PWD=" + directory,
		"PATH=" + toolsDirectory + ":" + filepath.Dir(nodeJSPath) + ":/usr/bin:/bin",
	}
	switch name {
	case "claude":
		host.configureClaude(server.URL)
	case "codex":
		host.configureCodex(server.URL)
	case "gemini":
		host.configureGemini(server.URL)
	case "opencode":
		host.configureOpenCode(server.URL)
	case "copilot":
		host.configureCopilot(server.URL)
	}
	return host
}

// setToolNames sets newWriteCall and newShellCall for a tool whose calls differ from the others' only in names.
func (h *hostTool) setToolNames(writeTool, pathKey, shellTool string) {
	h.newWriteCall = func(file string) toolCall {
		return toolCall{writeTool, arguments{pathKey: filepath.Join(h.directory, file), "content": "hello\n"}}
	}
	h.newShellCall = func(command string) toolCall {
		return toolCall{shellTool, arguments{"command": command, "description": "Run it"}}
	}
}

func (h *hostTool) configureClaude(modelURL string) {
	writeFile(h.vessel, claudeSettingsPath,
		`{"permissions": {"defaultMode": "default", "allow": ["Write", "Edit", "Bash", "mcp__creatura"]}}`)
	const stateFormat = `{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["not-a-key"]}, ` +
		`"projects": {%q: {"hasTrustDialogAccepted": true}}}`
	writeFile(h.vessel, claudeStatePath, fmt.Sprintf(stateFormat, h.directory))
	h.env = append(h.env, "ANTHROPIC_BASE_URL="+modelURL, "ANTHROPIC_API_KEY=not-a-key",
		"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	h.headlessArgs = []string{"-p"}
	h.mcpPrefix = "mcp__creatura__"
	h.setToolNames("Write", "file_path", "Bash")
	h.subagentCall = toolCall{"Agent", arguments{
		"description": "Help", "prompt": subagentPrompt, "subagent_type": "general-purpose", "run_in_background": false,
	}}
}

func (h *hostTool) configureCodex(modelURL string) {
	writeFile(h.vessel, codexConfigPath, fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
notice.model_migrations = { "gpt-5.5" = "gpt-6-sol" }
features = { plugins = false, daemon_updates = false }
model_providers.mock = { name = "mock", base_url = "%s/v1", env_key = "MOCK_API_KEY", wire_api = "responses" }
[projects.%q]
trust_level = "trusted"
`, modelURL, h.directory))
	h.env = append(h.env, "MOCK_API_KEY=not-a-key")
	// The flag replaces the user's approval of the hooks, which `setup` must never grant.
	h.headlessArgs = []string{"exec", "--dangerously-bypass-hook-trust"}
	h.interactiveArgs = []string{"-s", "read-only"}
	h.mcpPrefix = "mcp__creatura/"
	h.subagentCall = toolCall{"multi_agent_v1/spawn_agent", arguments{"message": subagentPrompt}}
	h.newShellCall = func(command string) toolCall { return toolCall{"exec_command", arguments{"cmd": command}} }
	h.newWriteCall = func(file string) toolCall {
		return toolCall{"apply_patch", "*** Begin Patch\n*** Add File: " + file + "\n+hello\n*** End Patch\n"}
	}
}

func (h *hostTool) configureGemini(modelURL string) {
	writeFile(h.vessel, ".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, h.directory))
	writeFile(h.vessel, geminiSettingsPath, `{"security": {"auth": {"selectedType": "gemini-api-key"}}, // a comment
  "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false}}`)
	h.env = append(h.env, "GEMINI_API_KEY=not-a-key", "GOOGLE_GEMINI_BASE_URL="+modelURL)
	h.headlessArgs = []string{"-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p"}
	h.mcpPrefix = "mcp_creatura_"
	h.setToolNames("write_file", "file_path", "run_shell_command")
	h.subagentCall = toolCall{"invoke_agent", arguments{"agent_name": "generalist", "prompt": subagentPrompt}}
	h.interactiveArgs = []string{"-m", "gemini-2.5-flash", "--allowed-tools", "mcp_creatura_release", "-i"}
	h.exitCommand = "/quit"
}

func (h *hostTool) configureOpenCode(modelURL string) {
	const configFormat = `{"$schema": "https://opencode.ai/config.json", "model": "anthropic/claude-sonnet-4-6",
  "enabled_providers": ["anthropic"], "share": "disabled",
  "provider": {"anthropic": {"options": {"baseURL": "%s/v1", "apiKey": "not-a-key"}}}}`
	writeFile(h.vessel, ".config/opencode/opencode.json", fmt.Sprintf(configFormat, modelURL))
	h.env = append(h.env, "npm_config_offline=true")
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		h.env = append(h.env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	h.headlessArgs = []string{"run"}
	h.interactiveArgs = []string{"--prompt"}
	h.interruptKeys = []string{escapeKey, escapeKey}
	h.mcpPrefix = "creatura_"
	h.setToolNames("write", "filePath", "bash")
	h.subagentCall = toolCall{"task", arguments{
		"description": "Help", "prompt": subagentPrompt, "subagent_type": "general",
	}}
}

func (h *hostTool) configureCopilot(modelURL string) {
	writeFile(h.vessel, ".copilot/config.json", fmt.Sprintf(`{"trustedFolders": [%q]}`, h.directory))
	writeFile(h.vessel, ".copilot/mcp-config.json", `{"mcpServers": {}}`)
	h.env = append(h.env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_PROVIDER_TYPE=anthropic",
		"COPILOT_PROVIDER_BASE_URL="+modelURL, "COPILOT_PROVIDER_API_KEY=not-a-key", "COPILOT_MODEL=claude-sonnet-4.5")
	h.headlessArgs = []string{"--allow-all-tools", "--allow-all-paths", "-p"}
	h.interactiveArgs = []string{"--allow-tool", "creatura", "-i"}
	h.interruptKeys = []string{escapeKey, escapeKey}
	h.mcpPrefix = "creatura-"
	h.setToolNames("create", "path", "bash")
	h.newWriteCall = func(file string) toolCall {
		return toolCall{"create", arguments{"path": filepath.Join(h.directory, file), "file_text": "hello\n"}}
	}
	h.subagentCall = toolCall{"task", arguments{
		"name": "helper", "description": "Help", "prompt": subagentPrompt, "agent_type": "general-purpose",
	}}
}

func (h *hostTool) newCommand(args ...string) *exec.Cmd {
	cmd := h.vessel.NewProgramCommand(filepath.Join(os.Getenv("CREATURA_TEST_HOSTS"), h.name), args...)
	cmd.Dir = h.directory
	cmd.Env = append(cmd.Env, h.env...)
	return cmd
}

// newTurnCommand returns the command for a headless session in which the model makes the calls of script.
func (h *hostTool) newTurnCommand(script ...toolCall) *exec.Cmd {
	h.setScript(script...)
	return h.newCommand(append(h.headlessArgs, "Add a private greeting")...)
}

func (h *hostTool) runTurn(script ...toolCall) {
	h.vessel.T.Helper()
	h.vessel.RequireSuccess(h.vessel.RunCommand(h.newTurnCommand(script...)))
}

// startBlockedTurn starts a session that runs script and then blocks in a tool call.
func (h *hostTool) startBlockedTurn(t *testing.T, script ...toolCall) *exec.Cmd {
	blockingCall := h.newShellCall("touch started; timeout 60 tail -f /dev/null")
	if h.name == "codex" {
		blockingCall.input.(arguments)["yield_time_ms"] = 30000
	}
	cmd := h.newTurnCommand(append(script, blockingCall)...)
	requireNoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	waitUntil(t, "the blocking tool call is running", func() bool { return h.hasFile("started") })
	return cmd
}

func (h *hostTool) hasFile(file string) bool {
	_, err := os.Stat(filepath.Join(h.directory, file))
	return err == nil
}

func (h *hostTool) newMCPCall(name string, args arguments) toolCall {
	return toolCall{h.mcpPrefix + name, args}
}
