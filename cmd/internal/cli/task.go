package cli

import (
	"context"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

func newTaskCommand(env *environment) *cobra.Command {
	return newParentCommand(
		"task",
		"Add tasks to a shared queue, and take them",
		newTaskAddCommand(env),
		newTaskListCommand(env),
		newTaskTakeCommand(env),
		newTaskRejectCommand(env, api.DeclineTask, "decline ID", "Decline a task, and free it if this cell holds it"),
		newTaskRejectCommand(env, api.WithdrawTask, "withdraw ID", "Withdraw a task, and notify its holder"),
		newTaskAssignCommand(env),
		newTaskUnblockCommand(env),
		newTaskWaitCommand(env),
		newTaskApplyCommand(env),
		newTaskRejectCommand(
			env,
			api.WithdrawTask,
			"cancel ID",
			"Stop a run and all its processes, and keep its patch",
		),
	)
}

type taskAddOptions struct {
	actor   actorFlag
	request api.AddTaskRequest
}

func newTaskAddCommand(env *environment) *cobra.Command {
	opts := new(taskAddOptions)
	cmd := &cobra.Command{
		Use:     "add",
		Short:   "Add a task for any cell, or for one",
		Example: formatExamples(`creatura task add --goal "Run the benchmarks" --to desk --after 3f2a9c1d07`),
		RunE:    env.bindOptions(runTaskAdd, opts),
	}
	opts.actor.addTo(cmd)
	addRequiredFlag(cmd, &opts.request.Goal, "goal", "the goal, as `text`")
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Assignee, "to", "", "the only `cell` that can take the task")
	flags.StringSliceVar(
		&opts.request.Dependencies,
		"after",
		nil,
		"the comma-separated `ids` of tasks to complete first",
	)
	flags.StringVar(&opts.request.Repo, "repo", "", "the task's `repository` (default: the current one)")
	return cmd
}

func runTaskAdd(ctx context.Context, env *environment, opts *taskAddOptions) error {
	repo, err := resolveRepo(ctx, env, opts.request.Repo)
	if err != nil {
		return err
	}
	opts.request.Repo = repo
	opts.request.Actor = opts.actor.resolve(ctx, env)
	return env.callAndPrint(ctx, api.AddTask, opts.request, func(task api.Task) {
		env.out.PrintLine("Added task %s, which is %s.", task.ID.Short(), task.State)
	})
}

type taskListOptions struct{ request api.TasksRequest }

func newTaskListCommand(env *environment) *cobra.Command {
	opts := new(taskListOptions)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the open tasks, and the runs that ended in the last day",
		RunE:  env.bindOptions(runTaskList, opts),
	}
	cmd.Flags().BoolVar(&opts.request.Ready, "ready", false, "list only the tasks that this cell can take now")
	cmd.Flags().BoolVarP(&opts.request.All, "all", "a", false, "include every task that has ended")
	cmd.MarkFlagsMutuallyExclusive("ready", "all")
	return cmd
}

func runTaskList(ctx context.Context, env *environment, opts *taskListOptions) error {
	return env.callAndPrint(ctx, api.ListTasks, opts.request, func(tasks []api.Task) {
		render.PrintTasks(env.out, tasks)
	})
}

type taskTakeOptions struct {
	actor  actorFlag
	taskID string
}

func newTaskTakeCommand(env *environment) *cobra.Command {
	opts := new(taskTakeOptions)
	cmd := &cobra.Command{
		Use:   "take [ID]",
		Short: "Take a task, and open a claim for it",
		Long: "Without an ID, it takes the oldest ready task of the current repository. If another worker took the\n" +
			"task first, it exits 3. `creatura release` completes the task. After a hand-off, or if the worker's\n" +
			"process exits, the task is ready again, but is then taken only by its ID.",
		Args: bindOptionalArg(&opts.taskID),
		RunE: env.bindOptions(runTaskTake, opts),
	}
	opts.actor.addTo(cmd)
	return cmd
}

func runTaskTake(ctx context.Context, env *environment, opts *taskTakeOptions) error {
	location, err := env.client.LocateDirectory(ctx, ".", "")
	if err != nil {
		return err
	}
	actor := opts.actor.resolve(ctx, env)
	request := api.TaskRequest{ID: opts.taskID, SessionContext: location.SessionContext}
	request.Tool = actor.Tool
	request.Session = actor.Session
	return env.callAndPrint(ctx, api.TakeTask, request, func(task api.Task) {
		env.out.PrintLine("Took task %s, under claim %s:", task.ID.Short(), task.Claim.Short())
		env.out.PrintQuote(task.Goal)
		render.PrintAttempts(env.out, task)
		if task.IsProvisional {
			env.out.PrintStyledLine(terminal.Alert, render.ProvisionalNotice)
		}
	})
}

type taskRejectOptions struct {
	method  api.Method[api.TaskRequest, api.Task]
	actor   actorFlag
	request api.TaskRequest
}

// newTaskRejectCommand returns the decline, withdraw or cancel command.
func newTaskRejectCommand(
	env *environment, method api.Method[api.TaskRequest, api.Task], usage, summary string,
) *cobra.Command {
	opts := &taskRejectOptions{method: method}
	cmd := &cobra.Command{
		Use:   usage,
		Short: summary,
		Args:  bindArgs(&opts.request.ID),
		RunE:  env.bindOptions(runTaskReject, opts),
	}
	opts.actor.addTo(cmd)
	cmd.Flags().StringVar(&opts.request.Reason, "reason", "", "the reason, as `text`")
	return cmd
}

func runTaskReject(ctx context.Context, env *environment, opts *taskRejectOptions) error {
	opts.request.Session = opts.actor.resolve(ctx, env).Session
	return env.callAndPrint(ctx, opts.method, opts.request, env.printTaskChange)
}

func (env *environment) printTaskChange(task api.Task) {
	if task.IsCancelRequested {
		env.out.PrintLine("Task %s %s.", task.ID.Short(), task.Note)
		return
	}
	if task.State == api.TaskFailed {
		env.out.PrintLine("%s", render.DescribeTaskState(task))
		return
	}
	env.out.PrintLine("Task %s is now %s.", task.ID.Short(), task.State)
}

func newTaskAssignCommand(env *environment) *cobra.Command {
	request := new(api.AssignTaskRequest)
	cmd := &cobra.Command{
		Use:   "assign ID",
		Short: "Give a task to another cell, or to anyone",
		Args:  bindArgs(&request.ID),
		RunE: env.bind(func(ctx context.Context, env *environment) error {
			return env.callAndPrint(ctx, api.AssignTask, *request, env.printTaskChange)
		}),
	}
	cmd.Flags().StringVar(&request.Assignee, "to", "", "the only `cell` that can take the task (default: anyone)")
	return cmd
}

func newTaskUnblockCommand(env *environment) *cobra.Command {
	request := new(api.UnblockTaskRequest)
	cmd := &cobra.Command{
		Use:   "unblock ID",
		Short: "Stop a task from waiting for others",
		Long:  "By default it drops the tasks that will never be done or, if there are none, all that it waits for.",
		Args:  bindArgs(&request.ID),
		RunE: env.bind(func(ctx context.Context, env *environment) error {
			return env.callAndPrint(ctx, api.UnblockTask, *request, env.printTaskChange)
		}),
	}
	cmd.Flags().StringSliceVar(&request.Dependencies, "after", nil, "the comma-separated `ids` of the tasks to drop")
	return cmd
}
