package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/render"
	"creatura/node/api"
)

type usageOptions struct {
	dimension  string
	repoFilter repoFilterFlag
	request    api.UsageRequest
	onlyLimits bool
}

func newUsageCommand(env *environment) *cobra.Command {
	opts := new(usageOptions)
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show the turns, tokens and estimated cost of all computers",
		Long: `Days are those of this computer's time zone. A cost is the host tool's own figure or, without one, an
estimate from list prices. A cost that ends in + lacks the tokens of a model whose price is unknown.

To set a price, in US dollars for a million tokens, add a table to prices.toml in the home directory:

  ["my-model-1.5"]
  input = 3
  output = 15
  cache_read = 0.3
  cache_write = 3.75`,
		Example: formatExamples("creatura usage --by session --since 12h"),
		RunE:    env.bindOptions(runUsage, opts),
	}
	opts.repoFilter.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&opts.dimension, "by", string(api.ByDay),
		"the `dimension` to group by: "+strings.Join(api.ListDimensions(), ", "))
	flags.Var(timeValue{&opts.request.Since}, "since", "count from this time on, such as 7d, 12h or 2027-01-31")
	flags.Var(timeValue{&opts.request.Until}, "until", "count only before this time")
	flags.BoolVar(&opts.onlyLimits, "limits", false, "show only the rate limits that host tools have reported")
	return cmd
}

func runUsage(ctx context.Context, env *environment, opts *usageOptions) error {
	repo, err := opts.repoFilter.resolve(ctx, env)
	if err != nil {
		return err
	}
	request := opts.request
	request.By = api.Dimension(strings.ToLower(opts.dimension))
	request.Repo = repo
	request.Zone = api.DescribeZone(time.Local)
	report, err := env.runner.Call(ctx, api.GetUsage, request)
	if err != nil {
		return err
	}
	if !opts.onlyLimits {
		return env.printResult(report.Rows, func() { render.PrintUsage(env.out, request.By, report) })
	}
	return env.printResult(report.RateLimits, func() {
		if len(report.RateLimits) == 0 {
			env.out.PrintLine("No host tool has reported a current rate limit. Only Codex records them.")
		}
		render.PrintRateLimits(env.out, report.RateLimits)
	})
}
