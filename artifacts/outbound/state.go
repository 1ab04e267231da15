package outbound

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// statePaths contain a tool's transcripts, caches or machine state, wherever they are.
var statePaths = []string{
	".claude/projects", ".claude/history.jsonl", ".claude/sessions", ".claude/session-env", ".claude/file-history",
	".claude/shell-snapshots", ".claude/paste-cache", ".claude/backups", ".claude/statsig",
	".codex/sessions", ".codex/archived_sessions", ".codex/history.jsonl", ".codex/shell_snapshots",
	".gemini/tmp", ".gemini/history", ".local/share/opencode", ".local/state/opencode", ".cache/opencode",
	".cursor/chats", ".cursor/projects", ".copilot/session-state", ".aider.chat.history.md", ".aider.input.history",
	".local/state/creatura",
}

// authoredNames are the entries of a host tool's user directory that the user writes, besides Markdown files and
// scripts. Every other entry there is the tool's own state.
var authoredNames = []string{
	"settings.json", "settings.local.json", "keybindings.json", "config.toml", "hooks.json", ".gitignore",
	"agents", "commands", "hooks", "output-styles", "policies", "prompts", "rules", "scripts", "skills", "themes",
}

// listToolDirectories returns the user directories of the host tools, as lower-case slash-separated absolute paths.
func listToolDirectories() []string {
	candidates := []string{os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("CODEX_HOME"), os.Getenv("COPILOT_HOME")}
	if geminiHome := os.Getenv("GEMINI_CLI_HOME"); geminiHome != "" {
		candidates = append(candidates, filepath.Join(geminiHome, ".gemini"))
	}
	if userHome, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{".claude", ".codex", ".gemini", ".copilot", ".cursor"} {
			candidates = append(candidates, filepath.Join(userHome, name))
		}
	}
	var directories []string
	for _, candidate := range candidates {
		if filepath.IsAbs(candidate) {
			directories = append(directories, foldPath(resolveLinks(candidate)))
		}
	}
	return directories
}

// isToolState reports whether foldedPath, a result of foldPath, is where a tool keeps its own state.
func (c *Checker) isToolState(foldedPath string) bool {
	if hasPathSuffix(foldedPath, statePaths) {
		return true
	}
	directory, name := path.Split(foldedPath)
	if !slices.Contains(c.toolDirectories, strings.TrimSuffix(directory, "/")) {
		return false
	}
	isAuthoredType := slices.Contains([]string{".md", ".sh", ".py", ".js", ".ts"}, path.Ext(name))
	return !isAuthoredType && !slices.Contains(authoredNames, name)
}
