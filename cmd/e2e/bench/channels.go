package main

import (
	"bufio"
	"fmt"
	"sync"
	"time"

	"creatura/cmd/e2e/e2etest"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/memory"
	"creatura/node/api"
)

func measureChannels(b *bench) {
	for _, size := range []struct{ messageCount, channelCount int }{{10, 1}, {b.entryCount, 1000}} {
		desk := b.newVessel("desk").Init()
		b.fillChannels(desk, size.messageCount, size.channelCount)
		fmt.Printf(" %d messages in %d channels\n", size.messageCount, size.channelCount)
		desk.Run("node", "start")
		desk.Run("channel", "read", "team", "--unread")
		time.Sleep(b.idleDuration / 6) // for the store to compact what was just written
		b.timeCommands(desk, b.newCommandJobs(desk,
			command{
				name:           "channel post",
				args:           splitArgs("channel post team", "The checkout is fixed"),
				expectedOutput: "Posted",
			},
			command{name: "attention", args: splitArgs("attention --session reader"), expectedOutput: "unread"},
			command{name: "channel list", args: splitArgs("channel list"), expectedOutput: "team"},
			command{
				name:           "channel read, the newest page",
				args:           splitArgs("channel read team"),
				expectedOutput: "is fixed",
			}))
		measureMCP(b, desk)
		b.cleanUp()
	}
	measureFollower(b)
}

func (b *bench) fillChannels(vessel *e2etest.Vessel, messageCount, channelCount int) {
	const batchSize = 200
	cellLedger := vessel.OpenLedger()
	defer func() { b.requireNoError(cellLedger.Close()) }()
	workload := e2etest.NewWorkload(b.seed, 0, messageCount)
	for remainingCount := messageCount; remainingCount > 0; remainingCount -= batchSize {
		b.requireNoError(cellLedger.Update(func(tx *ledger.Tx) error {
			for range min(batchSize, remainingCount) {
				address := channels.TeamAddress
				if index := workload.IntN(channelCount); index > 0 {
					address = memory.Address(fmt.Sprint("chats:topic-", index))
				}
				if err := workload.AppendMessage(tx, address); err != nil {
					return err
				}
			}
			return nil
		}))
	}
}

// measureFollower times from the start of a post until `channel read --follow` has printed it on another cell.
func measureFollower(b *bench) {
	desk := b.newVessel("desk").Init()
	laptop := desk.Endorse(b.newVessel("laptop"))
	e2etest.WaitForConvergence(desk, laptop)
	follower := laptop.NewCommand("channel", "read", "team", "--follow", "--json")
	stdout, err := follower.StdoutPipe()
	b.requireNoError(err)
	b.requireNoError(follower.Start())
	defer e2etest.KillProcess(follower)
	time.Sleep(2 * time.Second) // for gossip to form its mesh
	lines := bufio.NewScanner(stdout)
	writer := desk.NewClient()
	var latencies samples
	for range b.roundCount {
		var posting sync.WaitGroup
		latencies.measure(func() {
			posting.Go(func() {
				callNode(b, writer, api.Post, api.PostRequest{Ref: "team", Text: "The checkout is fixed"})
			})
			if !lines.Scan() {
				b.Fatalf("channel read --follow has exited")
			}
		})
		posting.Wait()
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println(" two cells")
	printResult("a post reaches a follower", latencies.String(), "target 10 ms")
	post := command{
		name:           "channel post, until a peer has it",
		args:           splitArgs("channel post team", "The checkout is fixed"),
		expectedOutput: "another computer",
	}
	b.timeCommands(desk, b.newCommandJobs(desk, post))
}
