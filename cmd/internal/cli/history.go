package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hook"
	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/client"
)

func newHistoryCommand(env *environment) *cobra.Command {
	return newParentCommand("history", "Import the host tools' past sessions", newHistoryImportCommand(env))
}

type historyImportOptions struct {
	hostNames  []string
	goalSource string
}

func newHistoryImportCommand(env *environment) *cobra.Command {
	opts := new(historyImportOptions)
	supportedNames := formatHostNames(filterHostsWithHistory(hosts.ListHosts()))
	cmd := &cobra.Command{
		Use:   "import [TOOL...]",
		Short: "Import past sessions as ended claims",
		Long: "TOOL is one of: " + supportedNames + ". The default is every installed tool.\n" +
			"It imports what hooks record: locations, times, counts of turns, tools and tokens, and changed paths,\n" +
			"commits and pull requests. It adds only what the ledger lacks, so it is safe to repeat.",
		Args: bindArgList(&opts.hostNames, 0),
		RunE: env.bindOptions(runHistoryImport, opts),
	}
	cmd.Flags().StringVar(&opts.goalSource, "goal", "",
		"the `source` of each session's goal: title, prompt (its first line), or folder, which also omits paths and "+
			"commits (default: title if the tool's hooks record titles, and otherwise its directory and branch)")
	return cmd
}

func runHistoryImport(ctx context.Context, env *environment, opts *historyImportOptions) error {
	selectedHosts, err := selectHosts(opts.hostNames)
	if err != nil {
		return err
	}
	err = validateGoalSource(opts.goalSource, hook.GoalFromTitle, hook.GoalFromPrompt, hook.GoalFromDirectory)
	if err != nil {
		return err
	}
	if len(opts.hostNames) == 0 {
		selectedHosts = filterHostsWithHistory(selectedHosts)
	}
	result, err := importHistory(ctx, env, selectedHosts, opts.goalSource)
	if err != nil {
		return err
	}
	return env.printResult(result, func() { printImportedHistory(env.out, result) })
}

func filterHostsWithHistory(hostTools []hosts.Host) []hosts.Host {
	return slices.DeleteFunc(slices.Clone(hostTools), func(host hosts.Host) bool { return host.HistoryDirectory == "" })
}

func importHistory(
	ctx context.Context, env *environment, hostTools []hosts.Host, goalSource string,
) (api.HistoryImported, error) {
	request := api.HistoryRequest{Directories: map[string]string{}, PromptGoals: goalSource == hook.GoalFromPrompt}
	for _, host := range hostTools {
		request.Directories[host.Name] = host.HistoryDirectory
		installed, _ := host.ReadInstalledPlan()
		source := cmp.Or(goalSource, installed.GoalSource)
		if source == hook.GoalFromTitle {
			request.TitleTools = append(request.TitleTools, host.Name)
		}
		if source != hook.GoalFromDirectory {
			request.OutputTools = append(request.OutputTools, host.Name)
		}
	}
	bar := env.NewProgressBar()
	result, err := client.Transfer(ctx, env.client, api.ImportHistory, request, client.Streams{
		Progress: func(progress api.Transferred) { bar.Draw("Importing", progress.DoneBytes, progress.TotalBytes) },
	})
	bar.Clear()
	env.printWarnings(result.UnreadablePaths)
	return result, err
}

func printImportedHistory(out *terminal.Screen, result api.HistoryImported) {
	sessionCount := terminal.FormatCount(result.SessionCount, "session", "sessions")
	turnCount := terminal.FormatCount(result.TurnCount, "turn", "turns")
	if result.SessionCount == 0 && result.TurnCount == 0 {
		out.PrintLine("Imported 0 sessions, because none was new.")
	} else {
		out.PrintLine("Imported %s with %s; `creatura who --all` lists them.", sessionCount, turnCount)
	}
	if result.CompletedSessionCount > 0 {
		const format = "Added missing usage, output or titles to %s."
		out.PrintLine(format, terminal.FormatCount(result.CompletedSessionCount, "other session", "other sessions"))
	}
	if result.EmptySessionCount > 0 {
		const format = "Skipped %s without a readable turn."
		out.PrintLine(format, terminal.FormatCount(result.EmptySessionCount, "session", "sessions"))
	}
	if len(result.UnreadablePaths) > 0 {
		out.PrintLine("Could not read %s.", terminal.FormatCount(len(result.UnreadablePaths), "file", "files"))
	}
	if result.KnownSessionCount > 0 {
		out.PrintLine(
			"%s had nothing new.",
			terminal.FormatCount(result.KnownSessionCount, "other session", "other sessions"),
		)
	}
	if result.InvalidLineCount > 0 {
		out.PrintLine(
			"Skipped %s.",
			terminal.FormatCount(result.InvalidLineCount, "incomplete line", "incomplete lines"),
		)
	}
	for _, path := range result.SkippedPaths {
		out.PrintStyledLine(terminal.Faint, "Skipped content is in %s", path)
	}
}
