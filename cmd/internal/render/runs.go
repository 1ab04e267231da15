package render

import (
	"fmt"
	"strings"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/node/api"
)

// PrintRunDraft prints all that the person is about to sign, with invisible characters escaped.
func PrintRunDraft(screen *terminal.Screen, draft api.RunDraft) {
	var targets []string
	for i, target := range draft.Command.Targets {
		targets = append(targets, target.Tool+" on "+draft.TargetNames[i])
	}
	screen.WithoutWidthLimit().PrintStyledLine(terminal.Bold, "Run %s, in %s at %.12s:",
		strings.Join(targets, " or "), draft.Command.Targets[0].Repo, draft.Command.Commit)
	screen.PrintQuote(terminal.EscapeInvisible(draft.Prompt))
}

// DescribeTaskState returns a sentence with the task's state and its explanation.
func DescribeTaskState(task api.Task) string {
	text := fmt.Sprintf("Task %s is %s", task.ID.Short(), task.State)
	if task.Run != nil && task.Holder != "" {
		text += fmt.Sprintf(" (%s on %s)", task.Run.Tool, task.Assignee)
	}
	if task.State == api.TaskFailed {
		text = strings.Replace(text, " is ", " has ", 1)
	}
	if task.Note != "" {
		text += ": " + task.Note
	}
	return strings.TrimSuffix(text, ".") + "."
}

// PrintTaskResult prints the state of a task that has ended and, for a run, what it produced.
func PrintTaskResult(screen *terminal.Screen, task api.Task) {
	screen.WithoutWidthLimit().PrintLine("%s", DescribeTaskState(task))
	printRunResult(screen, task)
}

func printRunResult(screen *terminal.Screen, task api.Task) {
	run := task.Run
	if run == nil || task.Holder == "" || run.EndedAt.IsZero() {
		return
	}
	if run.Answer != "" {
		screen.PrintQuote(run.Answer)
	}
	usage := api.UsageTotals{CostUSD: run.CostUSD}
	cost := "The cost is unknown"
	if run.CostUSD != nil {
		usage.KnownCostUSD = *run.CostUSD
		cost = "It cost " + FormatCost(usage)
	}
	if run.Patch == (id.Hash{}) {
		screen.PrintLine("%s. It has no patch.", cost)
	} else {
		screen.PrintLine("%s. In a clone, `creatura task apply %s` applies its patch.", cost, task.ID.Short())
	}
}

// PrintAttempts prints one line for each earlier attempt at task.
func PrintAttempts(screen *terminal.Screen, task api.Task) {
	for _, attempt := range task.Attempts {
		screen.PrintLine("Attempted by %s until %s, under claim %s: %s",
			attempt.Holder, terminal.FormatAgo(attempt.EndedAt), attempt.Claim.Short(), attempt.Reason)
	}
}
