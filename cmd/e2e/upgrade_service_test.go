//go:build upgrade && unix

package e2e

import (
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestUpgradeKeepsNodeUnderServiceOfOldVersion(t *testing.T) {
	t.Parallel()
	for name, useNewBinary := range map[string]func(*e2etest.Vessel){
		"command": func(desk *e2etest.Vessel) { desk.Run("who") },
		"hook":    func(desk *e2etest.Vessel) { startAgent(desk, "session", desk.Dir).sendPrompt() },
	} {
		t.Run(name, func(t *testing.T) {
			desk := newServiceVessel(t, oldVersion.findBinary(t))
			runServiceCommand(desk, "install")
			oldPID := waitForSupervisedNode(desk, 0)
			desk.Claim("Before the upgrade")

			replaceProgram(desk, binaryPath)
			useNewBinary(desk)
			pid := waitForSupervisedNode(desk, oldPID)
			desk.WaitForState("Before the upgrade", api.StateWorking)
			assertEqual(t, "the pid after another command", desk.GetStatus().PID, pid)
			assertEqual(t, "restart count", countServiceRestarts(desk), 1)

			runServiceCommand(desk, "remove")
			assertEqual(t, "the node runs without its service", desk.GetStatus().IsRunning, false)
		})
	}
}
