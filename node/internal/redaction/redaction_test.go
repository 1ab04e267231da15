package redaction_test

import (
	"testing"

	"creatura/ledger/entry"
	"creatura/ledger/memory"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestRedactingTaskRedactsItsClaim(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		task := node.Call(api.AddTask, api.AddTaskRequest{Goal: "confidential"})
		taken := node.Call(api.TakeTask, api.TaskRequest{})
		node.Call(api.Redact, api.RedactRequest{ID: task.ID.String()})
		claim := node.Call(api.FindClaim, api.Target{Claim: taken.Claim.String()})
		servicetest.AssertEqual(t, "goal", claim.Goal, entry.RedactedText)
	})
}

func TestStructuralEntryCannotBeRedacted(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		created := node.Call(api.CreateMemory, api.CreateMemoryRequest{Name: "plans", Class: memory.ClassGroup})
		node.RequireError(api.Conflict, api.Redact, api.RedactRequest{ID: created.ID.String()})
	})
}
