package work

import (
	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// maxParentCount limits the heads that one step references. The next step references the rest.
const maxParentCount = 64

// Claim opens a unit of work. The entry's hash is the claim's id.
type Claim struct {
	Goal string `cbor:"4,keyasint" json:"goal"`
	// IsImplied is set if a hook opened the claim without a stated goal.
	IsImplied bool `cbor:"5,keyasint,omitempty" json:"implied,omitempty"`
	// Task is the task that the claim works on, if any.
	Task id.Hash `cbor:"6,keyasint,omitzero" json:"task,omitzero"`
	// IsImported is set if the claim was read from a host tool's history.
	IsImported bool `cbor:"7,keyasint,omitempty" json:"imported,omitempty"`
	SessionContext
}

func (*Claim) Kind() entry.Kind { return entry.KindClaim }

func (c *Claim) EraseText() {
	entry.RedactText(&c.Goal)
	c.eraseLocation()
}

// Path is a file or a glob, relative to Repo or, if that is empty, to the root of a vessel.
type Path struct {
	_    struct{} `cbor:",toarray"`
	Repo string   `json:"repo"`
	Path string   `json:"path"`
}

// Step links an entry to a claim, and to the entries of that claim that its writer had.
type Step struct {
	Claim id.Hash `cbor:"1,keyasint" json:"claim"`
	// ParentHashes holds the claim's heads. It is empty if the only head is the Claim entry.
	ParentHashes id.Hashes `cbor:"2,keyasint,omitzero" json:"after,omitempty"`
	// Epoch counts how often the claim was resumed.
	Epoch uint32 `cbor:"3,keyasint,omitempty" json:"-"`
}

// Stepper is content that embeds a Step.
type Stepper interface {
	entry.Content
	step() *Step
}

func (s *Step) step() *Step { return s }

// GetStep returns the step that content embeds, or nil.
func GetStep(content entry.Content) *Step {
	if stepper, ok := content.(Stepper); ok {
		return stepper.step()
	}
	return nil
}

// Parents returns the entries of its claim that directly precede the step.
func (s *Step) Parents() []id.Hash {
	if len(s.ParentHashes) == 0 {
		return []id.Hash{s.Claim}
	}
	return s.ParentHashes[:min(len(s.ParentHashes), maxParentCount)]
}

// Progress records a turn or a report on a claim.
type Progress struct {
	Step
	Row         string         `cbor:"4,keyasint,omitempty" json:"row,omitempty"`
	Stress      float64        `cbor:"5,keyasint,omitempty" json:"stress,omitempty"`
	IsBlocked   bool           `cbor:"6,keyasint,omitempty" json:"blocked,omitempty"`
	IsEscalated bool           `cbor:"7,keyasint,omitempty" json:"escalated,omitempty"`
	Tools       map[string]int `cbor:"8,keyasint,omitempty" json:"tools"`
	Tokens      Tokens         `cbor:"9,keyasint,omitzero" json:"tokens,omitzero"`
	// TurnCount is the number of prompted turns that an imported entry aggregates.
	TurnCount int `cbor:"15,keyasint,omitempty" json:"turns,omitempty"`
	// TurnIDs holds the ids of those turns and of their subagents' turns, so that none is imported twice.
	TurnIDs []uint64 `cbor:"16,keyasint,omitempty" json:"-"`
	// HasUsage is set if the session has usage entries, which supersede the counts in this one.
	HasUsage bool `cbor:"17,keyasint,omitempty" json:"-"`
}

func (*Progress) Kind() entry.Kind { return entry.KindProgress }
func (p *Progress) EraseText()     { entry.RedactText(&p.Row) }

// Tokens counts a model's input and output. Input excludes the tokens in Cached.
type Tokens struct {
	_      struct{} `cbor:",toarray"`
	Input  uint64   `json:"input"`
	Cached uint64   `json:"cached"`
	Output uint64   `json:"output"`
}

// Add adds the counts of other to t.
func (t *Tokens) Add(other Tokens) {
	t.Input += other.Input
	t.Cached += other.Cached
	t.Output += other.Output
}

// HandOff leaves a claim unfinished, for any worker to resume.
type HandOff struct {
	Step
	Reason string `cbor:"4,keyasint" json:"reason"`
	// IsWorkerDead is set if the node wrote the entry for a worker that terminated.
	IsWorkerDead bool `cbor:"5,keyasint,omitempty" json:"dead,omitempty"`
	// Patch is the id of a shared file that contains the unfinished work.
	Patch *id.Hash `cbor:"6,keyasint,omitempty" json:"patch,omitempty"`
	// Tools counts the tool calls of an unfinished turn.
	Tools map[string]int `cbor:"8,keyasint,omitempty" json:"tools,omitempty"`
	// IsAutomatic is set if nobody asked for the hand-off, as at the end of a session.
	IsAutomatic bool `cbor:"9,keyasint,omitempty" json:"automatic,omitempty"`
	// IsReplaced is set if the claim was implied, and its session continues under a stated goal.
	IsReplaced bool `cbor:"10,keyasint,omitempty" json:"replaced,omitempty"`
	// Branch is the session's last branch, if that differs from the one that the claim recorded.
	Branch string `cbor:"11,keyasint,omitempty" json:"branch,omitempty"`
}

func (*HandOff) Kind() entry.Kind { return entry.KindHandOff }

func (h *HandOff) EraseText() {
	entry.RedactText(&h.Reason)
	h.Branch = ""
}

// isAutomatic also recognizes the automatic hand-offs of 0.1.0, which have only their reason to show it.
func (h *HandOff) isAutomatic() bool {
	switch h.Reason {
	case "the session ended", "the session was cleared", "the session stated its goal",
		"the session stated another goal", "imported from claude's history", "imported from codex's history",
		"imported from gemini's history":
		return true
	default:
		return h.IsAutomatic
	}
}

// Resume makes its writer the holder of a claim.
type Resume struct {
	Step
	SessionContext
	// Patch is the id of the shared file that was applied to the worktree, if any.
	Patch id.Hash `cbor:"6,keyasint,omitzero" json:"patch,omitzero"`
}

func (*Resume) Kind() entry.Kind { return entry.KindResume }
func (r *Resume) EraseText()     { r.eraseLocation() }

// Release ends a claim permanently.
type Release struct {
	Step
	Evidence string `cbor:"4,keyasint" json:"evidence"`
}

func (*Release) Kind() entry.Kind { return entry.KindRelease }
func (r *Release) EraseText()     { entry.RedactText(&r.Evidence) }

// BelongsToClaim reports whether opened is part of the history of claimID.
func BelongsToClaim(opened *entry.Opened, claimID id.Hash) bool {
	if artifact, ok := opened.Value.(*Artifact); ok {
		return artifact.Claim != nil && *artifact.Claim == claimID
	}
	return opened.Hash == claimID || GetClaimID(opened.Value) == claimID
}

// GetClaimID returns the claim of a step or a goal, and zero for other content.
func GetClaimID(content entry.Content) id.Hash {
	switch content := content.(type) {
	case Stepper:
		return content.step().Claim
	case *Goal:
		return content.Claim
	default:
		return id.Hash{}
	}
}

// ListParents returns the entries that directly precede content in its claim's history.
func ListParents(content entry.Content) []id.Hash {
	var parents []id.Hash
	if step := GetStep(content); step != nil {
		parents = append(parents, step.Parents()...)
	}
	if goal, ok := content.(*Goal); ok {
		parents = append(parents, goal.Claim)
	}
	if artifact, ok := content.(*Artifact); ok && artifact.Claim != nil {
		parents = append(parents, *artifact.Claim)
	}
	if handOff, ok := content.(*HandOff); ok && handOff.Patch != nil {
		parents = append(parents, *handOff.Patch)
	}
	return parents
}
