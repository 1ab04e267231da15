package e2e

import (
	"slices"
	"testing"

	"creatura/cmd/e2e/e2etest"
)

func TestExampleProgramPostsWaitingSession(t *testing.T) {
	desk, laptop := newCellPair(t)
	program, err := e2etest.BuildPackage(t.TempDir(), "creatura/docs/example")
	requireNoError(t, err)
	example := desk.NewProgramCommand(program)
	requireNoError(t, example.Start())
	defer e2etest.KillProcess(example)
	worker := startAgent(laptop, "s1", initRepository(laptop))
	worker.sendPrompt()
	worker.sendEvent("PermissionRequest")
	waitUntil(t, "the example has posted to the team channel", func() bool {
		return slices.Equal(readMessages(laptop, "team"), []string{`"shop (main)" is waiting on laptop.`})
	})
}
