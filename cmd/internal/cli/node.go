package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/ledger/disk"
	"creatura/node"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
)

func newNodeCommand(env *environment) *cobra.Command {
	return newParentCommand("node", "Control the background process that keeps this cell online",
		newNodeRunCommand(env), newNodeStartCommand(env), newNodeStopCommand(env), newNodeStatusCommand(env),
		newSuperviseCommand(env))
}

type nodeRunOptions struct{ isBackground bool }

func newNodeRunCommand(env *environment) *cobra.Command {
	opts := new(nodeRunOptions)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the node in the foreground",
		Long:  "Other commands start it in the background when they need it.",
		RunE:  env.bindOptions(runNode, opts),
	}
	cmd.Flags().BoolVar(&opts.isBackground, "background", false, "log to the home, and exit 0 if a node is running")
	_ = cmd.Flags().MarkHidden("background")
	return cmd
}

func runNode(ctx context.Context, env *environment, opts *nodeRunOptions) error {
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	build := api.Build{Version: env.version}
	if program := client.FindCurrentProgram(env.version); program != nil {
		build = program.Build
	}
	logOutput := env.stderr
	if opts.isBackground {
		logFile, err := disk.OpenLog(env.home.LogPath())
		if err != nil {
			return err
		}
		logOutput = logFile
	}
	err := node.Run(ctx, env.home, build, slog.New(slog.NewTextHandler(logOutput, nil)))
	if !errors.Is(err, home.ErrLocked) {
		return err
	}
	if opts.isBackground {
		return nil // Another command started a node first.
	}
	return api.Errorf(api.Conflict, "%v; stop it first with `creatura node stop`", err)
}

func newNodeStartCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "start",
		Short: "Start the node in the background, unless it is running",
		RunE:  env.bind(runNodeStart),
	}
}

func runNodeStart(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.GetStatus, api.None{}, func(status api.NodeStatus) {
		printNodeStatus(env.out, status)
	})
}

func newNodeStopCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the node",
		Long:  "The next command or hook starts it again.",
		RunE:  env.bind(runNodeStop),
	}
}

func runNodeStop(ctx context.Context, env *environment) error {
	wasRunning, err := env.client.StopAll(ctx)
	if err != nil {
		return err
	}
	status := newStoppedStatus()
	return env.printResult(status, func() {
		if wasRunning {
			env.out.PrintLine("The node has stopped.")
		} else {
			printNodeStatus(env.out, status)
		}
	})
}

func newNodeStatusCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show whether the node is running, with its addresses and connections",
		RunE:  env.bind(runNodeStatus),
	}
}

func runNodeStatus(ctx context.Context, env *environment) error {
	passiveClient := env.newPassiveClient()
	defer passiveClient.Close()
	status, err := client.Call(ctx, passiveClient, api.GetStatus, api.None{})
	if errors.Is(err, client.ErrNotRunning) || api.HasCode(err, api.NoCell) {
		status = newStoppedStatus()
	} else if err != nil {
		return err
	}
	return env.printResult(status, func() { printNodeStatus(env.out, status) })
}

// newStoppedStatus returns a status whose lists encode as empty JSON arrays, not null.
func newStoppedStatus() api.NodeStatus {
	return api.NodeStatus{Addrs: []string{}, Peers: []api.Peer{}}
}

func printNodeStatus(out *terminal.Screen, status api.NodeStatus) {
	if !status.IsRunning {
		out.PrintLine("The node is not running.")
		return
	}
	uptime := terminal.FormatAge(status.StartedAt)
	out.PrintLine("The node is running: %s, pid %d, up %s.", status.Version, status.PID, uptime)
	for _, addr := range status.Addrs {
		out.PrintLine("  %s", addr)
	}
	if len(status.Peers) > 0 {
		out.PrintLine("")
		out.PrintTable(buildPeerTable(status.Peers))
	}
}
