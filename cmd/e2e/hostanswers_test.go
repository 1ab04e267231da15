//go:build hosts

package e2e

import (
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

var answerableHostNames = []string{"claude", "codex", "opencode"}

// askToAppend opens the permission dialog of a command that appends a line to the file name.
func (s *interactiveSession) askToAppend(name string) {
	call := s.newAskingCall()
	maps.Copy(call.input.(arguments), s.newShellCall("echo x >> "+name).input.(arguments))
	s.submit("Write "+name, call)
	s.waitForPermissionDialog()
}

// readResult returns the content of the file name, or "" if it does not exist.
func (s *interactiveSession) readResult(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.directory, name))
	return string(content)
}

func (s *interactiveSession) answerPrompt(kind api.ItemKind, summary string, flags ...string) e2etest.Result {
	s.t.Helper()
	var item api.InboxItem
	waitUntil(s.t, "the prompt is answerable", func() bool {
		item = waitForItem(s.viewer, kind, summary)
		return item.IsAnswerable
	})
	result := tryAnswer(s.viewer, item, flags...)
	s.viewer.RequireSuccess(result)
	waitForInbox(s.viewer, "1 finished")
	return result
}

func (s *interactiveSession) newQuestionCall() toolCall {
	question := arguments{"question": "Which database?", "header": "DB", "options": []arguments{
		{"label": "SQLite", "description": "Small"}, {"label": "Postgres", "description": "Large"},
	}}
	switch s.name {
	case "claude":
		question["multiSelect"] = false
	case "codex":
		question["id"] = "db"
	}
	name := map[string]string{"claude": "AskUserQuestion", "codex": "request_user_input", "opencode": "question"}[s.name]
	return toolCall{name, arguments{"questions": []arguments{question}}}
}

// startNtfy runs a real ntfy server. It returns a destination, and a function that counts its notices.
func startNtfy(t *testing.T, vessel *e2etest.Vessel) (string, func() int) {
	address := filepath.Base(e2etest.NewLoopbackAddress()) + ":2586"
	server := vessel.NewProgramCommand(
		filepath.Join(os.Getenv("CREATURA_TEST_HOSTS"), "ntfy"),
		"serve",
		"--listen-http",
		address,
	)
	requireNoError(t, server.Start())
	t.Cleanup(func() { e2etest.KillProcess(server) })
	return "ntfy://" + address + "/agents?scheme=http", func() int {
		request, err := http.NewRequestWithContext(
			t.Context(),
			http.MethodGet,
			"http://"+address+"/agents/json?poll=1",
			nil,
		)
		requireNoError(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.Count(string(body), "on desk asks for a permission")
	}
}

func TestHostTakesAnswersFromAnotherCell(t *testing.T) {
	for _, name := range answerableHostNames {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name)
			enableAnswers(session.vessel, session.viewer)
			destination, countNotices := startNtfy(t, session.viewer)
			session.viewer.Run("notify", "add", destination, "--delay", "1s", "--kind", "permission")

			session.askToAppend("allowed")
			waitUntil(t, "ntfy has the notice", func() bool { return countNotices() > 0 })
			session.answerPrompt(api.ItemPermission, "allowed", "--allow")
			assertEqual(t, "the result of allow", session.readResult("allowed"), "x\n")
			assertEqual(t, "the number of notices", countNotices(), 1)

			session.askToAppend("denied")
			session.answerPrompt(api.ItemPermission, "denied", "--deny", "--message", "Use the giraffe")
			assertEqual(t, "the result of deny", session.readResult("denied"), "")
			assertEqual(t, "the model has the message", session.hasReceived("Use the giraffe"), true)

			checkCompetingAnswers(session)
			checkChoice(session)
		})
	}
}

func checkCompetingAnswers(session *interactiveSession) {
	t := session.t
	session.askToAppend("local")
	item := waitForItem(session.viewer, api.ItemPermission, "local")
	session.press("\r")
	waitForInbox(session.viewer, "1 finished")
	assertFails(t, tryAnswer(session.viewer, item, "--deny"), 4, "may have been answered")
	assertEqual(t, "the result of a local answer", session.readResult("local"), "x\n")

	session.askToAppend("both")
	details := getItemDetails(t, session.viewer, "both")
	key := unlockKey(t, *details.ControlKey, testPassphrase)
	session.press("\r")
	if err := sendApproval(t, session.viewer, key, details, nil); err != nil {
		assertRejected(t, "the second of two answers", err, "too late")
	}
	waitForInbox(session.viewer, "1 finished")
	assertEqual(t, "the result of two answers", session.readResult("both"), "x\n")
}

func checkChoice(session *interactiveSession) {
	if session.name == "codex" { // It asks questions only in plan mode.
		session.submit("/plan")
	}
	session.submit("Ask me", session.newQuestionCall())
	session.terminal.WaitForText("Postgres")
	result := session.answerPrompt(api.ItemQuestion, "Which database?", "--choice", "Redis, please")
	assertSubstrings(session.t, result.Stderr, "2. Postgres: Large")
	assertEqual(session.t, "the model has the choice", session.hasReceived("Redis, please"), true)
}

func TestHostEditIsShownAndAllowedThroughHub(t *testing.T) {
	for _, name := range answerableHostNames {
		t.Run(name, func(t *testing.T) {
			desk, laptop, _ := newRelayedPair(t)
			session := newInteractiveSessionOn(t, desk, laptop, name)
			session.env = append(session.env, `OPENCODE_PERMISSION={"edit":"ask"}`)
			session.launch()
			enableAnswers(session.vessel, session.viewer)
			session.submit("Write it", session.newWriteCall("greeting.txt"))
			result := session.answerPrompt(api.ItemPermission, "greeting.txt", "--allow")
			assertSubstrings(t, result.Stderr, "greeting.txt", "hello")
			assertEqual(t, "the file", session.readResult("greeting.txt"), "hello\n")
		})
	}
}

func TestHostDialogWorksWithFrozenOrKilledNode(t *testing.T) {
	for _, name := range answerableHostNames {
		t.Run(name, func(t *testing.T) {
			session := startInteractiveSession(t, name)
			nodePID := session.vessel.GetStatus().PID
			session.askToAppend("killed")
			waitForItem(session.viewer, api.ItemPermission, "killed")
			requireNoError(t, syscall.Kill(nodePID, syscall.SIGKILL))
			session.press("\r")
			waitUntil(t, "the command has run", func() bool { return session.readResult("killed") != "" })

			nodePID = session.vessel.StartNode().PID
			session.waitForState("after a restart", api.StateIdle)
			requireNoError(t, syscall.Kill(nodePID, syscall.SIGSTOP))
			defer func() { _ = syscall.Kill(nodePID, syscall.SIGCONT) }()
			session.askToAppend("frozen")
			session.press("\r")
			waitUntil(t, "the command has run", func() bool { return session.readResult("frozen") != "" })
		})
	}
}
