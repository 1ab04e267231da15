package hook

import (
	"slices"
	"strings"
	"time"

	"creatura/cmd/internal/hosts"
	"creatura/node/spool"
)

const (
	// backgroundTimeout is within the 1.5 s that Claude Code allows for the hooks at the end of a session.
	backgroundTimeout      = time.Second
	backgroundPollInterval = time.Millisecond
)

// waitForBackgroundHooks blocks while the host tool has a background hook running, and then renews startedAt. An event
// that is recorded afterwards therefore follows those of all earlier tool calls. Tool calls need no order among
// themselves.
func (inv *invocation) waitForBackgroundHooks() {
	if !inv.host.HasBackgroundHooks || inv.options.isBackground || inv.call.Kind == spool.UsedTool {
		return
	}
	deadline := time.Now().Add(backgroundTimeout)
	for slices.ContainsFunc(inv.call.Process.ListChildCommandLines(), isBackgroundHook) && time.Now().Before(deadline) {
		time.Sleep(backgroundPollInterval)
	}
	inv.startedAt = time.Now()
}

// isBackgroundHook reports whether commandLine is that of a background hook, or of the shell that runs one.
func isBackgroundHook(commandLine string) bool {
	text := strings.ReplaceAll(commandLine, "\x00", " ")
	return strings.Contains(text, " cell hook ") && strings.Contains(text, " --"+hosts.BackgroundFlag)
}
