// Creatura shows who is working on what, across coding agents and computers.
package main

import (
	"os"

	"creatura/cmd/internal/cli"
	"creatura/cmd/internal/hook"
)

func main() {
	args := os.Args[1:]
	// Hooks bypass the command tree: they run on every tool call, and a usage error's exit code would block the agent.
	if handler := hook.FindHandler(args); handler != nil {
		os.Exit(handler.Run(args, getVersion(), os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(cli.Run(args, getVersion(), os.Stdin, os.Stdout, os.Stderr))
}
