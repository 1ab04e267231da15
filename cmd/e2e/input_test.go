package e2e

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestInputFilesAcceptEditorEncodings(t *testing.T) {
	t.Parallel()
	toCRLF := strings.NewReplacer("\n", "\r\n").Replace
	wrapLines := func(text string) string { return regexp.MustCompile(`\S{37}`).ReplaceAllString(text, "$0\n    ") }
	for name, encode := range map[string]func(string) string{
		"CRLF and a BOM": func(text string) string { return "\ufeff" + toCRLF(text) },
		"blank lines":    func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", " \n\n") },
		"UTF-16": func(text string) string {
			encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
			encoded, _ := encoder.String(toCRLF(text))
			return encoded
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			desk := newVessel(t, "desk")
			laptop := newVessel(t, "laptop")
			joining := newVessel(t, "joining")
			server := newVessel(t, "server")
			writeFile(desk, ".creatura/config.toml", encode("# mine\nfiles_limit = '1GiB'\nmdns = false\n"))
			writeFile(desk, ".claude/settings.json", encode("{\n  \"theme\": \"dark\"\n}\n"))
			desk.Init().Run("setup", "claude", "--yes")
			waitForFinding(desk, "claude", api.SeverityOK, "")
			writeFile(desk, "request", encode(wrapLines(laptop.Run("cell", "request", "--out", "-"))))
			endorsement := desk.Run("cell", "endorse", "--yes", "--request", "request", "--out", "-")
			writeFile(laptop, "endorsement", encode(wrapLines(endorsement)))
			laptop.Run("cell", "accept", "--endorsement", "endorsement")
			joining.RunWithInput(encode(wrapLines(desk.CreateInvite()+"\n")), "cell", "join", "-")
			e2etest.WaitForConvergence(desk, laptop, joining)
			writeFile(server, "trust", encode(wrapLines(desk.Run("cell", "owner-key", "--out", "-"))))
			hub := &e2etest.Hub{Vessel: server, Addrs: []string{"/ip4/127.0.0.1/tcp/0"}}
			hub.Start()
			defer hub.Stop()
			desk.Run("hub", "add", hub.Addrs[0]+"\r\n")
		})
	}
}

// repeatingReader is an io.Reader that repeats a string and never returns EOF.
type repeatingReader string

func (r repeatingReader) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(r), len(p)/len(r)+1)), nil
}

func TestUnboundedInputIsRejectedWithinMemoryLimit(t *testing.T) {
	skipUnlessMemoryLimitsWork(t)
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	other := newVessel(t, "other")
	other.Run("cell", "request", "--out", "request")
	desk.Run("node", "start")
	for _, test := range []struct {
		vessel                             *e2etest.Vessel
		commandLine, prefix, expectedCause string
		filler                             repeatingReader
	}{
		{desk, "cell endorse --request - --out -", "", "larger than", "A"},
		{other, "cell accept --endorsement -", "", "larger than", "A"},
		{other, "cell join -", "creatura1", "larger than", "a"},
		{other, "owner restore -", "", "larger than", "a"},
		{desk, "hub run --trust - --data data", "", "larger than", "\n"},
		{desk, "channel post team -", "", "than", "a"},
		{desk, "memory put fleet/a -", "", "than", "a"},
		{desk, "cell import -", "creatura export\n\x01r", "over the limit", "\xff"},
		{desk, "cell import -", "creatura export\n\x01", "too many", "t\x00\x00\x00\x03abc"},
		{desk, "cell hook", `{"session_id":"s","prompt":"`, "", "a"},
		{desk, "cell hook", `{"tool_input":`, "", "["},
		{desk, "hook guard", `{"a":`, "", " "},
		{desk, "mcp", `{"jsonrpc":"2.0","id":1,"method":"`, "", "a"},
	} {
		args := append([]string{fmt.Sprint("--data=", 1536<<20), binaryPath}, strings.Fields(test.commandLine)...)
		cmd := test.vessel.NewProgramCommand("prlimit", args...)
		cmd.Stdin = io.MultiReader(strings.NewReader(test.prefix), test.filler)
		result := test.vessel.RunCommand(cmd)
		isHook := strings.Contains(test.commandLine, "hook") // only hooks must exit with code 0
		hasCrashed := result.ExitCode < 0 || strings.Contains(result.Stderr, "goroutine")
		if hasCrashed || isHook != (result.ExitCode == 0) || !strings.Contains(result.Stderr, test.expectedCause) {
			t.Errorf("%s exited with code %d and stderr %.300q", test.commandLine, result.ExitCode, result.Stderr)
		}
	}
	desk.Claim("afterwards")
}
