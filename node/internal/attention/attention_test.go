package attention_test

import (
	"testing"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestMentionOnlyRowCountsOnlyMentions(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		node.Call(api.Post, api.PostRequest{Session: "writer", Ref: "team", Text: "build is green"})
		summary := node.Call(api.GetAttention, api.AttentionRequest{})
		servicetest.AssertEqual(t, "active channels by default", len(summary.Channels), 1)

		node.Call(api.AddRow, api.RowRequest{Ref: "team", Attendee: "desk", IsMentionOnly: true})
		summary = node.Call(api.GetAttention, api.AttentionRequest{})
		servicetest.AssertEqual(t, "active channels without a mention", len(summary.Channels), 0)

		node.Call(api.Post, api.PostRequest{Session: "writer", Ref: "team", Text: "@desk please review"})
		servicetest.AssertEqual(
			t,
			"unread count",
			node.Call(api.GetAttention, api.AttentionRequest{}).Channels[0].UnreadCount,
			1,
		)
	})
}

func TestViewAsCannotPost(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		node.Call(api.AddRow, api.RowRequest{Ref: "team", Attendee: "desk"})
		rows := node.Call(api.ListRows, api.RowsRequest{Attendee: "desk"})
		servicetest.AssertEqual(t, "CanPost as attendee", rows[0].CanPost, true)
		rows = node.Call(api.ListRows, api.RowsRequest{ViewAs: "desk"})
		servicetest.AssertEqual(t, "reason as viewer", rows[0].Reason, api.Impersonation)
		node.RequireError(api.Usage, api.ListRows, api.RowsRequest{Attendee: "desk", ViewAs: "desk"})
	})
}

func TestRemoveRowFailsIfRowIsAbsent(t *testing.T) {
	servicetest.Run(t, func(_ *testing.T, node *servicetest.Node) {
		row := api.RowRequest{Ref: "team", Attendee: "session:reviewer"}
		node.Call(api.AddRow, row)
		node.Call(api.RemoveRow, row)
		node.RequireError(api.NotFound, api.RemoveRow, row)
	})
}
