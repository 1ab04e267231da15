package e2e

import (
	"testing"
	"time"

	"creatura/cmd/e2e/e2etest"
)

func TestInterruptAtPassphrasePromptRestoresEcho(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	const script = `trap : INT; "$0" owner backup --out backup; stty -a | grep -o ' -\?echo ' | sed 's/.*/[&]/'; exec sleep 60`
	terminal := e2etest.NewTerminal(t, desk.NewProgramCommand("sh", "-c", script, binaryPath), 200, 24)
	terminal.WaitForText("assphrase")
	time.Sleep(200 * time.Millisecond) // The prompt is printed just before the echo is turned off.
	terminal.Type("\x03")
	terminal.WaitForText("[ echo ]")
}
