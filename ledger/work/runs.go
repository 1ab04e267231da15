package work

import (
	"slices"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/store"
)

// RunCommand is what the person's control key signs to start an agent. A target acts on nothing else of the task.
type RunCommand struct {
	Fleet id.Fleet `cbor:"1,keyasint" json:"fleet"`
	// From is the only cell that may write the task.
	From id.Cell `cbor:"2,keyasint" json:"from"`
	// Nonce is random. A command whose nonce is in two tasks starts in neither.
	Nonce id.Hash `cbor:"3,keyasint" json:"nonce"`
	// PromptHash is the result of HashPrompt for the task's goal.
	PromptHash id.Hash `cbor:"4,keyasint" json:"prompt_hash"`
	// Targets may run the command. An earlier one has priority.
	Targets []RunTarget `cbor:"5,keyasint" json:"targets"`
	// ArbiterHub is the peer ID of the hub through which several targets agree on one. If it is empty, that is From.
	ArbiterHub string `cbor:"6,keyasint,omitempty" json:"arbiter,omitempty"`
	// Commit is where the run starts. If it is empty, that is HEAD of the target's clone.
	Commit string `cbor:"7,keyasint,omitempty" json:"commit,omitempty"`
	// BasePatch is a shared file with the sender's unpushed work, whose HEAD is Commit.
	BasePatch    id.Hash    `cbor:"8,keyasint,omitzero" json:"base_patch,omitzero"`
	Dependencies []id.Hash  `cbor:"9,keyasint,omitempty" json:"after,omitempty"`
	ExpiresAt    entry.Time `cbor:"10,keyasint" json:"expires"`
}

// RunTarget is a cell, with one of the repositories and one of the tools of its RunOffer.
type RunTarget struct {
	Cell id.Cell `cbor:"1,keyasint" json:"cell"`
	Repo string  `cbor:"2,keyasint" json:"repo"`
	Tool string  `cbor:"3,keyasint" json:"tool"`
}

// HashPrompt returns the PromptHash for prompt.
func (c *RunCommand) HashPrompt(prompt string) id.Hash {
	return id.Sum("run prompt", c.Nonce[:], []byte(prompt))
}

// FindTarget returns the index of cell in Targets, or -1.
func (c *RunCommand) FindTarget(cell id.Cell) int {
	return slices.IndexFunc(c.Targets, func(target RunTarget) bool { return target.Cell == cell })
}

// SignedRun is the encoding of a RunCommand, followed by its signature.
type SignedRun []byte

// DecodeUnverified returns the command without checking its signature. A malformed one has no targets.
func (s SignedRun) DecodeUnverified() *RunCommand {
	command := new(RunCommand)
	if len(s) < identity.SignatureBytes || codec.Decode(s[:len(s)-identity.SignatureBytes], command) != nil {
		return new(RunCommand)
	}
	return command
}

// erasePromptHash returns the command without the hash, against which a guess of a redacted prompt could be tested.
func (s SignedRun) erasePromptHash() SignedRun {
	command := s.DecodeUnverified()
	command.PromptHash = id.Hash{}
	return append(codec.Encode(command), make([]byte, identity.SignatureBytes)...)
}

// RunOffer tells senders what its writer accepts. It grants nothing: the writer obeys only the policy in its home.
type RunOffer struct {
	Repos []string `cbor:"1,keyasint,omitempty" json:"repos"`
	// Tools has the default first.
	Tools []string `cbor:"2,keyasint,omitempty" json:"tools"`
	// PublicKey and KeyCiphertext are the control key that the writer has pinned.
	PublicKey     []byte `cbor:"3,keyasint,omitempty" json:"-"`
	KeyCiphertext []byte `cbor:"4,keyasint,omitempty" json:"-"`
}

func (*RunOffer) Kind() entry.Kind { return entry.KindRunOffer }
func (o *RunOffer) EraseText()     { *o = RunOffer{} }

// FoldRunOffer keeps each cell's offer with the highest sequence number.
func (v *View) FoldRunOffer(opened *entry.Opened, offer *RunOffer) {
	putIfNewest(v.txn, store.RunOffers.Key(opened.Cell[:]), opened.Seq, opened, offer)
}

// GetRunOffer returns the newest offer of cell, which is empty if it has made none.
func (v *View) GetRunOffer(cell id.Cell) *RunOffer {
	if offer := getContent[RunOffer](v.txn, store.RunOffers.Key(cell[:])); offer != nil {
		return offer
	}
	return new(RunOffer)
}

// RunStage is how far one target is with a run.
type RunStage string

// A target writes RunBid and RunYielded only if there are others. The last four are final.
const (
	RunBid       RunStage = "bid"
	RunYielded   RunStage = "yielded"
	RunStarted   RunStage = "started"
	RunRejected  RunStage = "rejected"
	RunDone      RunStage = "done"
	RunFailed    RunStage = "failed"
	RunCancelled RunStage = "cancelled"
)

// HasStarted reports whether the target has committed itself to the run. It may have finished it.
func (s RunStage) HasStarted() bool { return s == RunStarted || s.IsFinished() }

// IsFinished reports whether the stage is the result of a run that started.
func (s RunStage) IsFinished() bool { return s == RunDone || s == RunFailed || s == RunCancelled }

// getRank orders the stages so that no entry, not even of a forked log, takes back a start or a result.
func (s RunStage) getRank() int {
	return slices.Index([]RunStage{RunRejected, RunStarted, RunCancelled, RunFailed, RunDone}, s)
}

// RunStatus is the stage that its writer has reached with the run of Task. It repeats the fields of the previous one.
type RunStatus struct {
	Task   id.Hash  `cbor:"1,keyasint" json:"task"`
	Stage  RunStage `cbor:"2,keyasint" json:"stage"`
	Claim  id.Hash  `cbor:"3,keyasint,omitzero" json:"claim,omitzero"`
	Commit string   `cbor:"4,keyasint,omitempty" json:"commit,omitempty"`
	// Reason explains a rejection or a failure, or why the worktree was kept.
	Reason string `cbor:"5,keyasint,omitempty" json:"reason,omitempty"`
	Answer string `cbor:"6,keyasint,omitempty" json:"answer,omitempty"`
	// CostUSD is nil if the cost is unknown.
	CostUSD *float64 `cbor:"7,keyasint,omitempty" json:"cost_usd,omitempty"`
	// Patch is a shared file, or zero if the run changed nothing.
	Patch id.Hash `cbor:"8,keyasint,omitzero" json:"patch,omitzero"`
}

func (*RunStatus) Kind() entry.Kind { return entry.KindRunStatus }

func (s *RunStatus) EraseText() {
	entry.RedactText(&s.Reason)
	entry.RedactText(&s.Answer)
}

// FoldRunStatus keeps the furthest status of each cell.
func (v *View) FoldRunStatus(opened *entry.Opened, status *RunStatus) {
	candidate := newAuthored(opened, status)
	candidate.Order = opened.Seq
	v.editTask(status.Task, func(state *TaskState) {
		stored := state.RunStatuses[opened.Cell]
		rankDifference := status.Stage.getRank() - stored.Content.Stage.getRank()
		if rankDifference < 0 || rankDifference == 0 && candidate.compare(&stored) < 0 {
			return
		}
		if state.RunStatuses == nil {
			state.RunStatuses = map[id.Cell]Authored[RunStatus]{}
		}
		state.RunStatuses[opened.Cell] = candidate
	})
	if status.Stage.IsFinished() || status.Stage == RunRejected {
		v.txn.PutBytes(store.EndedRuns.Key(store.EncodeUint64(uint64(opened.Time)), status.Task[:]), nil)
	}
}

// DecodeRun returns the task's unverified command, or nil if the task is not a run.
func (t *TaskState) DecodeRun() *RunCommand {
	if !t.IsRun() {
		return nil
	}
	return t.Definition.Content.Run.DecodeUnverified()
}

// IsRun reports whether the task asks a cell to start an agent.
func (t *TaskState) IsRun() bool { return t.Definition != nil && len(t.Definition.Content.Run) > 0 }

// GetRunStage returns the stage of cell, or an empty one.
func (t *TaskState) GetRunStage(cell id.Cell) RunStage { return t.RunStatuses[cell].Content.Stage }

// FindRunner returns the status of the target that has started the run, or nil.
func (t *TaskState) FindRunner() *Authored[RunStatus] {
	for _, target := range t.DecodeRun().Targets {
		if t.GetRunStage(target.Cell).HasStarted() {
			return new(t.RunStatuses[target.Cell])
		}
	}
	return nil
}

// isRunClosed is false for a run that was withdrawn after its start, until its target reports the end.
func (t *TaskState) isRunClosed() bool {
	if runner := t.FindRunner(); runner != nil {
		return runner.Content.Stage.IsFinished()
	}
	return len(t.Withdrawn) > 0 || !slices.ContainsFunc(t.DecodeRun().Targets, func(target RunTarget) bool {
		return t.GetRunStage(target.Cell) != RunRejected
	})
}

func makeRunNonceKey(author id.Cell, command *RunCommand) []byte {
	return store.RunNonces.Key(author[:], command.Nonce[:])
}

// IsRunReplayed reports whether the author of task has put its command in another task too.
func (v *View) IsRunReplayed(task *TaskState) bool {
	prefix := makeRunNonceKey(task.Definition.Cell, task.DecodeRun())
	for key := range v.txn.ScanKeys(prefix, prefix) {
		if id.Hash(key[len(prefix):]) != task.ID {
			return true
		}
	}
	return false
}

// ListOpenRuns returns the open tasks that are runs.
func (v *View) ListOpenRuns() []*TaskState { return v.listTasks(store.OpenRuns, nil) }

// ListRunsEndedSince returns the closed runs that a target has finished or rejected at or after since.
func (v *View) ListRunsEndedSince(since entry.Time) []*TaskState {
	return slices.DeleteFunc(
		v.listTasks(store.EndedRuns, store.EncodeUint64(uint64(since))),
		func(task *TaskState) bool {
			return !task.IsRun() || !task.IsClosed()
		},
	)
}
