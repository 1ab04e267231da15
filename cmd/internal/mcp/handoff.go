package mcp

import (
	"context"
	"slices"

	"creatura/artifacts/outbound"
	"creatura/cmd/internal/render"
	"creatura/node/api"
	"creatura/node/client/workflow"
)

// maxStoryEntryCount prevents a long history from filling an agent's context.
const maxStoryEntryCount = 20

type handOffArgs struct {
	Text      string `json:"text" jsonschema:"what is done and what remains"`
	SkipPatch bool   `json:"no_patch,omitempty"`
}

func runHandOff(ctx context.Context, call *toolCall, args handOffArgs) error {
	session, err := call.locateSession(ctx)
	if err != nil {
		return err
	}
	result, err := call.runner.HandOff(ctx, workflow.HandOffOptions{
		Target: api.Target{Session: call.actor.Session}, Reason: args.Text,
		HasPatch: !args.SkipPatch && session.Repo != "" && !call.isReporter, ProjectDirectory: call.directory,
	})
	if err != nil {
		if !args.SkipPatch && !api.HasCode(err, api.NotFound) {
			call.out.PrintLine("With no_patch, the claim is handed off without your changes.")
		}
		return err
	}
	if result.Patch == nil {
		call.out.PrintLine("Handed off.")
		return nil
	}
	const format = "Handed off claim %s, with a patch of %d commits and %d uncommitted files."
	call.out.PrintLine(format, result.Claim.Short(), len(result.Patch.Commits), len(result.Patch.Changes))
	call.printPage(result.Omissions, 1, func(omissions []outbound.Omission) {
		for _, omission := range omissions {
			call.out.PrintLine("The patch omits %.200q, which may be private.", omission.Path)
		}
	})
	return nil
}

type resumeArgs struct {
	ID        string `json:"id" jsonschema:"a claim that who lists"`
	SkipPatch bool   `json:"no_patch,omitempty"`
}

func runResume(ctx context.Context, call *toolCall, args resumeArgs) error {
	result, err := call.runner.Resume(ctx, workflow.ResumeOptions{
		Claim: args.ID, Actor: call.actor, SkipPatch: args.SkipPatch, ProjectDirectory: call.directory,
	})
	if err != nil {
		return err
	}
	claim := result.Work
	if err := runShow(ctx, call, showArgs{ID: claim.Claim.String()}); err != nil {
		return err
	}
	if result.AppliedPatch != nil {
		call.out.PrintLine("Applied its patch in %s, on %s.", claim.Directory, claim.Branch)
	}
	call.out.PrintLine("You now hold claim %s. When the work is finished, call release.", claim.Claim.Short())
	return nil
}

type showArgs struct {
	ID string `json:"id"`
}

func runShow(ctx context.Context, call *toolCall, args showArgs) error {
	story, err := call.runner.Call(ctx, api.Show, api.ShowRequest{ID: args.ID})
	if err != nil {
		return err
	}
	story.Entries = slices.DeleteFunc(story.Entries, func(entry api.Entry) bool { return entry.Summary == "" })
	omittedCount := max(0, len(story.Entries)-maxStoryEntryCount)
	story.Entries = story.Entries[omittedCount:]
	story.OmittedCount += omittedCount
	render.PrintStory(call.out, story)
	return nil
}
