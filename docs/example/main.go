// Example posts in the team channel whenever a session starts to wait for its user.
package main

import (
	"context"
	"fmt"
	"log"

	"creatura/ledger/id"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
)

func main() { log.Fatal(run(context.Background())) }

func run(ctx context.Context) error {
	cellHome, err := home.Find("")
	if err != nil {
		return err
	}
	node := client.New(cellHome, nil)
	defer node.Close()
	var change api.Change
	var announced map[id.Hash]bool
	for {
		request := api.ChangeRequest{Seen: change.Version, Wait: api.MaxWait}
		change, err = client.Call(ctx, node, api.AwaitChange, request)
		if err != nil {
			return err
		}
		board, err := client.Call(ctx, node, api.Who, api.WhoRequest{})
		if err != nil {
			return err
		}
		waiting := map[id.Hash]bool{}
		for _, work := range board.Work {
			waiting[work.Claim] = work.State == api.StateWaiting
			if waiting[work.Claim] && !announced[work.Claim] {
				text := fmt.Sprintf("%q is waiting on %s.", work.Goal, work.Name)
				if _, err := client.Call(ctx, node, api.Post, api.PostRequest{Ref: "team", Text: text}); err != nil {
					return err
				}
			}
		}
		announced = waiting
	}
}
