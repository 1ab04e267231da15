package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"creatura/cmd/internal/hosts"
	"creatura/ledger/entry"
	"creatura/node/api"
	"creatura/node/spool"
)

// resolveActor finds the session that made a call. The result is not cached, because one process of a host tool runs
// many sessions.
func (s *Server) resolveActor(ctx context.Context, params *sdk.CallToolParamsRaw) (api.Actor, error) {
	if session, found := hosts.FindMCPCallSession(s.HostTool, params.Meta, params.Arguments); found {
		return api.Actor{Tool: session.Tool, Session: session.ID}, nil
	}
	ancestor, err := s.Client.FindAncestorSession(ctx)
	if err != nil {
		return api.Actor{}, err
	}
	// A session of another host tool belongs to the agent that started this one.
	isSameTool := s.HostTool == "" || s.HostTool == ancestor.Tool
	if ancestor.Session != "" && isSameTool {
		return ancestor, nil
	}
	// The environment is not updated when the session changes, so it has lower priority.
	if session, found := hosts.FindMCPEnvironmentSession(s.HostTool); found {
		return api.Actor{Tool: session.Tool, Session: session.ID}, nil
	}
	return api.Actor{Tool: cmp.Or(s.HostTool, "mcp"), Session: s.fallback.getOrCreateID()}, nil
}

// fallbackSession identifies a caller that no hook has reported. It lasts as long as the server.
type fallbackSession struct {
	mu sync.Mutex
	id string
}

func (f *fallbackSession) getOrCreateID() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.id == "" {
		f.id = "mcp-" + strings.ToLower(rand.Text()[:6])
	}
	return f.id
}

// getID returns an empty string if the session was never used.
func (f *fallbackSession) getID() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.id
}

// endFallbackSession spools the event that a hook would spool at the end of any other session.
func (s *Server) endFallbackSession() {
	sessionID := s.fallback.getID()
	if sessionID == "" {
		return
	}
	// The node drains the spool every few seconds and at startup, so it needs no notification.
	_ = spool.Spool(s.Home.SpoolDirectory()).Put(&spool.Event{
		Kind:    spool.Ended,
		Time:    entry.NewTime(time.Now()),
		Reason:  "the session ended",
		Session: sessionID,
	})
}
