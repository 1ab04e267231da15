package cli

import (
	"context"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/terminal"
	"creatura/node/api"
	"creatura/node/controlkey"
)

// runPolicyFlags are the flags of `control enable` that concern runs. A zero value keeps the current setting.
type runPolicyFlags struct {
	directories, tools []string
	limits             controlkey.RunLimits
	flags              *pflag.FlagSet
}

func (f *runPolicyFlags) addTo(flags *pflag.FlagSet) {
	f.flags = flags
	flags.StringArrayVar(
		&f.directories,
		"run",
		nil,
		"accept runs in new worktrees of the clone in this `directory`; repeatable",
	)
	flags.StringSliceVar(
		&f.tools,
		"tool",
		nil,
		"the host `tools` that runs may use, the default first (default: those on PATH)",
	)
	flags.IntVar(&f.limits.MaxCount, "max-runs", controlkey.DefaultRunCount, "the `number` of runs at one time")
	f.limits.Timeout = controlkey.DefaultRunTimeout
	flags.Var(durationValue{&f.limits.Timeout}, "max-time", "the time limit of one run")
	flags.Float64Var(
		&f.limits.MaxCostUSD,
		"max-cost",
		controlkey.DefaultRunCostUSD,
		"the cost limit of one run, in `dollars`",
	)
}

// applyTo changes policy as far as flags were given.
func (f *runPolicyFlags) applyTo(ctx context.Context, env *environment, policy *controlkey.RunPolicy) error {
	if !slices.ContainsFunc([]string{"run", "tool", "max-runs", "max-time", "max-cost"}, f.flags.Changed) {
		return nil
	}
	for _, directory := range f.directories {
		repo, err := findRunRepo(ctx, env, directory)
		if err != nil {
			return err
		}
		policy.Repos = slices.DeleteFunc(policy.Repos, func(other controlkey.RunRepo) bool {
			return other.Name == repo.Name || other.Directory == repo.Directory
		})
		policy.Repos = append(policy.Repos, repo)
	}
	if len(policy.Repos) == 0 {
		return api.Errorf(api.Usage, "the tools and the limits apply to runs; add --run DIR")
	}
	if err := f.applyLimits(&policy.RunLimits); err != nil {
		return err
	}
	policy.SearchPath = os.Getenv("PATH")
	if len(f.tools) == 0 && len(policy.Tools) > 0 {
		return nil
	}
	var err error
	policy.Tools, err = selectRunTools(f.tools)
	return err
}

func (f *runPolicyFlags) applyLimits(limits *controlkey.RunLimits) error {
	if f.limits.MaxCount < 1 || f.limits.Timeout <= 0 || !(f.limits.MaxCostUSD > 0) ||
		math.IsInf(f.limits.MaxCostUSD, 0) {
		return api.Errorf(api.Usage, "--max-runs, --max-time and --max-cost must be finite and greater than zero")
	}
	if f.flags.Changed("max-runs") || limits.MaxCount == 0 {
		limits.MaxCount = f.limits.MaxCount
	}
	if f.flags.Changed("max-time") || limits.Timeout == 0 {
		limits.Timeout = f.limits.Timeout
	}
	if f.flags.Changed("max-cost") || limits.MaxCostUSD == 0 {
		limits.MaxCostUSD = f.limits.MaxCostUSD
	}
	return nil
}

func findRunRepo(ctx context.Context, env *environment, directory string) (controlkey.RunRepo, error) {
	if _, err := os.Stat(directory); err != nil {
		return controlkey.RunRepo{}, api.Errorf(api.Usage, "invalid --run: %v; give the directory of a clone", err)
	}
	location, err := env.client.LocateDirectory(ctx, directory, "")
	if err == nil && location.Repo == "" {
		err = api.Errorf(
			api.Usage,
			"invalid --run %q: it is in no git repository; give the directory of a clone",
			directory,
		)
	}
	return controlkey.RunRepo{Name: location.Repo, Directory: location.Directory}, err
}

// selectRunTools returns names or, if there are none, the tools on PATH. Of those, the ones that are set up come first.
func selectRunTools(names []string) ([]string, error) {
	var setUpNames, otherNames []string
	for _, host := range hosts.ListHeadlessHosts() {
		if _, err := exec.LookPath(host.Name); err != nil {
			continue
		}
		if _, isSetUp := host.ReadInstalledPlan(); isSetUp {
			setUpNames = append(setUpNames, host.Name)
		} else {
			otherNames = append(otherNames, host.Name)
		}
	}
	available := slices.Concat(setUpNames, otherNames)
	supported := formatHostNames(hosts.ListHeadlessHosts())
	if len(available) == 0 {
		return nil, api.Errorf(
			api.NotFound,
			"no host tool that can serve a run (%s) is on PATH; install one",
			supported,
		)
	}
	for _, name := range names {
		if !slices.Contains(available, name) {
			const format = "invalid --tool %q: of the tools that can serve a run (%s), PATH has %s"
			return nil, api.Errorf(api.Usage, format, name, supported, strings.Join(available, ", "))
		}
	}
	if len(names) > 0 {
		return names, nil
	}
	return available, nil
}

// warnOfMissingHooks names each tool of policy whose runs would be stopped, because their cost is unknown.
func warnOfMissingHooks(ctx context.Context, env *environment, policy controlkey.RunPolicy) {
	for _, name := range policy.Tools {
		host, isKnown := hosts.FindHost(name)
		if !isKnown {
			continue
		}
		problem, fix := host.Title+" is not set up", "Run `creatura setup "+name+"`."
		if _, isSetUp := host.ReadInstalledPlan(); isSetUp {
			problem, fix = host.FindHookProblem(ctx, "")
		}
		if problem != "" {
			env.PrintWarning("Runs need creatura's hooks, but " + problem + ". " + fix)
		}
	}
}

// runStatus is the JSON of a RunPolicy.
type runStatus struct {
	Repos      []controlkey.RunRepo `json:"repos"`
	Tools      []string             `json:"tools"`
	MaxCount   int                  `json:"max_runs"`
	MaxSeconds float64              `json:"max_seconds"`
	MaxCostUSD float64              `json:"max_cost_usd"`
}

// newRunStatus returns nil if policy permits no run.
func newRunStatus(policy controlkey.RunPolicy) *runStatus {
	if len(policy.Repos) == 0 {
		return nil
	}
	return &runStatus{
		Repos: policy.Repos, Tools: policy.Tools, MaxCount: policy.MaxCount, MaxSeconds: policy.Timeout.Seconds(),
		MaxCostUSD: policy.MaxCostUSD,
	}
}

func printRunPolicy(out *terminal.Screen, policy controlkey.RunPolicy) {
	if len(policy.Repos) == 0 {
		out.PrintLine("It accepts no runs; `creatura control enable --run DIR` changes that.")
		return
	}
	const format = "It accepts runs of %s: %d at a time, each for up to %v and $%v. They may edit a new worktree of:"
	out.PrintLine(format, strings.Join(policy.Tools, ", "), policy.MaxCount, policy.Timeout, policy.MaxCostUSD)
	for _, repo := range policy.Repos {
		out.PrintLine("  %s (%s)", repo.Directory, repo.Name)
	}
}
