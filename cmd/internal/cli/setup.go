package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hook"
	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/disk"
	"creatura/node/home"
	"creatura/node/spool"
)

// setupOptions, in its zero value, installs creatura and keeps the choices of any earlier setup.
type setupOptions struct {
	hostNames  []string
	goalSource string
	// enableWake and allowTools are nil if their flags are absent.
	enableWake, allowTools *bool
	isRemoval              bool
	isDryRun               bool
	// keepsGoalSource leaves hooks without --goal as they are, instead of choosing the default.
	keepsGoalSource bool
}

func newSetupCommand(env *environment) *cobra.Command {
	opts := new(setupOptions)
	cmd := &cobra.Command{
		Use:   "setup [TOOL...]",
		Short: "Add creatura's hooks and MCP server to the host tools' settings",
		Long: "TOOL is one of: " + formatHostNames(hosts.ListHosts()) + ". The default is every installed tool.\n" +
			"It backs up each file, preserves all other settings, and is safe to repeat.",
		Args: bindArgList(&opts.hostNames, 0),
		RunE: env.bindOptions(runSetup, opts),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.isRemoval, "remove", false, "remove what setup added")
	flags.BoolVar(&opts.isDryRun, "dry-run", false, "print what would change, and change nothing")
	const goalUsage = "the `source` of each session's goal: title, prompt (its first line) " +
		"or folder (directory and branch) (default: what the installed hooks specify, or else title)"
	flags.StringVar(&opts.goalSource, "goal", "", goalUsage)
	enableWake := flags.Bool("wake", false,
		"wake an idle session for a mention or an assigned task, if the tool supports it; --wake=false disables this")
	allowTools := flags.Bool("allow-tools", false,
		"let agents call, without a prompt, the tools that only read or report (default: ask at the first set-up)")
	cmd.PreRun = func(*cobra.Command, []string) {
		if flags.Changed("allow-tools") {
			opts.allowTools = allowTools
		}
		if flags.Changed("wake") {
			opts.enableWake = enableWake
		}
	}
	return cmd
}

func runSetup(ctx context.Context, env *environment, opts *setupOptions) error {
	selectedHosts, err := selectHosts(opts.hostNames)
	if err != nil {
		return err
	}
	err = validateGoalSource(opts.goalSource, hook.GoalFromTitle, hook.GoalFromPrompt, hook.GoalFromDirectory)
	if err != nil {
		return err
	}
	if len(selectedHosts) == 0 {
		const format = "No host tool was found; to set one up anyway, name it: `creatura setup %s`."
		env.PrintNotice(format, hosts.DefaultTool)
	}
	allChanges := []*hosts.Change{}
	var errs []error
	for _, host := range selectedHosts {
		hostOpts := *opts
		if _, isSetUp := host.ReadInstalledPlan(); !isSetUp && !opts.isRemoval && !opts.isDryRun &&
			opts.allowTools == nil {
			hostOpts.allowTools = promptForAllowedTools(env, host)
		}
		changes, err := configureHost(ctx, env.home, host, hostOpts)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if !env.isJSON {
			printSetupResult(env.out, host, changes, hostOpts)
		}
		allChanges = append(allChanges, changes...)
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	if !opts.isRemoval && !env.home.HasCell() {
		env.PrintNotice("The hooks record nothing until this home has a cell; `creatura up` creates one.")
	}
	return env.printResult(allChanges, func() {})
}

// promptForAllowedTools returns nil unless the user accepts.
func promptForAllowedTools(env *environment, host hosts.Host) *bool {
	const format = "Let %s call creatura's tools that only read or report (%s) without asking?"
	if host.AsksForTools &&
		env.Confirm(fmt.Sprintf(format, host.Title, strings.Join(hosts.ListReportingTools(), ", ")), false) {
		return new(true)
	}
	return nil
}

// configureHost plans the changes to the settings of host and, unless this is a dry run, applies them.
func configureHost(
	ctx context.Context, cellHome home.Home, host hosts.Host, opts setupOptions,
) ([]*hosts.Change, error) {
	changes, err := planHostChanges(cellHome, host, opts)
	if err != nil || opts.isDryRun {
		return changes, err
	}
	for i, change := range changes {
		if err := change.Apply(ctx); err != nil {
			for _, writtenFile := range listChangedFiles(changes[:i]) {
				err = fmt.Errorf("%w. %s was already written", err, writtenFile)
			}
			return nil, err
		}
	}
	if !cellHome.HasCell() {
		return changes, nil
	}
	isBlocked := opts.isRemoval || chooseGoalSource(host, opts) != hook.GoalFromTitle
	events := spool.Spool(cellHome.SpoolDirectory())
	if err := events.SetTitlesBlocked(host.Name, isBlocked); err != nil || opts.isRemoval {
		return changes, err
	}
	return changes, events.SetHooksBlocked(false)
}

func planHostChanges(cellHome home.Home, host hosts.Host, opts setupOptions) ([]*hosts.Change, error) {
	if opts.isRemoval {
		return host.PlanRemoval()
	}
	plan, err := buildHostPlan(cellHome, host, opts)
	if err != nil {
		return nil, err
	}
	return host.PlanInstall(plan)
}

func buildHostPlan(cellHome home.Home, host hosts.Host, opts setupOptions) (hosts.Plan, error) {
	programPath, err := findStableProgramPath()
	if err != nil {
		return hosts.Plan{}, err
	}
	plan, _ := host.ReadInstalledPlan()
	plan.Program = programPath
	plan.AllowsTools = opts.allowTools
	if !opts.keepsGoalSource {
		plan.GoalSource = chooseGoalSource(host, opts)
	}
	if opts.enableWake != nil {
		plan.IsWakeEnabled = *opts.enableWake
	}
	if !isDefaultHome(cellHome) {
		plan.Home = string(cellHome)
	}
	return plan, nil
}

// chooseGoalSource keeps an earlier explicit choice, unless opts has another.
func chooseGoalSource(host hosts.Host, opts setupOptions) string {
	installed, _ := host.ReadInstalledPlan()
	return cmp.Or(opts.goalSource, installed.GoalSource, hook.GoalFromTitle)
}

func isDefaultHome(cellHome home.Home) bool {
	defaultHome, err := home.FindDefault()
	return err == nil && cellHome == defaultHome
}

// findStableProgramPath prefers this binary's path on PATH, because a package manager's link remains valid after an
// upgrade and its target does not.
func findStableProgramPath() (string, error) {
	executablePath, err := os.Executable()
	if err != nil {
		return "", err
	}
	lookupPath, err := exec.LookPath("creatura")
	if err == nil && filepath.IsAbs(lookupPath) && disk.IsSameFile(executablePath, lookupPath) {
		return lookupPath, nil
	}
	return executablePath, nil
}

func listChangedFiles(changes []*hosts.Change) []string {
	var paths []string
	for _, change := range changes {
		if change.IsChanged {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// formatChangedFiles returns an empty string if no file changes.
func formatChangedFiles(changes []*hosts.Change) string {
	return strings.Join(listChangedFiles(changes), " and ")
}

func printSetupResult(out *terminal.Screen, host hosts.Host, changes []*hosts.Change, opts setupOptions) {
	files := formatChangedFiles(changes)
	switch {
	case files == "":
		out.PrintLine("%s: nothing to change.", host.Title)
	case opts.isDryRun && opts.isRemoval:
		out.PrintLine("%s: would remove creatura from %s.", host.Title, files)
	case opts.isDryRun:
		out.PrintLine("%s: would add creatura's hooks and MCP server to %s.", host.Title, files)
	case opts.isRemoval:
		out.PrintLine("%s: removed creatura from %s.", host.Title, files)
	default:
		out.PrintLine("%s: set up in %s. Sessions that start from now on will appear.", host.Title, files)
		printInstallHints(out, host, changes)
		if host.AsksForTools && opts.allowTools == nil {
			const format = "  `creatura setup %s --allow-tools` lets it call the tools that only read or report without asking."
			out.PrintStyledLine(terminal.Faint, format, host.Name)
		}
	}
	if files != "" && !opts.isRemoval && chooseGoalSource(host, opts) == hook.GoalFromTitle {
		const format = "  Session titles, which can quote a prompt, are stored for your fleet, with changed paths and commits. " +
			"`creatura setup %s --goal folder` stores none."
		out.PrintStyledLine(terminal.Faint, format, host.Name)
	}
	isApplied := files != "" && !opts.isRemoval && !opts.isDryRun
	if isApplied && host.AsksForTools && opts.allowTools != nil && *opts.allowTools {
		const format = "  It calls %s without asking; `creatura setup %s --allow-tools=false` undoes that."
		out.PrintStyledLine(terminal.Faint, format, strings.Join(hosts.ListReportingTools(), ", "), host.Name)
	}
	isWakeRequested := opts.enableWake != nil && *opts.enableWake
	if isApplied && isWakeRequested && host.WakeSession != nil {
		const format = "  A mention or a task starts a turn in an idle session; `creatura setup %s --wake=false` undoes that."
		out.PrintStyledLine(terminal.Faint, format, host.Name)
	}
	if isWakeRequested && host.WakeSession == nil {
		out.PrintStyledLine(terminal.Faint, "  creatura cannot wake its sessions; it notifies them at each prompt.")
	}
}

func printInstallHints(out *terminal.Screen, host hosts.Host, changes []*hosts.Change) {
	for _, change := range changes {
		if change.BackupPath != "" {
			const format = "  The original file is backed up as %s; `creatura setup --remove` undoes this."
			out.PrintStyledLine(terminal.Faint, format, change.BackupPath)
		}
	}
	if host.PostInstallHint != "" {
		out.PrintStyledLine(terminal.Alert, "  %s", host.PostInstallHint)
	}
}
