package cli

import (
	"context"

	"github.com/spf13/cobra"

	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/client/workflow"
	"creatura/node/home"
)

// environment holds the dependencies that all commands share.
type environment struct {
	*streams
	version  string
	homeFlag string

	// These are set by bind, after the flags have been parsed.
	home   home.Home
	client *client.Client
	runner *workflow.Runner
}

// runE is the type of cobra.Command.RunE.
type runE = func(*cobra.Command, []string) error

// newRunE adapts a command that needs no home. It gives each error a code, which distinguishes it from cobra's.
func newRunE(run func(context.Context) error) runE {
	return func(cmd *cobra.Command, _ []string) error {
		if err := run(cmd.Context()); err != nil {
			return api.AsError(err)
		}
		return nil
	}
}

// bind adapts a command that has no options. It finds the home and creates a client before it calls run.
func (env *environment) bind(run func(context.Context, *environment) error) runE {
	return newRunE(func(ctx context.Context) error {
		cellHome, err := home.Find(env.homeFlag)
		if err != nil {
			return err
		}
		env.home = cellHome
		env.client = client.New(cellHome, client.FindCurrentProgram(env.version))
		env.runner = &workflow.Runner{Home: cellHome, Client: env.client, UI: env.streams}
		return run(client.WithWarningHandler(ctx, env.PrintWarning), env)
	})
}

// bindOptions is bind for a command that has options.
func (env *environment) bindOptions[T any](run func(context.Context, *environment, *T) error, opts *T) runE {
	return env.bind(func(ctx context.Context, env *environment) error { return run(ctx, env, opts) })
}

// newPassiveClient returns a client that neither starts nor replaces the node. The caller closes it.
func (env *environment) newPassiveClient() *client.Client {
	return client.New(env.home, nil)
}

// startNodeOnce starts the node, and returns a passive client, so that a lasting view does not undo `node stop`.
func (env *environment) startNodeOnce(ctx context.Context) (*client.Client, error) {
	if _, err := env.runner.Call(ctx, api.Drain, api.None{}); err != nil {
		return nil, err
	}
	return env.newPassiveClient(), nil
}

// callAndPrint runs an operation, and prints its response as JSON or with printText.
func (env *environment) callAndPrint[Req, Res any](
	ctx context.Context, method api.Method[Req, Res], request Req, printText func(Res),
) error {
	response, err := env.runner.Call(ctx, method, request)
	if err != nil {
		return err
	}
	return env.printResult(response, func() { printText(response) })
}

func (env *environment) close() {
	if env.client != nil {
		env.client.Close()
	}
}
