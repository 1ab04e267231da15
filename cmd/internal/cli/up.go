package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hook"
	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/terminal"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/history"
	"creatura/node/home"
	"creatura/node/spool"
)

type upOptions struct{ name string }

func newUpCommand(env *environment) *cobra.Command {
	opts := new(upOptions)
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Set up this computer, then show who is working on what",
		Long: "It creates a fleet if this computer is in none, starts the node, and offers to set up the installed\n" +
			"host tools and to import their past sessions. It is safe to repeat.\n" +
			"If $" + home.InviteVariable + " has an invite's token, it joins that fleet instead of creating one.",
		RunE: env.bindOptions(runUp, opts),
	}
	addCellNameFlag(cmd, &opts.name)
	return cmd
}

func runUp(ctx context.Context, env *environment, opts *upOptions) error {
	if err := joinFromEnvironment(ctx, env, opts); err != nil {
		return err
	}
	// A home that is waiting for an endorsement must not create a fleet of its own.
	if env.home.IsJoining() {
		if err := env.home.RequireCell(); err != nil {
			return err
		}
	}
	isCreated, err := env.home.Init(ctx, opts.name)
	if err != nil {
		return err
	}
	if isCreated {
		env.PrintNotice("Created a new fleet in %s. To add another computer, run `creatura invite`.", env.home)
	}
	if err := applyCellName(ctx, env, opts.name); err != nil {
		return err
	}
	if err := spool.Spool(env.home.SpoolDirectory()).SetHooksBlocked(false); err != nil {
		return err
	}
	// Invalid settings of one host tool must not prevent the remaining steps.
	addedHosts, setupErr := promptForSetup(ctx, env)
	var importErr, noticeErr error
	if self, _ := env.home.DescribeCell(); self.Role != identity.RoleReporter { // Nobody sits at a CI machine.
		importErr = promptForHistoryImport(ctx, env, filterHostsWithHistory(addedHosts))
		noticeErr = promptForDesktopNotices(ctx, env)
	}
	whoErr := runWho(ctx, env, &whoOptions{})
	return errors.Join(whoErr, setupErr, importErr, noticeErr, checkMembership(ctx, env))
}

// checkMembership fails if the cell is revoked or has left, so that a script does not go on without reporting.
func checkMembership(ctx context.Context, env *environment) error {
	self, err := env.runner.Call(ctx, api.WhoAmI, api.None{})
	isRevoked := self.IsRevoked || self.ReportedRevocation != ""
	if err == nil && (isRevoked || !self.IsActive() && self.Role != identity.RoleReporter) {
		return errors.New("this cell is no longer in its fleet; run `creatura join` with a new invite")
	}
	return nil // Any other failure was reported for who.
}

// joinFromEnvironment joins with the token in home.InviteVariable, if that is set and the home needs a cell.
func joinFromEnvironment(ctx context.Context, env *environment, opts *upOptions) error {
	token, isSet := os.LookupEnv(home.InviteVariable)
	if !isSet {
		return nil
	}
	if strings.TrimSpace(token) == "" { // CI systems pass a missing secret as empty text.
		if env.home.HasCell() {
			return nil
		}
		return api.Errorf(
			api.Usage,
			"%s is empty; set it to an invite's token, or unset it to start a fleet",
			home.InviteVariable,
		)
	}
	joined, isNew, err := env.runner.JoinIfNeeded(ctx, token, opts.name)
	if isNew {
		env.PrintNotice("Joined as the %s %s.", joined.Role, joined.Name)
	}
	if isNew || joined.Role.IsRestricted() {
		opts.name = "" // The fleet may have added a number to it.
	}
	return err
}

// applyCellName renames the cell, unless name is empty or is its name already.
func applyCellName(ctx context.Context, env *environment, name string) error {
	if name == "" {
		return nil
	}
	previous, err := env.runner.Call(ctx, api.WhoAmI, api.None{})
	if err != nil {
		return err
	}
	if number, hasPrefix := strings.CutPrefix(
		previous.Name,
		name+"-",
	); hasPrefix &&
		strings.Trim(number, "0123456789") == "" {
		return nil // The fleet added the number when the cell joined under that name.
	}
	renamed, err := env.runner.Call(ctx, api.RenameCell, api.RenameRequest{Name: name})
	if err == nil && renamed.Name != previous.Name {
		env.PrintNotice("Renamed %s to %s.", previous.Name, renamed.Name)
	}
	return err
}

// promptForSetup returns the host tools that it set up for the first time, even if it fails for others.
func promptForSetup(ctx context.Context, env *environment) ([]hosts.Host, error) {
	installedHosts := listInstalledHosts()
	if len(installedHosts) == 0 {
		const format = "No supported host tool (%s) was found. After installing one, run `creatura up` again."
		env.PrintNotice(format, formatHostNames(hosts.ListHosts()))
	}
	var addedHosts []hosts.Host
	var errs []error
	for _, host := range installedHosts {
		_, wasSetUp := host.ReadInstalledPlan()
		isChanged, err := promptForHostSetup(ctx, env, host)
		if err != nil {
			errs = append(errs, err)
		}
		if isChanged && !wasSetUp {
			addedHosts = append(addedHosts, host)
		}
	}
	return addedHosts, errors.Join(errs...)
}

// promptForHostSetup reports whether it changed the settings of host.
func promptForHostSetup(ctx context.Context, env *environment, host hosts.Host) (bool, error) {
	plannedChanges, err := planHostChanges(env.home, host, setupOptions{})
	if err != nil {
		return false, err
	}
	files := formatChangedFiles(plannedChanges)
	if files == "" {
		return false, nil
	}
	question := fmt.Sprintf("Add creatura to %s, so that %s's sessions appear", files, host.Title)
	if chooseGoalSource(host, setupOptions{}) == hook.GoalFromTitle {
		question += " and their titles, changed paths and commits are stored"
	}
	if !env.Confirm(question+"?", false) {
		env.PrintNotice("%s is not set up until you run `creatura setup %s`.", host.Title, host.Name)
		return false, nil
	}
	opts := setupOptions{allowTools: promptForAllowedTools(env, host), enableWake: promptForWake(env, host)}
	// The settings may have changed during the prompts, so the first plan is discarded.
	changes, err := configureHost(ctx, env.home, host, opts)
	if err != nil {
		return false, err
	}
	printSetupResult(env.errOut, host, changes, opts)
	return true, nil
}

// promptForWake returns nil unless the user accepts.
func promptForWake(env *environment, host hosts.Host) *bool {
	const format = "Wake an idle session of %s when it is mentioned or given a task? Each wake starts a turn."
	installed, _ := host.ReadInstalledPlan()
	if host.WakeSession != nil && !installed.IsWakeEnabled && env.Confirm(fmt.Sprintf(format, host.Title), false) {
		return new(true)
	}
	return nil
}

func promptForHistoryImport(ctx context.Context, env *environment, hostTools []hosts.Host) error {
	sessionCount := 0
	for _, host := range hostTools {
		sources, _, _ := history.ListSources(host.Name, host.HistoryDirectory) // Unreadable history is not offered.
		sessionCount += len(sources)
	}
	if sessionCount == 0 {
		return nil
	}
	sessions := terminal.FormatCount(sessionCount, "past session", "past sessions")
	if !env.Confirm(fmt.Sprintf("Import %s, with their usage, titles, changed paths and commits?", sessions), false) {
		env.PrintNotice("To import past sessions later, run `creatura history import`.")
		return nil
	}
	result, err := importHistory(ctx, env, hostTools, "")
	if err != nil {
		return err
	}
	printImportedHistory(env.errOut, result)
	return nil
}
