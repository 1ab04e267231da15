package cli

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hook"
	"creatura/cmd/internal/hosts"
	"creatura/cmd/internal/mcp"
	"creatura/node/api"
)

// validateGoalSource accepts an empty source, which means the command's default.
func validateGoalSource(source string, validSources ...string) error {
	if source == "" || slices.Contains(validSources, source) {
		return nil
	}
	return api.Errorf(api.Usage, "invalid --goal %.40q: must be %s", source, strings.Join(validSources, " or "))
}

func listInstalledHosts() []hosts.Host {
	return slices.DeleteFunc(hosts.ListHosts(), func(host hosts.Host) bool { return !host.IsPresent() })
}

// selectHosts returns the host tools with the given names or, if there are no names, the installed ones.
func selectHosts(names []string) ([]hosts.Host, error) {
	if len(names) == 0 {
		return listInstalledHosts(), nil
	}
	var selectedHosts []hosts.Host
	for _, name := range names {
		host, found := hosts.FindHost(name)
		if !found {
			const format = "unknown host tool %.40q; the supported tools are: %s"
			return nil, api.Errorf(api.Usage, format, name, formatHostNames(hosts.ListHosts()))
		}
		selectedHosts = append(selectedHosts, host)
	}
	return selectedHosts, nil
}

func formatHostNames(hostTools []hosts.Host) string {
	names := make([]string, len(hostTools))
	for i, host := range hostTools {
		names[i] = host.Name
	}
	return strings.Join(names, ", ")
}

type mcpOptions struct{ hostTool string }

func newMCPCommand(env *environment) *cobra.Command {
	opts := new(mcpOptions)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Run the MCP server on stdin and stdout",
		Long:  "`creatura setup` registers this command with the host tools.",
		RunE:  env.bindOptions(runMCP, opts),
	}
	cmd.Flags().StringVar(&opts.hostTool, "tool", "", "the `name` of the host tool that starts the server")
	return cmd
}

func runMCP(ctx context.Context, env *environment, opts *mcpOptions) error {
	projectDirectory, err := os.Getwd()
	if err != nil {
		return err
	}
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	runtime.GOMAXPROCS(1) // The server only forwards calls, and waking a second thread takes longer than a call.
	server := &mcp.Server{
		Home:      env.home,
		Client:    env.client,
		HostTool:  opts.hostTool,
		Directory: projectDirectory,
		Version:   env.version,
	}
	err = server.Run(ctx, env.stdin, env.stdout)
	isInterrupted := ctx.Err() != nil
	if isInterrupted {
		return nil
	}
	return err
}

func newCellHookCommand() *cobra.Command {
	return newHookHelpCommand("hook", "Record one event of a host tool, read from stdin",
		"`creatura setup` configures the host tools to run this. It prints nothing and always exits 0, so that\n"+
			"it cannot block an agent.")
}

func newHookCommand(*environment) *cobra.Command {
	return newParentCommand("hook", "Hooks that send information to an agent, installed by `creatura setup`",
		newHookHelpCommand("attention", "Add the channels that have unread messages to the agent's context",
			"It prints nothing if there is nothing to report."),
		newHookHelpCommand("guard", "Deny the first edit of a file that another worker has reserved or recently edited",
			"A second attempt is allowed. If the hook fails, the edit is allowed."),
		newHookHelpCommand("ask", "Put an open dialog in the inbox, and pass its answer to the host tool",
			"Without a signed answer it prints nothing, which leaves the dialog as it is."),
		newHookHelpCommand("approve", "Put a prompt of a run in the inbox, and wait for its answer",
			"Outside a run it does nothing. Only Codex needs it."),
		newHookHelpCommand("wake", "Wake an idle session when it is mentioned or assigned a task",
			"Only `creatura setup --wake` installs this hook."))
}

// newHookHelpCommand provides only the help of a hook. Package hook runs it, without cobra.
func newHookHelpCommand(name, summary, description string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Long: description, Run: func(*cobra.Command, []string) {}}
	hook.DescribeFlags(cmd.Flags())
	return cmd
}
