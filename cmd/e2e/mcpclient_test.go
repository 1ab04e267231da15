package e2e

import (
	"maps"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"creatura/cmd/e2e/e2etest"
)

type arguments map[string]any

// mcpSession is a client of `creatura mcp`. meta is sent with every tool call.
type mcpSession struct {
	*sdk.ClientSession
	t    *testing.T
	meta sdk.Meta
}

func startMCP(t *testing.T, vessel *e2etest.Vessel, directory string) *mcpSession {
	cmd := vessel.NewCommand("mcp")
	cmd.Dir = directory
	transport := &sdk.CommandTransport{Command: cmd}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	requireNoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return &mcpSession{ClientSession: session, t: t}
}

// assertResult calls tool, checks that its result has isError and contains expected, and returns the result's text.
func (s *mcpSession) assertResult(isError bool, tool string, args arguments, expected string) string {
	s.t.Helper()
	params := &sdk.CallToolParams{Meta: maps.Clone(s.meta), Name: tool, Arguments: args}
	result, err := s.CallTool(s.t.Context(), params)
	requireNoError(s.t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != isError || !strings.Contains(text, expected) {
		s.t.Fatalf("%s %v returned %q (isError=%v), expected %q", tool, args, text, result.IsError, expected)
	}
	return text
}

func (s *mcpSession) assertSucceeds(tool string, args arguments, expected string) string {
	s.t.Helper()
	return s.assertResult(false, tool, args, expected)
}

func (s *mcpSession) assertFails(tool string, args arguments, expected string) {
	s.t.Helper()
	s.assertResult(true, tool, args, expected)
}
