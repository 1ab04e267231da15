package controlkey

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"creatura/ledger/disk"
	"creatura/ledger/identity"
	"creatura/node/api"
)

// The defaults of RunLimits.
const (
	DefaultRunCount   = 2
	DefaultRunTimeout = 2 * time.Hour
	DefaultRunCostUSD = 10
)

// Policy is what a home has opted in to. Only a command on that computer writes it; no operation of the node does.
type Policy struct {
	Key       api.ControlKey `json:"key"`
	CanAnswer bool           `json:"answer"`
	Runs      RunPolicy      `json:"runs,omitzero"`
}

// RunPolicy is what a signed command may start. Without Repos, that is nothing.
type RunPolicy struct {
	Repos []RunRepo `json:"repos"`
	// Tools are names of host tools. The first is the default.
	Tools []string `json:"tools"`
	// SearchPath is the PATH of the shell that opted in. A node that runs as a service has a minimal one.
	SearchPath string `json:"path,omitempty"`
	RunLimits
}

// RunRepo is a clone in which runs may start.
type RunRepo struct {
	Name      string `json:"name"`
	Directory string `json:"directory"`
}

// RunLimits bound the number of concurrent runs, and the time and the cost of each.
type RunLimits struct {
	MaxCount   int           `json:"max_runs"`
	Timeout    time.Duration `json:"max_time"`
	MaxCostUSD float64       `json:"max_cost_usd"`
}

// LoadPolicy returns the zero policy, which permits nothing, if there is no file at path.
func LoadPolicy(path string) (Policy, error) {
	var policy Policy
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Policy{}, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &policy)
	}
	if err == nil && len(policy.Key.PublicKey) != len(identity.PublicKey{}) {
		err = errors.New("it has no valid public key")
	}
	if err != nil {
		return Policy{}, fmt.Errorf("reading %s: %w", path, err)
	}
	return policy, nil
}

// Save writes the policy to path.
func (p Policy) Save(path string) error {
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return disk.WriteFile(path, content, 0o600)
}
