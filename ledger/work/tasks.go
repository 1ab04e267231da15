package work

import (
	"cmp"
	"iter"
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// Task is queued work. A Claim that references it takes it, and the Release of that claim completes it.
type Task struct {
	Goal string `cbor:"1,keyasint" json:"goal"`
	// Assignee, if set, is the only cell that may claim the task.
	Assignee id.Cell `cbor:"2,keyasint,omitzero" json:"to,omitzero"`
	// Dependencies lists the tasks that must be done first.
	Dependencies []id.Hash `cbor:"3,keyasint,omitempty" json:"after,omitempty"`
	// Run is set if the task asks a cell to start an agent, with Goal as its prompt. No session takes such a task.
	Run  SignedRun `cbor:"4,keyasint,omitempty" json:"-"`
	Repo string    `cbor:"10,keyasint,omitempty" json:"repo,omitempty"`
	memory.Actor
}

func (*Task) Kind() entry.Kind { return entry.KindTask }

func (t *Task) EraseText() {
	entry.RedactText(&t.Goal)
	if len(t.Run) > 0 {
		t.Run = t.Run.erasePromptHash()
	}
}

// TaskRejection holds the fields of Decline and Withdraw.
type TaskRejection struct {
	Task   id.Hash `cbor:"1,keyasint" json:"task"`
	Reason string  `cbor:"2,keyasint,omitempty" json:"reason,omitempty"`
}

func (r *TaskRejection) EraseText() { entry.RedactText(&r.Reason) }

// Decline records that the cell that writes it will not do a task.
type Decline struct{ TaskRejection }

func (*Decline) Kind() entry.Kind { return entry.KindDecline }

// Withdraw cancels a task.
type Withdraw struct{ TaskRejection }

func (*Withdraw) Kind() entry.Kind { return entry.KindWithdraw }

// TaskState is the fold of the entries that reference one task.
type TaskState struct {
	ID id.Hash `cbor:"1,keyasint"`
	// Definition is nil if other entries have arrived before the Task entry.
	Definition *Authored[Task] `cbor:"2,keyasint,omitempty"`
	// ClaimIDs lists the claims that reference the task, in any state.
	ClaimIDs []id.Hash `cbor:"3,keyasint,omitempty"`
	// Declined and Withdrawn hold the reasons, by cell.
	Declined  map[id.Cell]string `cbor:"4,keyasint,omitempty"`
	Withdrawn map[id.Cell]string `cbor:"5,keyasint,omitempty"`
	// IsDone is set if one of the claims was released.
	IsDone bool `cbor:"6,keyasint,omitempty"`
	// Assignment and RemovedDependencies override the definition.
	Assignment          *Authored[id.Cell] `cbor:"7,keyasint,omitempty"`
	RemovedDependencies []id.Hash          `cbor:"8,keyasint,omitempty"`
	// RunStatuses has the status of each cell, even of one that is not a target.
	RunStatuses map[id.Cell]Authored[RunStatus] `cbor:"9,keyasint,omitempty"`
}

// IsClosed reports whether the task is done or withdrawn, or is a run that has ended.
func (t *TaskState) IsClosed() bool {
	if t.IsRun() {
		return t.isRunClosed()
	}
	return t.IsDone || len(t.Withdrawn) > 0
}

// editTask applies edit to the state of taskID, and updates the index of open tasks.
func (v *View) editTask(taskID id.Hash, edit func(*TaskState)) {
	state := store.Edit[TaskState](v.txn, store.Tasks.Key(taskID[:]))
	state.ID = taskID
	edit(state)
	indexes := []store.Table{store.OpenTasks}
	if state.IsRun() {
		indexes = append(indexes, store.OpenRuns)
	}
	for _, index := range indexes {
		if state.IsClosed() {
			v.txn.Delete(index.Key(taskID[:]))
		} else if state.Definition != nil {
			v.txn.PutBytes(index.Key(taskID[:]), nil)
		}
	}
}

// FoldTask adds a task.
func (v *View) FoldTask(opened *entry.Opened, task *Task) {
	v.editTask(opened.Hash, func(state *TaskState) { state.Definition = new(newAuthored(opened, task)) })
	if len(task.Run) > 0 {
		v.txn.PutBytes(append(makeRunNonceKey(opened.Cell, task.Run.DecodeUnverified()), opened.Hash[:]...), nil)
	}
}

// FoldDecline records that the entry's writer declined a task.
func (v *View) FoldDecline(opened *entry.Opened, decline *Decline) {
	v.editTask(decline.Task, func(state *TaskState) {
		state.Declined = addReason(state.Declined, opened.Cell, decline.Reason)
	})
}

// FoldWithdraw closes a task.
func (v *View) FoldWithdraw(opened *entry.Opened, withdraw *Withdraw) {
	v.editTask(withdraw.Task, func(state *TaskState) {
		state.Withdrawn = addReason(state.Withdrawn, opened.Cell, withdraw.Reason)
	})
}

// addReason keeps the greatest of a cell's reasons, so that the result does not depend on their order.
func addReason(reasons map[id.Cell]string, cell id.Cell, reason string) map[id.Cell]string {
	if reasons == nil {
		reasons = map[id.Cell]string{}
	}
	reasons[cell] = max(reasons[cell], reason)
	return reasons
}

// recordTaskClaim updates the task of claim, after the claim was opened or released.
func (v *View) recordTaskClaim(claim *ClaimState) {
	v.editTask(claim.Task, func(state *TaskState) {
		if claim.Release != nil {
			state.IsDone = true
		}
		if !slices.Contains(state.ClaimIDs, claim.ID) {
			state.ClaimIDs = append(state.ClaimIDs, claim.ID)
		}
	})
}

// loadTask returns the stored state of taskID, or the zero state.
func (v *View) loadTask(taskID id.Hash) *TaskState {
	state := new(TaskState)
	v.txn.Get(store.Tasks.Key(taskID[:]), state)
	return state
}

// GetTask returns the state of taskID, or nil if its Task entry was not folded.
func (v *View) GetTask(taskID id.Hash) *TaskState {
	state := v.loadTask(taskID)
	if state.Definition == nil {
		return nil
	}
	return state
}

// IsTaskDone reports whether a claim or a run has completed taskID, even if its Task entry was erased.
func (v *View) IsTaskDone(taskID id.Hash) bool {
	task := v.loadTask(taskID)
	if !task.IsRun() {
		return task.IsDone
	}
	runner := task.FindRunner()
	return runner != nil && runner.Content.Stage == RunDone
}

// ListTaskClaims returns the claims that reference taskID, even if its Task entry was erased.
func (v *View) ListTaskClaims(taskID id.Hash) []id.Hash { return v.loadTask(taskID).ClaimIDs }

// FindPatch returns the newest patch of claim or, if it has none, of the other claims on its task.
func (v *View) FindPatch(claim *ClaimState) PatchRef {
	newest := claim.Patch
	if newest.File != (id.Hash{}) || claim.Task == (id.Hash{}) {
		return newest
	}
	for _, claimID := range v.ListTaskClaims(claim.Task) {
		if other := v.GetClaim(claimID); other != nil && other.Patch.Rank.Time > newest.Rank.Time {
			newest = other.Patch
		}
	}
	return newest
}

// ScanTasks yields every task whose id has prefix, which may be empty.
func (v *View) ScanTasks(prefix id.Prefix) iter.Seq[*TaskState] {
	return func(yield func(*TaskState) bool) {
		for _, task := range store.ScanValues[TaskState](v.txn, store.Tasks.Key(prefix.Bytes())) {
			if task.Definition != nil && prefix.Matches(task.ID) && !yield(task) {
				return
			}
		}
	}
}

// ListOpenTasks returns the tasks that are not closed.
func (v *View) ListOpenTasks() []*TaskState { return v.listTasks(store.OpenTasks, nil) }

// listTasks returns each task in index from startKey on, once. The index's keys must end in the task's id.
func (v *View) listTasks(index store.Table, startKey []byte) []*TaskState {
	var tasks []*TaskState
	isListed := map[id.Hash]bool{}
	for key := range v.txn.ScanFrom(index.Key(), index.Key(startKey)) {
		taskID := id.Hash(key[len(key)-len(id.Hash{}):])
		if task := v.GetTask(taskID); task != nil && !isListed[taskID] {
			isListed[taskID] = true
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// FindHolder returns the claim that completed task or holds it now, or nil. Of concurrent claims, every cell chooses
// the one that was opened or resumed first.
func (v *View) FindHolder(task *TaskState, isActive func(id.Cell) bool) *ClaimState {
	isEligible := func(claim *ClaimState) bool {
		if task.IsDone {
			return claim.Release != nil
		}
		return !claim.IsEnded() && isActive(claim.Holder.Cell)
	}
	var holder *ClaimState
	for _, claimID := range task.ClaimIDs {
		claim := v.GetClaim(claimID)
		if claim == nil || !isEligible(claim) {
			continue
		}
		if holder == nil || compareHolderTimes(claim, holder) < 0 {
			holder = claim
		}
	}
	return holder
}

func compareHolderTimes(a, b *ClaimState) int {
	return cmp.Or(cmp.Compare(a.Holder.Rank.Time, b.Holder.Rank.Time), a.ID.Compare(b.ID))
}
