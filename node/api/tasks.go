package api

import (
	"time"

	"creatura/ledger/id"
	"creatura/ledger/work"
)

// Operations on tasks.
const (
	AddTask      Method[AddTaskRequest, Task]     = "task.add"
	ListTasks    Method[TasksRequest, []Task]     = "tasks"
	TakeTask     Method[TaskRequest, Task]        = "task.take"
	DeclineTask  Method[TaskRequest, Task]        = "task.decline"
	AssignTask   Method[AssignTaskRequest, Task]  = "task.assign"
	UnblockTask  Method[UnblockTaskRequest, Task] = "task.unblock"
	AwaitTask    Method[AwaitTaskRequest, Task]   = "task.await"
	WithdrawTask Method[TaskRequest, Task]        = "task.withdraw"
)

// MaxDependencies limits AddTaskRequest.Dependencies.
const MaxDependencies = 100

// TaskState is the state of a task.
type TaskState string

// The states, in the order in which they are listed. Only a run is running, failed or cancelled.
const (
	TaskRunning   TaskState = "running"
	TaskReady     TaskState = "ready"
	TaskTaken     TaskState = "taken"
	TaskBlocked   TaskState = "blocked"
	TaskDeclined  TaskState = "declined"
	TaskFailed    TaskState = "failed"
	TaskDone      TaskState = "done"
	TaskCancelled TaskState = "cancelled"
	TaskWithdrawn TaskState = "withdrawn"
)

// IsFinal reports whether no more work on the task is expected.
func (s TaskState) IsFinal() bool {
	return s == TaskFailed || s == TaskDone || s == TaskCancelled || s == TaskWithdrawn
}

// AddTaskRequest offers work to anyone, or to one cell.
type AddTaskRequest struct {
	Actor
	Goal         string   `json:"goal"`
	Assignee     string   `json:"to,omitempty"`
	Dependencies []string `json:"after,omitempty"`
	Repo         string   `json:"repo,omitempty"`
}

// TasksRequest lists the open tasks, and the runs that ended in the last day. Ready keeps those that this cell can take
// now, and All adds the closed ones.
type TasksRequest struct {
	Ready bool `json:"ready,omitempty"`
	All   bool `json:"all,omitempty"`
}

// TaskRequest names a task. For TakeTask, an empty ID means the oldest ready task for the session's repository
// that nobody has attempted.
type TaskRequest struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty"`
	work.SessionContext
}

// AssignTaskRequest gives a task to one cell or, if Assignee is empty, to anyone.
type AssignTaskRequest struct {
	ID       string `json:"id"`
	Assignee string `json:"to,omitempty"`
}

// UnblockTaskRequest removes Dependencies from a task. If there are none, it removes those that will never be done or,
// failing that, all.
type UnblockTaskRequest struct {
	ID           string   `json:"id"`
	Dependencies []string `json:"after,omitempty"`
}

// AwaitTaskRequest returns a task once its state or its note differs from those given, or after Timeout.
// Without a Timeout it synchronizes first, unless the task has ended.
type AwaitTaskRequest struct {
	ID      string        `json:"id"`
	State   TaskState     `json:"state,omitempty"`
	Note    string        `json:"note,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// TaskAttempt is a claim that ended without completing its task.
type TaskAttempt struct {
	Claim   id.Hash   `json:"claim"`
	Holder  string    `json:"holder"`
	EndedAt time.Time `json:"ended"`
	Reason  string    `json:"reason"`
}

// Task is a unit of work that any permitted session may take.
type Task struct {
	ID    id.Hash   `json:"id"`
	Goal  string    `json:"goal"`
	State TaskState `json:"state"`
	// Holder is who has taken or done it, under Claim.
	Holder       string    `json:"holder"`
	Claim        id.Hash   `json:"claim,omitzero"`
	Cell         id.Cell   `json:"cell,omitzero"`
	Session      string    `json:"session,omitempty"`
	From         string    `json:"from"`
	Assignee     string    `json:"to,omitempty"`
	AssigneeID   id.Cell   `json:"to_cell,omitzero"`
	Repo         string    `json:"repo,omitempty"`
	Dependencies []id.Hash `json:"after,omitempty"`
	AddedAt      time.Time `json:"added"`
	// Note explains the state: what the task waits for, or why it ended.
	Note string `json:"note,omitempty"`
	// Attempts are oldest first.
	Attempts []TaskAttempt `json:"attempts,omitempty"`
	Run      *RunDetails   `json:"run,omitempty"`
	// IsCancelRequested is set for a run that was withdrawn, and whose target has not reported its end.
	IsCancelRequested bool `json:"cancel_requested,omitempty"`
	// IsProvisional is set by TakeTask if some cell was unreachable, and so may have taken the task too.
	IsProvisional bool `json:"provisional,omitempty"`
}
