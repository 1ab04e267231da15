package hook

import (
	"context"
	"encoding/json"
	"time"

	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/render"
	"creatura/gossip/syncutil"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/work"
	"creatura/node/api"
	"creatura/node/checkout"
	"creatura/node/client"
	"creatura/node/process"
	"creatura/node/spool"
	"creatura/node/workers"
)

const (
	// callTimeout is long enough for a node to start.
	callTimeout    = 2 * time.Second
	wakeRetryDelay = 2 * time.Second
	maxPathCount   = 2000
)

// recordEvent writes the event to the spool, and notifies the node without waiting for it.
func recordEvent(ctx context.Context, inv *invocation) int {
	if inv.call.Kind == 0 || inv.call.Kind == spool.Titled && inv.options.goal != GoalFromTitle {
		return exitOK
	}
	inv.waitForBackgroundHooks()
	event := inv.buildEvent()
	if err := spool.Spool(inv.home.SpoolDirectory()).Put(&event); err != nil {
		return exitOK
	}
	if program := client.FindCurrentProgram(inv.version); program != nil {
		client.New(inv.home, program).NotifySpool(ctx)
	}
	return exitOK
}

// buildEvent includes the location and the transcript's path only at turn boundaries, which keeps tool events cheap.
func (inv *invocation) buildEvent() spool.Event {
	event := inv.call.Event
	event.Time = entry.NewTime(inv.startedAt)
	event.Directory = ""
	event.Transcript = spool.Transcript{}
	switch event.Kind {
	case spool.UsedTool:
		event.EditedPaths = inv.listEditedPaths()
	case spool.Prompted, spool.Woken, spool.Resumed, spool.TurnEnded:
		event.Directory = inv.call.Directory
		event.Transcript = inv.call.Transcript
		if worktree, found := checkout.FindWorktree(inv.call.Directory); found {
			event.Directory = worktree.Directory
			event.Branch = worktree.ReadBranch()
		}
	}
	if event.Kind == spool.Prompted && inv.options.goal == GoalFromPrompt {
		event.Goal = workers.ExtractGoal(inv.call.Prompt)
	}
	event.HasTitleGoal = inv.options.goal == GoalFromTitle
	event.Title = ""
	events := spool.Spool(inv.home.SpoolDirectory())
	if event.HasTitleGoal && inv.call.Title != "" && !events.AreTitlesBlocked(event.Tool) {
		event.Title = workers.ExtractGoal(inv.call.Title)
	}
	return event
}

// reportAttention adds the session's unread channels, notifications and briefing to the agent's context.
func reportAttention(ctx context.Context, inv *invocation) int {
	if inv.call.Agent != "" {
		return exitOK // A subagent would consume the notifications of its parent session.
	}
	request := api.AttentionRequest{
		Actor:          inv.actor(),
		Directory:      inv.call.Directory,
		IsSessionStart: inv.call.IsSessionStart(),
	}
	summary := inv.tryCall(ctx, api.GetAttention, request)
	if text := render.FormatAttention(summary, inv.call.Session); text != "" {
		if err := inv.writeResponse(inv.host.FormatContext(inv.call, text)); err != nil {
			return exitOK
		}
	}
	if len(summary.Notifications) > 0 || summary.Receipt != nil {
		request := api.AckNotificationsRequest{
			Actor:         inv.actor(),
			Notifications: summary.Notifications,
			Receipt:       summary.Receipt,
		}
		inv.tryCall(ctx, api.AckNotifications, request)
	}
	return exitOK
}

// guardEdit denies an edit that conflicts with another worker's reservation or recent edit.
func guardEdit(ctx context.Context, inv *invocation) int {
	if len(inv.call.EditedPaths) == 0 {
		return exitOK
	}
	conflicts := inv.tryCall(ctx, api.CheckEdit, api.GuardRequest{Actor: inv.actor(), Paths: inv.listEditedPaths()})
	if len(conflicts) > 0 {
		_ = inv.writeResponse(inv.host.FormatDenial(render.FormatEditConflicts(conflicts)))
	}
	return exitOK
}

// waitForWake blocks while the session is idle, and starts a turn if the session is mentioned or assigned a task.
func waitForWake(ctx context.Context, inv *invocation) int {
	if inv.host.WakeSession == nil || inv.call.IsHeadless || inv.isInRun() {
		return exitOK
	}
	inv.runTimer.Stop()
	nodeClient := client.New(inv.home, nil) // Without a program, it does not undo `node stop`.
	request := api.WakeRequest{Session: inv.call.Session, Timeout: api.MaxWait}
	for inv.call.Process.CheckLiveness(time.Now()) != process.Exited {
		wake, err := client.Call(ctx, nodeClient, api.AwaitWake, request)
		switch {
		case err != nil:
			syncutil.Sleep(ctx, wakeRetryDelay)
		case wake.IsOver:
			return exitOK
		case wake.Channel != "" || wake.Task != id.Hash{}:
			return inv.host.WakeSession(ctx, inv.call, hosts.WakePromptPrefix+render.FormatWakePrompt(wake), inv.stderr)
		default:
			request.PromptedAt = wake.PromptedAt
		}
	}
	return exitOK
}

// tryCall runs an operation, and returns the zero response if it fails or exceeds callTimeout.
func (inv *invocation) tryCall[Req, Res any](ctx context.Context, method api.Method[Req, Res], request Req) Res {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	nodeClient := client.New(inv.home, client.FindCurrentProgram(inv.version))
	response, _ := client.Call(ctx, nodeClient, method, request)
	return response
}

func (inv *invocation) actor() api.Actor {
	return api.Actor{Tool: inv.call.Tool, Session: inv.call.Session}
}

func (inv *invocation) listEditedPaths() []work.Path {
	var paths []work.Path
	for _, path := range inv.call.EditedPaths[:min(len(inv.call.EditedPaths), maxPathCount)] {
		paths = append(paths, checkout.NewAbsolutePath(inv.call.Directory, path))
	}
	return paths
}

func (inv *invocation) writeResponse(response any) error {
	encoder := json.NewEncoder(inv.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(response)
}
