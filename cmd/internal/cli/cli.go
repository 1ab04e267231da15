// Package cli implements the command line. It parses arguments, calls the node or a workflow, and prints the result.
//
// Each command has a constructor, newXCommand, which declares its help and binds its arguments and flags to an options
// struct, and a function, runX, which takes those options and the environment. root.go assembles the tree.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/hints"
	"creatura/node/api"
)

// The exit codes, which scripts rely on.
const (
	exitOK       = 0
	exitFailed   = 1
	exitUsage    = 2
	exitConflict = 3
	exitNotFound = 4
)

// Run executes the command line args, and returns the exit code.
func Run(args []string, version string, stdin io.Reader, stdout, stderr io.Writer) int {
	env := &environment{streams: newStreams(stdin, stdout, stderr), version: version}
	defer env.close()
	root := newRootCommand(env, args)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return exitOK
	}
	// newRunE converts the errors of commands to *api.Error, so any other error is cobra's, about usage.
	commandErr, ok := errors.AsType[*api.Error](err)
	if !ok {
		commandErr = newUsageError(cmd, err)
	}
	// Parsing may have failed before it reached --json.
	printError(env.streams, commandErr, env.isJSON || slices.Contains(args, "--json"))
	return getExitCode(commandErr.Code)
}

func newUsageError(cmd *cobra.Command, err error) *api.Error {
	singleLine := strings.Join(strings.Fields(err.Error()), " ")
	return &api.Error{Code: api.Usage, Message: fmt.Sprintf("%s; see `%s --help`", singleLine, cmd.CommandPath())}
}

func printError(s *streams, err *api.Error, isJSON bool) {
	message := hints.FormatForCLI(err)
	if !isJSON {
		s.errOut.PrintLine("creatura: %s", message)
		return
	}
	_ = json.NewEncoder(s.stderr).Encode(map[string]api.Error{"error": {Code: err.Code, Message: message}})
}

func getExitCode(code api.Code) int {
	switch code {
	case api.Usage, api.Ambiguous:
		return exitUsage
	case api.Conflict, api.NeedsConfirmation, api.Protected, api.OverlapsChannel:
		return exitConflict
	case api.NotFound, api.Expired:
		return exitNotFound
	}
	return exitFailed
}
