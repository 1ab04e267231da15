package client

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"

	"creatura/node/api"
	"creatura/node/process"
)

// listAncestors caches its result, because an MCP server needs it for every call.
var listAncestors = sync.OnceValue(process.ListAncestors)

// FindAncestorSession returns the most recently active session of the nearest ancestor process that a hook has
// reported as a host tool. It returns the zero Actor if there is none.
func (c *Client) FindAncestorSession(ctx context.Context) (api.Actor, error) {
	session, err := Call(ctx, c, api.FindSession, listAncestors())
	return api.Actor{Tool: session.Tool, Session: session.Session}, err
}

// FindShellSession returns the agent session in whose shell this process runs, or the zero Actor if there is none.
// candidates has one element for each host tool whose environment variables are set, with the session id if a variable
// contains it.
func (c *Client) FindShellSession(ctx context.Context, candidates []api.Actor) api.Actor {
	if len(candidates) == 0 {
		return api.Actor{}
	}
	actor := candidates[0]
	// An agent that another agent started has the variables of both, and some tools export no session id.
	if len(candidates) > 1 || actor.Session == "" {
		ancestor, _ := c.FindAncestorSession(ctx) // The caller's next call reports the same error.
		for _, candidate := range candidates {
			if candidate.Tool == ancestor.Tool {
				actor = api.Actor{Tool: candidate.Tool, Session: cmp.Or(candidate.Session, ancestor.Session)}
				break
			}
		}
	}
	// An empty session would make an agent that no hook has reported act as the cell's person.
	actor.Session = cmp.Or(actor.Session, actor.Tool)
	return actor
}

// LocateDirectory returns the repository that contains directory, and whether repo names that repository. directory
// may be relative to the working directory, and repo may be empty.
func (c *Client) LocateDirectory(ctx context.Context, directory, repo string) (api.Location, error) {
	absolutePath, _ := filepath.Abs(directory) // Without a working directory, the location is empty.
	return Call(ctx, c, api.Locate, api.LocateRequest{Directory: absolutePath, Repo: repo})
}
