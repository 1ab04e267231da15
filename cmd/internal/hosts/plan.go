package hosts

import (
	"cmp"
	"encoding/json"
	"runtime"
	"strings"
)

// Plan is the configuration that setup writes to a tool's settings.
type Plan struct {
	// Program is the path of the creatura executable.
	Program string
	// Home is the value of --home, or empty for the default home.
	Home string
	// GoalSource is the value of the recording hook's --goal flag, or empty to omit the flag.
	GoalSource string
	// IsWakeEnabled installs the hook that wakes an idle session.
	IsWakeEnabled bool
	// AllowsTools adds or removes the permissions for ListReportingTools. If it is nil, they stay as they are.
	AllowsTools *bool

	// goos is the operating system of the tool. If it is empty, that is runtime.GOOS.
	goos string
}

func (p Plan) getOS() string { return cmp.Or(p.goos, runtime.GOOS) }

// BackgroundFlag marks the command of a recording hook that the tool does not wait for, so that other hooks can find
// its process.
const BackgroundFlag = "background"

// hookJob is the subcommand that a hook runs.
type hookJob string

const (
	recordJob    hookJob = "cell hook"
	attentionJob hookJob = "hook attention"
	guardJob     hookJob = "hook guard"
	askJob       hookJob = "hook ask"
	// approveJob is askJob for a run in a tool whose askJob is asynchronous, and so cannot answer.
	approveJob hookJob = "hook approve"
	wakeJob    hookJob = "hook wake"
)

func (p Plan) buildArgs(subcommand, tool string) []string {
	args := append(strings.Fields(subcommand), "--tool", tool)
	if p.Home != "" {
		args = append(args, "--home", p.Home)
	}
	return args
}

func (p Plan) buildHookArgs(job hookJob, tool string) []string {
	args := p.buildArgs(string(job), tool)
	if p.GoalSource != "" && job == recordJob {
		args = append(args, "--goal", p.GoalSource)
	}
	return args
}

func (p Plan) buildServerArgs(tool string) []string { return p.buildArgs("mcp", tool) }

// quoteJSON returns a literal for value that is valid in JSON, TOML and JavaScript.
func quoteJSON[T string | []string](value T) string {
	literal, _ := json.Marshal(value) // It cannot fail for these types.
	return string(literal)
}
