package overview_test

import (
	"strconv"
	"testing"
	"time"

	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

func TestBoardShowsTenNewestWarningsForOneDay(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		for i := range 11 {
			time.Sleep(time.Second)
			node.Call(api.Warn, api.WarnRequest{Text: strconv.Itoa(i)})
		}
		board := node.Call(api.Who, api.WhoRequest{})
		servicetest.AssertEqual(t, "oldest warning", board.Warnings[0].Text, "1")
		servicetest.AssertEqual(t, "caveat count", len(board.Caveats), 1)

		time.Sleep(24*time.Hour + time.Second)
		servicetest.AssertEqual(t, "warning count a day later", len(node.Call(api.Who, api.WhoRequest{}).Warnings), 0)
	})
}

func TestClaimOfDisconnectedCellIsUnreachable(t *testing.T) {
	servicetest.RunPair(t, func(t *testing.T, desk, laptop *servicetest.Node) {
		laptop.Call(api.Claim, api.ClaimRequest{Goal: "fix login"})
		servicetest.Sync(desk, laptop)
		board := desk.Call(api.Who, api.WhoRequest{})
		servicetest.AssertEqual(t, "state while disconnected", board.Work[0].State, api.StateUnreachable)
		servicetest.Connect(desk, laptop)
		board = desk.Call(api.Who, api.WhoRequest{})
		servicetest.AssertEqual(t, "state while connected", board.Work[0].State, api.StateWorking)
	})
}

func TestAwaitChangeReturnsOnNotification(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		request := api.ChangeRequest{Seen: node.Call(api.AwaitChange, api.ChangeRequest{}).Version, Wait: time.Hour}
		servicetest.AssertEqual(t, "version after a timeout", node.Call(api.AwaitChange, request).Version, request.Seen)

		startedAt := time.Now()
		time.AfterFunc(time.Second, node.Changes.Notify)
		servicetest.AssertEqual(t, "version changed", node.Call(api.AwaitChange, request).Version != request.Seen, true)
		servicetest.AssertEqual(t, "duration", time.Since(startedAt), time.Second)
	})
}

func TestLimitKeepsOpenClaimsAndThoseOfTheRepositoryThatEndedLast(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		openClaim := func(goal, repo string) string {
			time.Sleep(time.Second)
			return node.Call(api.Claim, api.ClaimRequest{Goal: goal, Repo: repo}).ID.String()
		}
		openClaim("open", "example.com/dev/shop")
		lastID := openClaim("last", "example.com/dev/shop")
		node.Call(api.HandOff, api.EndRequest{Claim: lastID, Text: "later"})
		for i, repo := range []string{"example.com/dev/shop", "example.org/shop", "example.com/dev/shop", "shop-docs", ""} {
			node.Call(api.Release, api.EndRequest{Claim: openClaim(strconv.Itoa(i), repo), Text: "done"})
		}
		time.Sleep(time.Second)
		node.Call(api.Release, api.EndRequest{Claim: lastID, Text: "done"})
		listGoals := func(request api.WhoRequest) (goals string) {
			for _, row := range node.Call(api.Who, request).Work {
				goals += row.Goal + " "
			}
			return goals
		}
		servicetest.AssertEqual(
			t,
			"one repository",
			listGoals(api.WhoRequest{All: true, Repo: "shop"}),
			"open last 2 1 0 ",
		)
		servicetest.AssertEqual(
			t,
			"with a limit",
			listGoals(api.WhoRequest{All: true, Repo: "shop", Limit: 2}),
			"open last 2 ",
		)
		servicetest.AssertEqual(
			t,
			"all repositories",
			listGoals(api.WhoRequest{All: true, Limit: 2}),
			"open last 4 ",
		)
	})
}
