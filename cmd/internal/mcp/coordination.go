package mcp

import (
	"context"
	"fmt"
	"time"

	"creatura/cmd/internal/render"
	"creatura/node/api"
	"creatura/node/checkout"
)

type reserveArgs struct {
	Globs   []string `json:"globs,omitempty" jsonschema:"such as src/auth/**"`
	Minutes int      `json:"minutes,omitempty"`
	Free    bool     `json:"free,omitempty" jsonschema:"unreserve these globs, or all of yours"`
}

func runReserve(ctx context.Context, call *toolCall, args reserveArgs) error {
	request := api.ReserveRequest{Actor: call.actor, TTL: convertToDuration(args.Minutes, time.Minute)}
	for _, glob := range args.Globs {
		request.Paths = append(request.Paths, checkout.NewAbsoluteGlob(call.directory, glob))
	}
	if args.Free {
		freed, err := call.runner.Call(ctx, api.Unreserve, request)
		if err != nil {
			return err
		}
		call.out.PrintLine("Freed %d.", len(freed))
		return nil
	}
	result, err := call.runner.Call(ctx, api.Reserve, request)
	if err != nil {
		return err
	}
	call.out.PrintLine("Reserved until %s.", render.FormatTime(result.Reservations[0].ExpiresAt))
	if result.IsProvisional {
		call.out.PrintLine(render.ProvisionalNotice)
	}
	render.PrintCoveredEdits(call.out, result)
	return nil
}

type tasksArgs struct {
	Action string   `json:"action,omitempty" jsonschema:"list (default), add, take, decline, withdraw, assign or unblock"`
	ID     string   `json:"id,omitempty"`
	Text   string   `json:"text,omitempty" jsonschema:"the goal, or a reason"`
	To     string   `json:"to,omitempty" jsonschema:"a computer's name"`
	After  []string `json:"after,omitempty" jsonschema:"ids of prerequisite tasks"`
	Page   int      `json:"page,omitempty"`
}

func runTasks(ctx context.Context, call *toolCall, args tasksArgs) error {
	if args.Action == "" || args.Action == "list" {
		tasks, err := call.runner.Call(ctx, api.ListTasks, api.TasksRequest{})
		if err != nil {
			return err
		}
		call.printPage(tasks, args.Page, func(page []api.Task) { render.PrintTasks(call.out, page) })
		return nil
	}
	task, err := applyTaskAction(ctx, call, args)
	if err != nil {
		return err
	}
	call.out.PrintLine("Task %s, from %s, is %s.", task.ID.Short(), task.From, task.State)
	if args.Action == "take" {
		call.out.PrintQuote(task.Goal)
		render.PrintAttempts(call.out, task)
	}
	if task.IsProvisional {
		call.out.PrintLine(render.ProvisionalNotice)
	}
	return nil
}

func applyTaskAction(ctx context.Context, call *toolCall, args tasksArgs) (api.Task, error) {
	session, err := call.locateSession(ctx)
	if err != nil {
		return api.Task{}, err
	}
	request := api.TaskRequest{ID: args.ID, Reason: args.Text, SessionContext: session}
	switch args.Action {
	case "add":
		return call.runner.Call(ctx, api.AddTask, api.AddTaskRequest{
			Actor:        call.actor,
			Goal:         args.Text,
			Assignee:     args.To,
			Dependencies: args.After,
			Repo:         session.Repo,
		})
	case "take":
		return call.runner.Call(ctx, api.TakeTask, request)
	case "decline":
		return call.runner.Call(ctx, api.DeclineTask, request)
	case "withdraw":
		return call.runner.Call(ctx, api.WithdrawTask, request)
	case "assign":
		return call.runner.Call(ctx, api.AssignTask, api.AssignTaskRequest{ID: args.ID, Assignee: args.To})
	case "unblock":
		return call.runner.Call(ctx, api.UnblockTask, api.UnblockTaskRequest{ID: args.ID, Dependencies: args.After})
	}
	const format = "there is no action %.40q; it can be list, add, take, decline, withdraw, assign or unblock"
	return api.Task{}, fmt.Errorf(format, args.Action)
}
