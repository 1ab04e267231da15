package client

import (
	"context"
	"os/exec"
	"time"

	"creatura/ledger/disk"
)

// restartCommandTimeout limits the delay that an unresponsive service manager causes a hook.
const restartCommandTimeout = 2 * time.Second

// restartService has the service manager start the node, so that it stays supervised after an upgrade or a stop. It
// returns false if the home has no service that runs this program, or the command fails, as it does in a sandbox.
func (c *Client) restartService() (childNode, bool) {
	service := c.home.LoadService()
	if service == nil || !disk.IsSameFile(service.Program, c.program.Path) {
		return childNode{}, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), restartCommandTimeout)
	defer cancel()
	if exec.CommandContext(ctx, service.RestartCommand[0], service.RestartCommand[1:]...).Run() != nil {
		return childNode{}, false
	}
	// The service's process cannot be waited for, so its start counts as failed once the start marker is stale.
	exited := make(chan error)
	time.AfterFunc(startMarkerTTL, func() { close(exited) })
	return childNode{exited: exited}, true
}
