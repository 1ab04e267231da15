package messaging_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestCreateChannelRejectsOverlappingAddress(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		node.Call(api.CreateChannel, api.ChannelRequest{Ref: "design"})
		node.Call(api.DeleteChannel, api.ChannelRequest{Ref: "design"})
		node.RequireError(api.OverlapsChannel, api.CreateChannel, api.ChannelRequest{Ref: "chats:design:api"})
		channel := node.Call(api.CreateChannel, api.ChannelRequest{Ref: "design"})
		servicetest.AssertEqual(t, "incarnation", channel.Incarnation, 2)
	})
}

func TestOnlyPageFromFirstUnreadMessageAdvancesReadMarker(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		for _, text := range []string{"one", "two @all"} {
			node.Call(api.Post, api.PostRequest{Session: "writer", Ref: "team", Text: text})
		}
		page := node.Call(api.Read, api.ReadRequest{Ref: "team", Limit: 1})
		servicetest.AssertEqual(t, "marker of the newest page", page.Shown, nil)
		page = node.Call(api.Read, api.ReadRequest{Ref: "team", Mentions: true})
		servicetest.AssertEqual(t, "marker of a filtered page", page.Shown, nil)

		page = node.Call(api.Read, api.ReadRequest{Ref: "team", Unread: true, Limit: 1})
		servicetest.AssertEqual(t, "page.More", page.HasMore, true)
		servicetest.AssertEqual(t, "page.Next", page.Next, 1)
		servicetest.AssertEqual(t, "unread count", node.Call(api.MarkShown, *page.Shown).UnreadCount, 1)
	})
}

func TestWaitReturnsOnPostOrAtMaxWait(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		startedAt := time.Now()
		page := node.Call(api.Wait, api.WaitRequest{Timeout: time.Hour})
		servicetest.AssertEqual(t, "message count", len(page.Messages), 0)
		servicetest.AssertEqual(t, "duration of an empty wait", time.Since(startedAt), api.MaxWait)

		var poster sync.WaitGroup
		defer poster.Wait()
		poster.Go(func() {
			time.Sleep(time.Second)
			node.Call(api.Post, api.PostRequest{Session: "writer", Ref: "team", Text: "done"})
		})
		startedAt = time.Now()
		page = node.Call(api.Wait, api.WaitRequest{Timeout: time.Hour})
		servicetest.AssertEqual(t, "message count", len(page.Messages), 1)
		servicetest.AssertEqual(t, "duration", time.Since(startedAt), time.Second)
	})
}

func TestMentionsSkipCodeAndEmailAddresses(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		posted := node.Call(api.Post, api.PostRequest{Ref: "team", Text: "@desk see `@all` and me@all"})
		servicetest.AssertEqual(t, "mentions", strings.Join(posted.Mentions, ","), "desk")
		servicetest.AssertEqual(t, "offline delivery", posted.Delivery, api.Stored)
	})
}
