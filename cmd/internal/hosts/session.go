package hosts

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"

	"creatura/node/spool"
)

// SessionArgumentName is the MCP argument in which a plugin passes the session ID. It is in no tool's schema.
const SessionArgumentName = "session"

// Session identifies one session of a host tool.
type Session struct {
	// Tool is a Host.Name.
	Tool string
	ID   string
}

// mcpSessionSource describes where an MCP server finds the session ID. It is zero for a tool that passes none.
type mcpSessionSource struct {
	// metadataKey is the member of each call's _meta object that has the ID.
	metadataKey string
	// isInArguments is set if creatura's plugin adds the ID to each call as the "session" argument.
	isInArguments bool
	// isInEnvironment is set if the server inherits Host.SessionVariable.
	isInEnvironment bool
}

// ListShellSessions returns a session for each tool whose variables are set in this process, in the order of
// ListHosts. There are several if one agent started another. An ID is empty if the tool does not export it.
func ListShellSessions() []Session {
	var sessions []Session
	for _, host := range ListHosts() {
		sessionID := os.Getenv(host.SessionVariable)
		if sessionID != "" || os.Getenv(host.MarkerVariable) != "" {
			sessions = append(sessions, Session{Tool: host.Name, ID: sessionID})
		}
	}
	return sessions
}

// FindMCPCallSession returns the session that an MCP call names in its _meta object or its "session" argument.
// tool is the value of the server's --tool flag, and may be empty.
func FindMCPCallSession(tool string, metadata map[string]any, arguments json.RawMessage) (Session, bool) {
	hosts := ListHosts()
	for _, host := range hosts {
		key := host.mcpSession.metadataKey
		sessionID, _ := metadata[key].(string)
		if key != "" && sessionID != "" {
			return Session{Tool: cmp.Or(tool, host.Name), ID: sessionID}, true
		}
	}
	for _, host := range hosts {
		if host.Name != tool || !host.mcpSession.isInArguments {
			continue
		}
		var members map[string]any
		_ = json.Unmarshal(arguments, &members) // The arguments may be absent.
		if sessionID, _ := members[SessionArgumentName].(string); sessionID != "" {
			return Session{Tool: tool, ID: sessionID}, true
		}
	}
	return Session{}, false
}

// FindMCPEnvironmentSession returns the session that started this MCP server. tool is the value of its --tool flag,
// and may be empty. The result is stale once the tool switches sessions, so prefer one that a hook reported.
func FindMCPEnvironmentSession(tool string) (Session, bool) {
	for _, host := range ListHosts() {
		if !host.mcpSession.isInEnvironment || tool != "" && tool != host.Name {
			continue
		}
		if sessionID := os.Getenv(host.SessionVariable); sessionID != "" {
			return Session{Tool: host.Name, ID: sessionID}, true
		}
	}
	return Session{}, false
}

// FindTmuxPane returns the pane in which this process runs, or the zero value.
func FindTmuxPane() spool.TmuxPane {
	// TMUX has the socket, the server's process ID and the session's index.
	fields := strings.Split(os.Getenv("TMUX"), ",")
	if len(fields) < 3 {
		return spool.TmuxPane{}
	}
	return spool.TmuxPane{Socket: strings.Join(fields[:len(fields)-2], ","), ID: os.Getenv("TMUX_PANE")}
}
