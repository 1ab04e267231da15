package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Operations of a sender. It shows the result of PrepareRun to the person, signs it with package controlkey, and passes
// that to AddRun. The run is then a task: AwaitTask follows it, and WithdrawTask cancels it.
const (
	ListRunOffers Method[None, []RunOffer]     = "run.offers"
	PrepareRun    Method[RunRequest, RunDraft] = "run.prepare"
	AddRun        Method[AddRunRequest, Task]  = "run.add"
)

// Operations on a target. PublishRunOffer announces the policy in the home; the others are for a run's supervisor.
const (
	PublishRunOffer Method[None, None]             = "run.offer"
	BeginRun        Method[RunReference, RunOrder] = "run.begin"
	GetRunUsage     Method[RunReference, RunUsage] = "run.usage"
	FinishRun       Method[work.RunStatus, None]   = "run.finish"
)

// The default and the limit of RunRequest.TTL.
const (
	DefaultRunTTL = 24 * time.Hour
	MaxRunTTL     = 30 * 24 * time.Hour
)

// RunOffer is what one cell says that it will run. The first of Tools is its default.
type RunOffer struct {
	Cell  id.Cell  `json:"cell"`
	Name  string   `json:"name"`
	Repos []string `json:"repos"`
	Tools []string `json:"tools"`
}

// RunRequest describes a run. Only Prompt and Repo are required.
type RunRequest struct {
	Prompt string `json:"prompt"`
	Repo   string `json:"repo"`
	// Target is a cell. If it is empty, every cell that accepts the run is a target, and one of them takes it.
	Target string `json:"on,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Commit is a full hash. If it is empty, the run starts from HEAD of the target's clone.
	Commit       string   `json:"commit,omitempty"`
	Dependencies []string `json:"after,omitempty"`
	// TTL is how long the run may wait for its start.
	TTL time.Duration `json:"ttl,omitempty"`
}

// RunDraft is a run that lacks only its signature.
type RunDraft struct {
	// Prompt has its credentials masked.
	Prompt  string          `json:"prompt"`
	Command work.RunCommand `json:"command"`
	// TargetNames has the name of each of Command.Targets.
	TargetNames []string `json:"target_names"`
	// ControlKey is the key that the targets have pinned.
	ControlKey ControlKey `json:"key"`
}

// AddRunRequest is a signed RunDraft.
type AddRunRequest struct {
	Prompt string         `json:"prompt"`
	Signed work.SignedRun `json:"signed"`
}

// RunDetails are the fields of a task that is a run.
type RunDetails struct {
	Tool string `json:"tool"`
	// Commit and BasePatch are the state from which it starts.
	Commit    string    `json:"commit,omitempty"`
	BasePatch id.Hash   `json:"base_patch,omitzero"`
	ExpiresAt time.Time `json:"expires"`
	EndedAt   time.Time `json:"ended,omitzero"`
	// Answer is the agent's last message.
	Answer string `json:"answer"`
	// CostUSD is nil until the run ends, and if the cost is unknown.
	CostUSD *float64 `json:"cost_usd"`
	// Patch is a shared file, or zero if the run has changed nothing.
	Patch id.Hash `json:"patch,omitzero"`
}

// RunReference names the task of a run.
type RunReference struct {
	Task id.Hash `json:"task"`
}

// RunOrder is what a supervisor must do. Its fields come from the verified command and from the home's policy.
type RunOrder struct {
	// IsInterrupted is set if an earlier supervisor began the run, so that this one must only record its end.
	// The fields from Prompt on are then empty.
	IsInterrupted bool    `json:"interrupted,omitempty"`
	Claim         id.Hash `json:"claim"`
	Worktree      string  `json:"worktree"`
	Commit        string  `json:"commit"`
	BasePatch     id.Hash `json:"base_patch,omitzero"`

	Prompt string `json:"prompt,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// Clone is the person's checkout, which gets the worktree.
	Clone string `json:"clone,omitempty"`
}

// RunUsage is the session of a run, which is empty until a hook reports it, and that session's cost so far.
type RunUsage struct {
	Session string `json:"session"`
	UsageTotals
}
