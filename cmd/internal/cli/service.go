package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hosts"
	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/service"
	"creatura/node/spool"
)

func newServiceCommand(env *environment) *cobra.Command {
	return newParentCommand("service", "Run the node or a hub as a system service",
		newServiceInstallCommand(env), newServiceRemoveCommand(env))
}

// serviceTarget selects a service. The zero value is the node of the current home.
type serviceTarget struct {
	isHub bool
	// hubArgs are the flags of `hub run`.
	hubArgs []string
}

// parseServiceTarget accepts nothing, "node", or "hub" followed by the flags of `hub run`.
func parseServiceTarget(args []string) (serviceTarget, error) {
	switch {
	case len(args) == 0 || slices.Equal(args, []string{"node"}):
		return serviceTarget{}, nil
	case args[0] == "hub":
		return serviceTarget{isHub: true, hubArgs: args[1:]}, nil
	}
	return serviceTarget{}, api.Errorf(api.Usage,
		"a service is for the node or a hub, as in `creatura service install hub -- --trust FILE --data DIRECTORY`")
}

func planService(ctx context.Context, cellHome home.Home, target serviceTarget) (service.Plan, error) {
	programPath, err := findStableProgramPath()
	if err != nil {
		return service.Plan{}, err
	}
	system, err := service.FindCurrentSystem()
	if err != nil {
		return service.Plan{}, err
	}
	system.IsHeadless = service.IsHeadless(ctx)
	if !target.isHub {
		return system.NewPlan(buildNodeService(programPath, cellHome))
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return service.Plan{}, err
	}
	return system.NewPlan(buildHubService(programPath, workingDirectory, target.hubArgs))
}

func buildNodeService(programPath string, cellHome home.Home) service.Service {
	name := service.NamePrefix
	if !isDefaultHome(cellHome) {
		name += "-" + id.Sum("service", []byte(cellHome)).Short()
	}
	return service.Service{
		Name:             name,
		WorkingDirectory: string(cellHome),
		Command:          service.NewNodeCommand(programPath, string(cellHome)),
		Env:              home.ListSettingsEnv(),
	}
}

func buildHubService(programPath, workingDirectory string, hubArgs []string) service.Service {
	command := slices.Concat([]string{programPath, "hub", "run"}, hubArgs)
	// Only systemd stores a service's stderr.
	if runtime.GOOS != "linux" {
		command = append(command, "--log", "hub.log")
	}
	return service.Service{Name: service.NamePrefix + "-hub", WorkingDirectory: workingDirectory, Command: command}
}

type serviceInstallOptions struct {
	targetArgs []string
	isDryRun   bool
}

func newServiceInstallCommand(env *environment) *cobra.Command {
	opts := new(serviceInstallOptions)
	cmd := &cobra.Command{
		Use:   "install [node | hub -- FLAGS]",
		Short: "Install and start a service for the node or a hub",
		Long: "The service runs as the current user, under systemd, launchd or the Task Scheduler. Without it, the\n" +
			"node starts when a command or a hook needs it. FLAGS are those of `creatura hub run`.",
		Example: formatExamples("creatura service install hub -- --trust trust.txt --data hub/"),
		Args:    bindArgList(&opts.targetArgs, 0),
		RunE:    env.bindOptions(runServiceInstall, opts),
	}
	cmd.Flags().BoolVar(&opts.isDryRun, "dry-run", false, "print the service definition, and change nothing")
	return cmd
}

func runServiceInstall(ctx context.Context, env *environment, opts *serviceInstallOptions) error {
	target, err := parseServiceTarget(opts.targetArgs)
	if err != nil {
		return err
	}
	plan, err := planService(ctx, env.home, target)
	if err != nil {
		return err
	}
	if err := validateServiceTarget(env, target); err != nil {
		return err
	}
	if opts.isDryRun {
		return env.printResult(plan, func() {
			env.PrintNotice("Would write %s:", plan.Path)
			fmt.Fprint(env.stdout, plan.Text)
		})
	}
	if !target.isHub {
		if err := stopNodeForService(ctx, env); err != nil {
			return err
		}
	}
	if err := plan.Install(ctx); err != nil {
		env.home.RemoveStartMarkers()
		return fmt.Errorf("%w; nothing was installed, and --dry-run prints the service for manual installation", err)
	}
	return env.printResult(plan, func() {
		env.out.PrintLine("Installed and started %s. %s", plan.Path, plan.PostInstallHint)
	})
}

// stopNodeForService stops the node, and keeps hooks from starting another. The service's node would exit if it found
// one.
func stopNodeForService(ctx context.Context, env *environment) error {
	if err := os.WriteFile(env.home.StartMarkerPath(), nil, 0o600); err != nil {
		return err
	}
	_, err := env.client.Stop(ctx)
	return err
}

// validateServiceTarget reports the errors that would otherwise appear only in the service's log.
func validateServiceTarget(env *environment, target serviceTarget) error {
	if !target.isHub {
		return env.home.RequireCell()
	}
	hubOptions, err := parseHubRunFlags(target.hubArgs)
	if err != nil {
		return api.Errorf(api.Usage, "%v; after `hub --`, pass the flags of `creatura hub run`", err)
	}
	_, err = env.readText(hubOptions.trustPath)
	return err
}

func parseHubRunFlags(args []string) (*hubRunOptions, error) {
	opts := new(hubRunOptions)
	cmd := new(cobra.Command)
	opts.addFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return nil, err
	}
	return opts, cmd.ValidateRequiredFlags()
}

type serviceRemoveOptions struct{ targetName string }

func newServiceRemoveCommand(env *environment) *cobra.Command {
	opts := &serviceRemoveOptions{targetName: "node"}
	return &cobra.Command{
		Use:   "remove [node|hub]",
		Short: "Stop and remove a service",
		Args:  bindOptionalArg(&opts.targetName),
		RunE:  env.bindOptions(runServiceRemove, opts),
	}
}

func runServiceRemove(ctx context.Context, env *environment, opts *serviceRemoveOptions) error {
	target, err := parseServiceTarget([]string{opts.targetName})
	if err != nil {
		return err
	}
	removedFiles, err := removeService(ctx, env.home, target)
	if err != nil {
		return err
	}
	return env.printResult(removedFiles, func() {
		if len(removedFiles) == 0 {
			env.out.PrintLine("Removed nothing: none is installed.")
		}
		for _, path := range removedFiles {
			env.out.PrintLine("Removed %s.", path)
		}
	})
}

// removeService returns the path of the service's definition, or an empty list if it was not installed.
func removeService(ctx context.Context, cellHome home.Home, target serviceTarget) ([]string, error) {
	plan, err := planService(ctx, cellHome, target)
	if err != nil {
		return nil, err
	}
	wasInstalled, err := plan.Remove(ctx)
	if err != nil {
		return nil, err
	}
	if !wasInstalled {
		return []string{}, nil
	}
	return []string{plan.Path}, nil
}

func newUninstallCommand(env *environment) *cobra.Command {
	shouldLeave := new(bool)
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove creatura from the host tools and system services, and stop the node",
		Long:  "It does not delete the binary, or the home with its keys and ledger. At a terminal it offers to leave the fleet.",
		RunE:  env.bindOptions(runUninstall, shouldLeave),
	}
	cmd.Flags().BoolVar(shouldLeave, "leave", false, "also leave the fleet, as cell leave does")
	return cmd
}

// runUninstall attempts every step, even after one has failed.
func runUninstall(ctx context.Context, env *environment, shouldLeave *bool) error {
	if !env.Confirm("Remove creatura from the host tools' settings, and stop the node?", true) {
		return errors.New("nothing was changed")
	}
	leaveErr := promptForLeave(ctx, env, *shouldLeave)
	changedFiles, serviceErr := removeService(ctx, env.home, serviceTarget{})
	errs := []error{leaveErr, serviceErr}
	for _, host := range hosts.ListHosts() {
		changes, err := configureHost(ctx, env.home, host, setupOptions{isRemoval: true})
		errs = append(errs, err)
		changedFiles = append(changedFiles, listChangedFiles(changes)...)
	}
	if env.home.HasCell() {
		errs = append(errs, spool.Spool(env.home.SpoolDirectory()).SetHooksBlocked(true))
	}
	_, stopErr := env.client.StopAll(ctx)
	errs = append(errs, stopErr)
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return env.printResult(changedFiles, func() {
		for _, path := range changedFiles {
			env.out.PrintLine("Removed creatura from %s.", path)
		}
		env.out.PrintLine("The node is stopped. This cell's keys and ledger are still in %s.", env.home)
	})
}
