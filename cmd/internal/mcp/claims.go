package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

// maxEditedFileCount bounds the files that who lists for each claim.
const maxEditedFileCount = 3

type whoArgs struct {
	All  bool `json:"all,omitempty"`
	Page int  `json:"page,omitempty"`
}

func runWho(ctx context.Context, call *toolCall, args whoArgs) error {
	request := api.WhoRequest{Reservations: true}
	if !args.All {
		session, err := call.locateSession(ctx)
		if err != nil {
			return err
		}
		request.Repo = session.Repo
	}
	board, err := call.runner.Call(ctx, api.Who, request)
	if err != nil {
		return err
	}
	call.printPage(formatBoard(board, call.actor), args.Page, call.printLines)
	call.out.PrintLine("%d of %d computers online.", board.ReachableCount, board.CellCount)
	render.PrintOverlaps(call.out, board)
	call.printLines(board.Caveats)
	return nil
}

// formatBoard returns one line for each claim, reservation and warning. It quotes and truncates text that others wrote.
func formatBoard(board api.Board, caller api.Actor) []string {
	var lines []string
	for _, claim := range board.Work {
		lines = append(lines, formatClaim(claim, caller))
	}
	for _, reservation := range board.Reservations {
		ttl := terminal.FormatDuration(time.Until(reservation.ExpiresAt))
		line := fmt.Sprintf("reserved %.200q by %s for %s", reservation.Glob, reservation.Holder.Name, ttl)
		lines = append(lines, line)
	}
	for _, warning := range board.Warnings {
		lines = append(lines, fmt.Sprintf("warning from %s: %.300q", warning.Name, warning.Text))
	}
	return lines
}

func formatClaim(claim api.Work, caller api.Actor) string {
	holder := strings.TrimPrefix(claim.Worker+"@"+claim.Name, "@")
	hostTool := cmp.Or(claim.Tool, "person")
	repoName := path.Base(cmp.Or(claim.Repo, "-"))
	line := fmt.Sprintf("%s %s (%s) %s %s %.200q", claim.State, holder, hostTool, repoName, claim.Branch, claim.Goal)
	if claim.State == api.StateHandedOff || claim.State == api.StateDead {
		line += " claim " + claim.Claim.Short()
	}
	if claim.Session == caller.Session {
		line += " [you]"
	}
	if claim.Reason != "" {
		line += fmt.Sprintf(" because %.200q", claim.Reason)
	}
	if len(claim.Files) > 0 {
		line += fmt.Sprintf(" edited %.100q", claim.Files[:min(maxEditedFileCount, len(claim.Files))])
	}
	return line
}

type textArgs struct {
	Text string `json:"text"`
}

func runGoal(ctx context.Context, call *toolCall, args textArgs) error {
	session, err := call.locateSession(ctx)
	if err != nil {
		return err
	}
	request := api.ClaimRequest{Goal: args.Text, SessionContext: session, Replace: true}
	claim, err := call.runner.Call(ctx, api.Claim, request)
	if err != nil {
		return err
	}
	call.out.PrintLine("Opened claim %s.", claim.ID.Short())
	return nil
}

type progressArgs struct {
	Text      string `json:"text"`
	IsBlocked bool   `json:"blocked,omitempty"`
}

func runProgress(ctx context.Context, call *toolCall, args progressArgs) error {
	request := api.ProgressRequest{Session: call.actor.Session, Row: args.Text, IsBlocked: args.IsBlocked}
	return call.writeEntry(ctx, api.Progress, request, "Recorded.")
}

func runRelease(ctx context.Context, call *toolCall, args textArgs) error {
	request := api.EndRequest{Session: call.actor.Session, Text: args.Text}
	return call.writeEntry(ctx, api.Release, request, "Released.")
}

func runWarn(ctx context.Context, call *toolCall, args textArgs) error {
	return call.writeEntry(ctx, api.Warn, api.WarnRequest{Text: args.Text}, "Warned.")
}

// writeEntry runs an operation that appends one entry, and prints confirmation if it succeeds.
func (c *toolCall) writeEntry[Req any](
	ctx context.Context, method api.Method[Req, api.Entry], request Req, confirmation string,
) error {
	if _, err := c.runner.Call(ctx, method, request); err != nil {
		return err
	}
	c.out.PrintLine("%s", confirmation)
	return nil
}
