package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"creatura/node/api"
)

// webhook records the notices that it accepts.
type webhook struct {
	url       string
	mu        sync.Mutex
	bodies    []string
	isFailing bool
}

func startWebhook(t *testing.T) *webhook {
	hook := new(webhook)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hook.mu.Lock()
		defer hook.mu.Unlock()
		if hook.isFailing {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		hook.bodies = append(hook.bodies, string(body))
	}))
	t.Cleanup(server.Close)
	hook.url = "generic+" + server.URL + "/secret-topic"
	return hook
}

func (h *webhook) setFailing(isFailing bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isFailing = isFailing
}

func (h *webhook) waitForNotices(t *testing.T, count int) (bodies []string) {
	t.Helper()
	waitUntil(t, "the notices have arrived", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		bodies = slices.Clone(h.bodies)
		return len(bodies) >= count
	})
	return bodies
}

func TestEachItemGetsOneNoticeDespiteFailuresAndRestarts(t *testing.T) {
	desk, laptop := newCellPair(t)
	plain, detailed, delayed := startWebhook(t), startWebhook(t), startWebhook(t)
	laptop.Run("notify", "add", plain.url, "--delay", "0s")
	laptop.Run("notify", "add", detailed.url, "--delay", "2s", "--details")
	laptop.Run("notify", "add", delayed.url, "--delay", "1h")
	laptop.AssertFails(2, "shoutrrr URL", "notify", "add", "nonsense://x")
	startPromptedAgent(desk, "first").openShellDialog(privateCommand)
	const firstNotice = "claude on desk asks for a permission"
	assertEqual(t, "the notices", plain.waitForNotices(t, 1), []string{firstNotice})
	assertSubstrings(t, detailed.waitForNotices(t, 1)[0], privateCommand)

	plain.setFailing(true)
	startPromptedAgent(desk, "second").sendEvent("Stop")
	startPromptedAgent(desk, "third").sendEvent("StopFailure", "error", "billing_error")
	waitForInbox(laptop, "1 permission, 1 failed, 1 finished")
	waitForFinding(laptop, "notify", api.SeverityError, "502")
	laptop.Run("node", "stop")
	plain.setFailing(false)
	laptop.StartNode()
	assertEqual(t, "the notices after a restart", plain.waitForNotices(t, 2),
		[]string{firstNotice, "claude on desk has failed\nclaude on desk has finished its turn"})
	assertEqual(t, "the notices before their delay", len(delayed.waitForNotices(t, 0)), 0)

	laptop.Run("notify", "test")
	assertEqual(t, "the test notice", delayed.waitForNotices(t, 1), []string{"This is a test notice."})
	if output := laptop.Run(
		"notify",
		"list",
	) + laptop.Run(
		"cell",
		"ledger",
		"--json",
	); strings.Contains(
		output,
		"secret-topic",
	) {
		t.Errorf("the URL is shown: %s", output)
	}
	laptop.Run("notify", "remove", plain.url)
	laptop.AssertFails(4, "no such destination", "notify", "remove", plain.url)
}

func TestUpOffersDesktopNotices(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a test replace the desktop")
	}
	t.Parallel()
	desk := newVessel(t, "desk")
	writeFile(desk, "bin/notify-send", "#!/bin/sh\necho \"$@\" >>"+desk.Path("notices")+"\n")
	requireNoError(t, os.Chmod(desk.Path("bin/notify-send"), 0o700)) //nolint:gosec // It must be executable.
	up := desk.NewCommand("up", "--yes")
	up.Env = append(
		up.Env,
		"DISPLAY=:99",
		"PATH="+desk.Path("bin"),
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+desk.Path("none"),
	)
	desk.RequireSuccess(desk.RunCommand(up))
	desk.Run("notify", "test", "desktop")
	assertSubstrings(t, readFile(t, desk.Path("notices")), "This is a test notice.")
}
