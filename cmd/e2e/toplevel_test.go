package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

func TestTopLevelCommandsWorkAcrossTwoCells(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	laptop := newVessel(t, "laptop")
	laptop.Run("join", e2etest.RunJSON[api.Invitation](desk, "invite").Token)

	claimID := e2etest.RunJSON[api.Entry](desk, "claim", "--goal", "Fix the build").ID.String()
	desk.Run("progress", "--row", "The linker fails")
	desk.Run("handoff", "--reason", "It needs the laptop")
	desk.Run("warn", "--text", "main is frozen")
	const content = "linker output\n"
	var sharedFile api.File
	shareOutput := desk.RequireSuccess(desk.TryRunWithInput(content, "share", "-", "--name", "build.log", "--json"))
	ledgertest.RequireNoError(t, json.Unmarshal([]byte(shareOutput), &sharedFile))
	e2etest.WaitForConvergence(desk, laptop)

	laptop.Run("resume", claimID)
	laptop.Run("fetch", sharedFile.ID.String())
	laptop.Run("release", "--evidence", "The build passes")

	var actualKinds []string
	for _, entry := range e2etest.RunJSON[[]api.Entry](laptop, "cell", "ledger", "--path", claimID) {
		actualKinds = append(actualKinds, entry.Kind)
	}
	expectedKinds := []string{"claim", "progress", "handoff", "resume", "release"}
	if !slices.Equal(actualKinds, expectedKinds) {
		t.Errorf("the claim's entries are %q, expected %q", actualKinds, expectedKinds)
	}
	actualContent, err := os.ReadFile(laptop.Path("build.log"))
	ledgertest.RequireNoError(t, err)
	if string(actualContent) != content {
		t.Errorf("the fetched file contains %q, expected %q", actualContent, content)
	}
	if output := laptop.Run("who"); !strings.Contains(output, "main is frozen") {
		t.Errorf("who printed %q, expected the warning", output)
	}
}
