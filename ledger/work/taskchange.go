package work

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

// TaskChange reassigns or unblocks a task. It has no effect on a run, whose signature covers both.
type TaskChange struct {
	Task id.Hash `cbor:"1,keyasint" json:"task"`
	// Epoch is zero if the assignee stays. Otherwise it is one more than in the newest assignment that the writer had.
	Epoch uint32 `cbor:"2,keyasint,omitempty" json:"-"`
	// Assignee is zero for anyone.
	Assignee id.Cell `cbor:"3,keyasint,omitzero" json:"to,omitzero"`
	// RemovedDependencies no longer block the task.
	RemovedDependencies []id.Hash `cbor:"4,keyasint,omitempty" json:"unblocked,omitempty"`
}

func (*TaskChange) Kind() entry.Kind { return entry.KindTaskChange }

// FoldTaskChange keeps the assignment with the highest epoch, and every removal of a dependency.
func (v *View) FoldTaskChange(opened *entry.Opened, change *TaskChange) {
	assignment := newAuthored(opened, &change.Assignee)
	assignment.Order = uint64(change.Epoch)
	v.editTask(change.Task, func(state *TaskState) {
		if change.Epoch > 0 && (state.Assignment == nil || assignment.compare(state.Assignment) > 0) {
			state.Assignment = &assignment
		}
		removed := slices.Concat(state.RemovedDependencies, change.RemovedDependencies)
		slices.SortFunc(removed, id.Hash.Compare)
		state.RemovedDependencies = slices.Compact(removed)
	})
}

// NewAssignment returns the change that makes assignee, or anyone if that is zero, the one to take the task.
func (t *TaskState) NewAssignment(assignee id.Cell) *TaskChange {
	change := &TaskChange{Task: t.ID, Epoch: 1, Assignee: assignee}
	if t.Assignment != nil {
		change.Epoch += uint32(t.Assignment.Order)
	}
	return change
}

// GetAssignee returns the only cell that may take the task, or zero.
func (t *TaskState) GetAssignee() id.Cell {
	if t.Assignment != nil {
		return t.Assignment.Content
	}
	return t.Definition.Content.Assignee
}

// ListDependencies returns the tasks that must be done first.
func (t *TaskState) ListDependencies() []id.Hash {
	if t.IsRun() {
		return t.DecodeRun().Dependencies
	}
	return slices.DeleteFunc(slices.Clone(t.Definition.Content.Dependencies), func(dependency id.Hash) bool {
		return slices.Contains(t.RemovedDependencies, dependency)
	})
}
