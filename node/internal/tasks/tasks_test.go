package tasks_test

import (
	"testing"
	"time"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestTaskIsBlockedUntilItsDependencyIsDone(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		dependency := node.Call(api.AddTask, api.AddTaskRequest{Goal: "build"})
		dependent := node.Call(
			api.AddTask,
			api.AddTaskRequest{Goal: "deploy", Dependencies: []string{dependency.ID.String()}},
		)
		node.RequireError(api.Conflict, api.TakeTask, api.TaskRequest{ID: dependent.ID.String()})

		taken := node.Call(api.TakeTask, api.TaskRequest{})
		node.Call(api.Release, api.EndRequest{Claim: taken.Claim.String(), Text: "built"})
		servicetest.AssertEqual(t, "next task", node.Call(api.TakeTask, api.TaskRequest{}).ID, dependent.ID)
	})
}

func TestLaterConcurrentTakeFailsAndIsHandedOff(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		take := api.TaskRequest{ID: desk.Call(api.AddTask, api.AddTaskRequest{Goal: "build"}).ID.String()}
		servicetest.Sync(desk, laptop)
		servicetest.AssertEqual(t, "offline take is provisional", desk.Call(api.TakeTask, take).IsProvisional, true)

		time.Sleep(time.Second)
		servicetest.Connect(desk, laptop)
		laptop.RequireError(api.Conflict, api.TakeTask, take)
		laptop.RequireError(api.NotFound, api.FindClaim, api.Target{})
	})
}

func TestOnlyAssigneeCanTakeOrDecline(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		task := desk.Call(api.AddTask, api.AddTaskRequest{Goal: "build", Assignee: "laptop"})
		request := api.TaskRequest{ID: task.ID.String()}
		desk.RequireError(api.Conflict, api.TakeTask, request)
		desk.RequireError(api.Conflict, api.DeclineTask, request)

		servicetest.Sync(desk, laptop)
		servicetest.AssertEqual(t, "state", laptop.Call(api.DeclineTask, request).State, api.TaskDeclined)
	})
}

func TestWithdrawalEndsTheClaimAndIsFinal(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		request := api.TaskRequest{ID: node.Call(api.AddTask, api.AddTaskRequest{Goal: "build"}).ID.String()}
		node.Call(api.TakeTask, request)
		node.Call(api.WithdrawTask, request)

		node.RequireError(api.NotFound, api.FindClaim, api.Target{})
		node.RequireError(api.Conflict, api.WithdrawTask, request)
	})
}
