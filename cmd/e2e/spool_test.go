package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"creatura/node/api"
	"creatura/node/client"
)

func TestSessionWithManyLargeClaimsEnds(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	large := startAgent(desk, "large", desk.Dir)
	large.sendPrompt()
	desk.Run("node", "start")
	node := desk.NewClient()
	for index := range 90 {
		request := api.ClaimRequest{Goal: fmt.Sprint(index, strings.Repeat(" long goal", 1500)), Session: "large"}
		_, err := client.Call(t.Context(), node, api.Claim, request)
		requireNoError(t, err)
	}

	large.sendEvent("SessionEnd")
	startAgent(desk, "next", initRepository(desk)).sendPrompt()
	open := desk.ListWork()
	assertEqual(t, "open claims", len(open), 1)
	assertEqual(t, "the open claim's session", open[0].Session, "next")
}

func TestUnreadableEventIsQuarantined(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	// Not even root can read a directory as a file.
	requireNoError(t,
		os.MkdirAll(filepath.Join(desk.Home().SpoolDirectory(), "00000000000000000001-UNREADAB.event"), 0o700))

	startAgent(desk, "next", initRepository(desk)).sendPrompt()
	assertEqual(t, "the next session's state", desk.GetState("shop (main)"), api.StateWorking)
	waitForFinding(desk, "events", api.SeverityError, "1 hook event")
}
