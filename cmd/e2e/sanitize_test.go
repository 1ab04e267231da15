package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger/ledgertest"
	"creatura/node/api"
)

// fakeToken looks like a GitHub token. It is split so that secret scanners do not match this file.
const fakeToken = "ghp_" + "R4nd0mT0k3nV4lu3F0rT3st1ngOnly9xQ7zK"

func TestOutputEscapesControlCharacters(t *testing.T) {
	desk, laptop := newCellPair(t)
	const malicious = "a\x1b]0;title\x07b\x1b[2Jc\u009b1md\u202ee\r \nSTATE forged"
	claim := desk.Claim(malicious, "--branch", malicious, "--repo", "r\x1b[31m", "--tool", malicious,
		"--session", malicious)
	desk.Run("cell", "progress", "--claim", claim, "--row", malicious, "--blocked")
	desk.Run("cell", "warn", "--text", malicious)
	desk.Claim("another")
	laptop.WaitForState(malicious, api.StateBlocked) // JSON output preserves the text
	e2etest.WaitForConvergence(desk, laptop)
	output := laptop.Run("who") + laptop.Run("cell", "ledger") +
		desk.TryRun("cell", "release", "--evidence", "e").Stderr
	if strings.ContainsAny(output, "\x1b\x07\u009b\u202e\r") || strings.Contains(output, "\nSTATE forged") {
		t.Errorf("the output contains terminal control sequences: %q", output)
	}
	desk.AssertFails(2, "the limit is", "cell", "claim", "--goal", strings.Repeat("x", api.MaxTextBytes+1))
}

func TestCommandTextIsScrubbed(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()

	claim := desk.Claim("use "+fakeToken, "--repo", "https://dev:"+fakeToken+"@example.com/dev/shop",
		"--branch", fakeToken)
	desk.Run("cell", "progress", "--claim", claim, "--row", fakeToken)
	desk.Run("cell", "handoff", "--claim", claim, "--reason", fakeToken)
	desk.Run("cell", "release", "--claim", claim, "--evidence", fakeToken)
	desk.Run("cell", "warn", "--text", fakeToken)
	assertEqual(t, "the ledger has the token", strings.Contains(desk.Run("cell", "ledger", "--json"), fakeToken), false)
	assertNoFileContains(t, desk.Dir, fakeToken)
}

func TestSecretsAreScrubbedFromEveryInput(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	// Each is fake, and split so that secret scanners do not match this file.
	secrets := [][2]string{
		{"ghp_", "R4nd0mT0k3nV4lu3F0rT3st1ngOnly9xQ7zK"},
		{"AKIA", "QX7RZ3NB5KWM2PLT"},
		{"xoxb-", "2950184736201-4830192746510-hT7xQ2mVb9LpZ4cWn8KdY3sR"},
		{"sk_live_", "8Hq2Lx9Vb4Nc7Zt1Mw5Kd3Rp"},
		{"glpat-", "x7Qm2Vb9Lp4Zc8Wn3KdY"},
		{"AIza", "SyD8hQ2Lx9Vb4Nc7Zt1Mw5Kd3Rp6Tj0UfGe"},
		{"npm_", "h7xq2mvb9lpz4cwn8kdy3sr6tj0ufge5a1bc"},
		{"postgres://app:", "s3cr3tPassw0rdX@db.example.com/app"},
		{"Authorization: Bearer ", "f9Kq2Lx7Vb4Nc8Zt1Mw5Kd3Rp"},
		{
			"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.",
			"eyJzdWIiOiIxMjM0NTY3ODkwIiwibiI6IngifQ.q8Hq2Lx9Vb4Nc7Zt1Mw5Kd3Rp6Tj0UfGe",
		},
		{"API_KEY=", "q8Hq2Lx9Vb4Nc7Zt1Mw5"},
		{"sk-ant-api03-", strings.Repeat("q8Hq2Lx9Vb4Nc7Zt1Mw5Kd3Rp6Tj0Uf", 3) + "AA"},
	}
	const ordinaryText = "commit 3f786850e387550fdab836ed7e6dc881de23001b of 0a2d6f41-3e0e-41f2-b99d-f05dd2e07e00 " +
		"in src/auth/token_store.go"
	var fragments []string
	// The lock keeps the node from starting, so the events stay in the spool.
	unlock, err := desk.Home().Lock(t.Context(), ledgertest.DefaultTimeout)
	requireNoError(t, err)
	for i, secret := range secrets {
		text := "use " + secret[0] + secret[1] + " now"
		fragments = append(fragments, secret[1][:15])
		const eventFormat = `{"session_id":"s%d","cwd":"/tmp","hook_event_name":"UserPromptSubmit","prompt":%q}`
		desk.TryRunWithInput(fmt.Sprintf(eventFormat, i, text), "cell", "hook", "--goal", "prompt")
		writeFile(desk, fmt.Sprint(claudeHistoryDirectory, i, ".jsonl"),
			formatClaudeTurn(fmt.Sprint(i), "2026-01-02T16:00:00Z", text))
	}
	assertNoFileContains(t, string(desk.Home()), fragments...)
	unlock()
	imported := e2etest.RunJSON[api.HistoryImported](desk, "history", "import", "--goal", "prompt")
	assertEqual(t, "imported sessions", imported.SessionCount, len(secrets))
	text := ordinaryText
	for _, secret := range secrets {
		text += "\n" + secret[0] + secret[1]
	}
	for _, command := range [][]string{
		{"cell", "claim", "--goal"}, {"channel", "post", "team"}, {"memory", "put", "fleet/note"},
		{"task", "add", "--goal"}, {"cell", "warn", "--text"},
		{"register", "add", "team", "--attendee", "desk", "--note"},
	} {
		desk.Run(append(command, text)...)
	}
	ledgerJSON := desk.Run("cell", "ledger", "--json")
	writeFile(desk, ".creatura/entries", ledgerJSON)
	assertNoFileContains(t, string(desk.Home()), fragments...)
	assertEqual(t, "bodies that keep the ordinary text", strings.Count(ledgerJSON, `"`+ordinaryText) >= 6, true)
}

func TestTokenInRemoteURLIsNotStored(t *testing.T) {
	t.Parallel()

	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	for index, url := range []string{
		"https://example.com/" + fakeToken + "/shop", "https://example.com/shop?a=@" + fakeToken,
	} {
		runScript(desk, "git remote set-url origin '"+url+"'")
		session := startAgent(desk, fmt.Sprint("session-", index), shop)
		session.sendPrompt()
		session.reportEdit("README.md")
		desk.RunIn(shop, "reserve", fmt.Sprint("src", index))
	}
	desk.Run("node", "stop")
	assertEqual(t, "files with the token",
		e2etest.FindFilesContaining(t, string(desk.Home()), fakeToken, strings.ToLower(fakeToken)), nil)
}

func TestCommandsReportMaskedText(t *testing.T) {
	t.Parallel()
	text := "deploy with " + fakeToken
	desk := newVessel(t, "desk").Init()
	for _, command := range [][]string{
		{"cell", "claim", "--goal"}, {"cell", "progress", "--row"}, {"cell", "warn", "--text"},
		{"channel", "post", "team"}, {"memory", "put", "fleet/deploy"}, {"task", "add", "--goal"},
	} {
		masked := desk.TryRun(slices.Concat(command, []string{text})...)
		if masked.ExitCode != 0 || strings.Count(masked.Stderr, "[secret]") != 1 {
			t.Errorf("%q does not report the masking once: %+v", command, masked)
		}
	}
	assertEqual(t, "stderr for ordinary text", desk.TryRun("cell", "warn", "--text", "main is frozen").Stderr, "")
}

func TestCredentialIsRejectedAsAName(t *testing.T) {
	t.Parallel()

	desk := newVessel(t, "desk").Init()
	desk.AssertFails(2, "credential", "memory", "put", "fleet/"+fakeToken, "text")
	desk.AssertFails(2, "credential", "channel", "create", fakeToken)
	desk.AssertFails(2, "credential", "memory", "create", fakeToken, "--class", "group")
}
