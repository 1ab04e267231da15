package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/ledger/id"
	"creatura/node/api"
)

// promptPollInterval is how often a wait looks for the run's prompts, which are not in the ledger.
const promptPollInterval = time.Second

type taskIDOptions struct{ taskID string }

func newTaskWaitCommand(env *environment) *cobra.Command {
	opts := new(taskIDOptions)
	return &cobra.Command{
		Use:   "wait ID",
		Short: "Follow a run or another task to its end",
		Long:  "It exits 1 unless the task ends as done.",
		Args:  bindArgs(&opts.taskID),
		RunE: env.bind(func(ctx context.Context, env *environment) error {
			return followTask(ctx, env, opts.taskID)
		}),
	}
}

// followTask prints each change of the task on stderr, and then its result.
func followTask(ctx context.Context, env *environment, taskID string) error {
	request := api.AwaitTaskRequest{ID: taskID, Timeout: promptPollInterval}
	isAnnounced := map[id.Hash]bool{}
	for {
		task, err := env.runner.Call(ctx, api.AwaitTask, request)
		if err != nil {
			return err
		}
		if task.State.IsFinal() {
			return printTaskResult(env, task)
		}
		if task.State != request.State || task.Note != request.Note {
			env.PrintNotice("%s", render.DescribeTaskState(task))
		}
		request.ID, request.State, request.Note = task.ID.String(), task.State, task.Note
		items, _ := env.runner.Call(
			ctx,
			api.ListInbox,
			api.InboxRequest{OmitPrompts: true},
		) // The next call has the error.
		for _, item := range items {
			// A prompt that nobody can answer is denied at once.
			isWaiting := item.IsPrompt() && time.Since(item.Since) > promptPollInterval
			if isWaiting && item.Claim == task.Claim && !isAnnounced[item.ID] {
				isAnnounced[item.ID] = true
				env.PrintNotice("It waits for you: creatura inbox show %s", item.ID.Short())
			}
		}
	}
}

func printTaskResult(env *environment, task api.Task) error {
	if err := env.printResult(task, func() { render.PrintTaskResult(env.out, task) }); err != nil {
		return err
	}
	if task.State != api.TaskDone {
		return api.Errorf(api.Failed, "task %s ended as %s", task.ID.Short(), task.State)
	}
	return nil
}

type taskApplyOptions struct{ taskID, branch string }

func newTaskApplyCommand(env *environment) *cobra.Command {
	opts := new(taskApplyOptions)
	cmd := &cobra.Command{
		Use:   "apply ID",
		Short: "Apply the patch of a run to this clone",
		Long: "It merges the run's changes into your files, uncommitted. If the run made commits and your branch has not\n" +
			"moved, the branch gets them. After a conflict it exits 3, and has changed nothing.",
		Args: bindArgs(&opts.taskID),
		RunE: env.bindOptions(runTaskApply, opts),
	}
	cmd.Flags().StringVar(&opts.branch, "branch", "", "switch to a branch with this `name`, at the run's exact result")
	return cmd
}

func runTaskApply(ctx context.Context, env *environment, opts *taskApplyOptions) error {
	applied, err := env.runner.ApplyRun(ctx, opts.taskID, opts.branch)
	if err != nil {
		return err
	}
	if applied.State != api.TaskDone {
		env.PrintWarning("The run ended as " + string(applied.State) + ", so its work may be incomplete.")
	}
	return env.printResult(applied, func() {
		switch taskID := applied.ID.Short(); {
		case applied.IsMerged:
			env.out.PrintLine(
				"%s has the changes of run %s, uncommitted; `git status` lists them.",
				applied.Directory,
				taskID,
			)
		case opts.branch != "":
			env.out.PrintLine(
				"%s is on the branch %s, with the result of run %s.",
				applied.Directory,
				opts.branch,
				taskID,
			)
		default:
			env.out.PrintLine(
				"The current branch of %s has the commits and the changes of run %s.",
				applied.Directory,
				taskID,
			)
		}
	})
}
