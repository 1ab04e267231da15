package hosts

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"creatura/ledger/codec"
)

const (
	codexQueryTimeout = 5 * time.Second
	// codexListRequestID is the ID of the hooks/list request in codexRequestsFormat.
	codexListRequestID  = 2
	codexRequestsFormat = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"creatura","version":"1"}}}
{"method":"initialized"}
{"id":%d,"method":"hooks/list","params":{"cwds":[%s]}}
`
)

// diagnoseCodexHooks checks that the user has approved all hooks and disabled none. It queries Codex, because only
// Codex can verify the hash of a hook. If the query fails, it checks that config.toml has a hash for each.
func diagnoseCodexHooks(ctx context.Context, file hookDocument) (problem, fix string) {
	configDirectory := filepath.Dir(file.path)
	configPath := filepath.Join(configDirectory, codexConfigFileName)
	hooks := listInstalledHooks(file.Document, codexName, "")
	statuses, err := queryCodexHooks(ctx, configDirectory)
	isTrusted := err == nil || hasTrustRecords(configPath, hooks)
	for _, status := range statuses {
		if !hasCommand(hooks, status.Get("command").Str) {
			continue
		}
		if status.Get("enabled").Type == gjson.False {
			const format = "hooks.state.%q.enabled is false in %s, which turns that hook off"
			return fmt.Sprintf(format, status.Get("key").Str, configPath), "Enable it with /hooks in Codex."
		}
		isTrusted = isTrusted && status.Get("trustStatus").Str == "trusted"
	}
	if isTrusted {
		return "", ""
	}
	return "Codex does not trust the hooks, and skips them",
		"Start codex, and trust them when it asks you to review them."
}

// queryCodexHooks returns the status of each hook that `codex app-server` lists for directory.
func queryCodexHooks(ctx context.Context, directory string) ([]gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, codexQueryTimeout)
	defer cancel()
	server := exec.CommandContext(ctx, codexName, "app-server")
	server.WaitDelay = time.Second
	requests, err := server.StdinPipe()
	if err != nil {
		return nil, err
	}
	responses, err := server.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := server.Start(); err != nil {
		return nil, err
	}
	defer server.Wait()
	defer requests.Close() // The server exits at EOF.
	// A child of the killed server can keep the pipe open, so the timeout must also interrupt the read.
	cancelClose := context.AfterFunc(ctx, func() { _ = responses.Close() })
	defer cancelClose()

	fmt.Fprintf(requests, codexRequestsFormat, codexListRequestID, quoteJSON(directory))
	return readCodexHookList(responses)
}

func readCodexHookList(responses io.Reader) ([]gjson.Result, error) {
	lines := bufio.NewScanner(responses)
	lines.Buffer(nil, codec.MaxTextBytes)
	for lines.Scan() {
		response := gjson.Parse(lines.Text())
		if response.Get("id").Int() != codexListRequestID {
			continue
		}
		if !response.Get("result.data").Exists() {
			break
		}
		return response.Get("result.data.0.hooks").Array(), nil
	}
	return nil, errors.New("codex app-server returned no result for hooks/list")
}

func hasCommand(hooks []installedHook, command string) bool {
	return slices.ContainsFunc(hooks, func(installed installedHook) bool {
		return installed.command.text == command
	})
}

// hasTrustRecords reports whether the Codex config at configPath has a trusted hash for each of hooks.
func hasTrustRecords(configPath string, hooks []installedHook) bool {
	text, err := codec.ReadTextFile(configPath)
	if err != nil {
		return false
	}
	var config struct {
		Hooks struct {
			State map[string]struct {
				TrustedHash string `toml:"trusted_hash"`
			}
		}
	}
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		return false
	}
	// A key is FILE:EVENT:GROUP:HANDLER, with the event name in snake case.
	var trustedKeys []string
	for key, state := range config.Hooks.State {
		if state.TrustedHash != "" {
			trustedKeys = append(trustedKeys, strings.ReplaceAll(key, "_", ""))
		}
	}
	for _, hook := range hooks {
		suffix := fmt.Sprintf("hooks.json:%s:%d:%d", strings.ToLower(hook.event), hook.groupIndex, hook.handlerIndex)
		if !slices.ContainsFunc(trustedKeys, func(key string) bool { return strings.HasSuffix(key, suffix) }) {
			return false
		}
	}
	return true
}
