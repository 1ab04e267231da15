package hosts

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/pelletier/go-toml/v2"

	"creatura/cmd/internal/hosts/tomledit"
)

const (
	codexServersKey = "mcp_servers"
	// codexForwardedVariables are those that the server needs to start the node. Codex passes almost none by default.
	codexForwardedVariables = `["CREATURA_LISTEN", "CREATURA_MDNS", "CREATURA_MACHINE_ID_FILE"]`
)

// codexConfig is a decoded config.toml.
type codexConfig struct {
	// server is creatura's MCP server, or nil if there is none.
	server map[string]any
	// otherSettings is the canonical encoding of all other keys.
	otherSettings string
}

func decodeCodexConfig(text string) (codexConfig, error) {
	root := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &root); err != nil {
		return codexConfig{}, fmt.Errorf("not valid TOML: %w", err)
	}
	servers, isTable := root[codexServersKey].(map[string]any)
	if !isTable && root[codexServersKey] != nil {
		return codexConfig{}, fmt.Errorf("key %q is not a table", codexServersKey)
	}
	server, isTable := servers[serverName].(map[string]any)
	if !isTable && servers[serverName] != nil {
		return codexConfig{}, fmt.Errorf("key %q is not a table", codexServersKey+"."+serverName)
	}
	delete(servers, serverName)
	if len(servers) == 0 {
		delete(root, codexServersKey)
	}
	otherSettings, err := toml.Marshal(root)
	if err != nil {
		return codexConfig{}, err
	}
	return codexConfig{server: server, otherSettings: string(otherSettings)}, nil
}

// verifyEdit fails unless editedText is valid and differs from c only in creatura's server.
func (c codexConfig) verifyEdit(editedText string) error {
	edited, err := decodeCodexConfig(editedText)
	if err != nil || edited.otherSettings != c.otherSettings {
		return errors.New("unsupported layout of mcp_servers: write each server as [mcp_servers.NAME]")
	}
	return nil
}

func installCodexServer(text string, plan Plan) (string, error) {
	config, err := decodeCodexConfig(text)
	if err != nil {
		return "", err
	}
	args := plan.buildServerArgs(codexName)
	var decodedArgs []any
	for _, arg := range args {
		decodedArgs = append(decodedArgs, arg)
	}
	// A new key is inserted directly below the table's header, so the keys are listed in reverse order.
	fields := []struct {
		key, source string
		isCurrent   bool
	}{
		{"env_vars", codexForwardedVariables, config.server != nil},
		{"args", quoteJSON(args), reflect.DeepEqual(config.server["args"], decodedArgs)},
		{"command", quoteJSON(plan.Program), config.server["command"] == plan.Program},
	}
	for _, field := range fields {
		if field.isCurrent {
			continue
		}
		text, err = tomledit.SetValue(text, []string{codexServersKey, serverName, field.key}, field.source)
		if err != nil {
			return "", err
		}
	}
	return text, config.verifyEdit(text)
}

func removeCodexServer(text, _ string) (string, error) {
	config, err := decodeCodexConfig(text)
	if err != nil {
		return "", err
	}
	text, err = tomledit.RemoveKey(text, []string{codexServersKey, serverName})
	if err != nil {
		return "", err
	}
	return text, config.verifyEdit(text)
}
