// Package hints words the next step of an error for the command line and for MCP.
package hints

import (
	"os"
	"strconv"

	"creatura/node/api"
)

// FormatForCLI returns the message of err, followed by its hint in terms of commands and flags.
func FormatForCLI(err error) string {
	failure := api.AsError(err)
	return appendHint(failure, getWording(failure.Hint.Action).cli)
}

// FormatForMCP returns the message of err, followed by its hint in terms of MCP tools and parameters.
func FormatForMCP(err error) string {
	failure := api.AsError(err)
	return appendHint(failure, getWording(failure.Hint.Action).mcp)
}

// appendHint expands template with the hint's arguments. A node of another version may send fewer than expected.
func appendHint(failure *api.Error, template string) string {
	if template == "" {
		return failure.Message
	}
	args := failure.Hint.Args
	return failure.Message + "; " + os.Expand(template, func(name string) string {
		position, err := strconv.Atoi(name)
		if err != nil || position < 1 || position > len(args) {
			return ""
		}
		return args[position-1]
	})
}
