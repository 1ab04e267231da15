package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/checkout"
)

type searchOptions struct {
	words      []string
	repoFilter repoFilterFlag
	request    api.SearchRequest
}

func newSearchCommand(env *environment) *cobra.Command {
	opts := new(searchOptions)
	cmd := &cobra.Command{
		Use:     "search TEXT...",
		Short:   "Search goals, branches, changed paths, commits, tasks, notes, messages and file names",
		Long:    "A result contains every word of TEXT as a case-insensitive substring. The newest results come first.",
		Example: formatExamples("creatura search database migration --repo . --since 7d"),
		Args:    bindArgList(&opts.words, 1),
		RunE:    env.bindOptions(runSearch, opts),
	}
	opts.repoFilter.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&opts.request.Cell, "cell", "", "filter by the `cell` that wrote the text")
	flags.StringVar(&opts.request.Kind, "kind", "", "filter by `kind`: "+strings.Join(api.SearchKinds(), ", "))
	flags.Var(timeValue{&opts.request.Since}, "since", "search from this time on, such as 7d, 12h or 2027-01-31")
	flags.Var(timeValue{&opts.request.Until}, "until", "search only before this time")
	flags.IntVarP(&opts.request.Limit, "limit", "n", api.DefaultHitCount, "show at most `n` results")
	return cmd
}

func runSearch(ctx context.Context, env *environment, opts *searchOptions) error {
	repo, err := opts.repoFilter.resolve(ctx, env)
	if err != nil {
		return err
	}
	request := opts.request
	request.Repo = repo
	for i, word := range opts.words {
		opts.words[i] = relativizePath(word)
	}
	request.Text = strings.Join(opts.words, " ")
	request.Kind = strings.ToLower(request.Kind)
	hits, err := env.runner.Call(ctx, api.Search, request)
	if err != nil {
		return err
	}
	return env.printResult(hits, func() {
		if len(hits) == 0 {
			env.out.PrintLine("Nothing was found.")
			return
		}
		env.out.PrintTable(buildHitTable(hits))
		if len(hits) == request.Limit {
			env.errOut.PrintStyledLine(terminal.Faint, "There may be more; raise --limit, or pass --until.")
		}
	})
}

// relativizePath converts a path that is absolute or starts with a dot to the form in which outputs record it: relative
// to its worktree. It returns any other word unchanged.
func relativizePath(word string) string {
	firstElement, _, hasSeparator := strings.Cut(filepath.ToSlash(word), "/")
	isPath := filepath.IsAbs(word) || hasSeparator && (firstElement == "." || firstElement == "..")
	path, err := filepath.Abs(word)
	if !isPath || err != nil {
		return word
	}
	if worktree, found := checkout.FindWorktree(filepath.Dir(path)); found {
		if relativePath, err := filepath.Rel(worktree.Directory, path); err == nil {
			return filepath.ToSlash(relativePath)
		}
	}
	return strings.TrimPrefix(word, "./")
}

func buildHitTable(hits []api.Hit) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "ID"},
		{Title: "KIND"},
		{Title: "TEXT", MinWidth: 30},
		{Title: "GOAL", MinWidth: 16},
		{Title: "AGE"},
		{Title: "WHERE", MinWidth: 10},
		{Title: "CLAIM", IsOptional: true},
		{Title: "MACHINE", IsOptional: true},
	}}
	for _, hit := range hits {
		claimID := ""
		if hit.Claim != (id.Hash{}) {
			claimID = hit.Claim.Short()
		}
		location := cmp.Or(hit.Ref, render.ShortenRepoName(hit.Repo))
		age := terminal.FormatAge(hit.Time)
		table.AddTextRow(hit.ID.Short(), hit.Kind, hit.Excerpt, hit.Goal, age, location, claimID, hit.Name)
	}
	return table
}
