package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"creatura/cmd/e2e/e2etest"
	"creatura/node/api"
)

func TestConcurrentTakeAndReserveHaveOneWinner(t *testing.T) {
	t.Parallel()
	desk := newVessel(t, "desk").Init()
	shop := initRepository(desk)
	task := addTask(desk, "contested")
	for _, command := range [][]string{{"task", "take", task}, {"reserve", "src/**"}} {
		var sessions sync.WaitGroup
		exitCodes := make([]int, 50)
		for i := range exitCodes {
			sessions.Go(func() {
				args := slices.Concat(command, []string{"--session", fmt.Sprint("session-", i)})
				exitCodes[i] = desk.TryRunIn(shop, args...).ExitCode
			})
		}
		sessions.Wait()
		slices.Sort(exitCodes)
		expected := append([]int{0}, slices.Repeat([]int{3}, 49)...)
		assertEqual(t, fmt.Sprint("exit codes of ", command), exitCodes, expected)
	}
	assertEqual(t, "claims", len(desk.ListWork("--all")), 1)
}

func TestCellsAgreeOnHolderAfterPartition(t *testing.T) {
	desk, laptop := newCellPair(t)
	task := addTask(desk, "contested")
	e2etest.WaitForConvergence(desk, laptop)
	for _, roles := range [][2]*e2etest.Vessel{{desk, laptop}, {laptop, desk}} {
		online, offline := roles[0], roles[1]
		offline.Run("node", "stop")
		for _, command := range [][]string{
			{"task", "take", task}, {"reserve", "src/**", "--repo", "example.com/dev/shop"},
		} {
			assertSubstrings(t, online.Run(append(command, "--session", "agent")...), "provisional")
		}
		online.Run("node", "stop")
	}
	desk.Run("node", "start")
	laptop.Run("peer", "add", desk.GetStatus().Addrs[0])
	notifications := ""
	waitUntil(t, "the losing session is notified of both conflicts", func() bool {
		notifications += laptop.Run("attention", "--session", "agent")
		return strings.Contains(notifications, "taken by agent@desk") &&
			strings.Contains(notifications, `reservation of "src/**" is lost`)
	})
	laptop.Claim("written after the conflict")
	e2etest.WaitForConvergence(desk, laptop)
	for _, vessel := range []*e2etest.Vessel{desk, laptop} {
		assertEqual(t, "the tasks", listTasks(vessel), []string{"contested taken agent@desk"})
		assertEqual(t, "the reservations", listReservations(vessel), []string{"src/** agent@desk"})
		assertEqual(t, "open claims", len(vessel.ListWork()), 2)
	}
	assertEqual(t, "the winning session's notifications", desk.Run("attention", "--session", "agent"), "")
}

func TestTaskStatesFollowHoldersAndDependencies(t *testing.T) {
	desk, laptop := newCellPair(t)
	first := addTask(desk, "first")
	second := addTask(desk, "second", "--after", first, "--to", "laptop")
	independent := addTask(desk, "spare")
	e2etest.WaitForConvergence(desk, laptop)
	assertEqual(t, "ready", listTasks(laptop, "--ready"), []string{"first ready", "spare ready"})
	laptop.AssertFails(3, "waits for "+first, "task", "take", second)

	crashing := startAgent(laptop, "crashing", laptop.Dir)
	crashing.sendPrompt()
	taken := e2etest.RunJSON[api.Task](laptop, "task", "take", "--session", "crashing")
	if taken.Goal != "first" || taken.IsProvisional {
		t.Fatalf("task take returned %+v", taken)
	}
	desk.AssertFails(3, "crashing@laptop", "task", "take", first)
	laptop.Run("task", "take", independent, "--session", "crashing")
	crashing.kill()
	waitUntil(t, "both tasks of the dead worker are ready", func() bool { return len(listTasks(desk, "--ready")) == 2 })

	desk.Run("task", "take", first, "--session", "successor")
	startAgent(laptop, "crashing", laptop.Dir).sendEvent("SessionStart", "source", "resume")
	desk.Run("cell", "release", "--session", "successor", "--evidence", "merged")
	desk.AssertFails(3, "is for laptop", "task", "take", second)
	e2etest.WaitForConvergence(desk, laptop)
	laptop.Run("task", "decline", second, "--reason", "no time")
	laptop.Run("task", "withdraw", independent)
	assertSubstrings(t, laptop.Run("attention", "--session", "crashing"), "withdrawn")
	e2etest.WaitForConvergence(desk, laptop)
	assertEqual(t, "all tasks",
		listTasks(desk, "--all"), []string{"second declined", "first done successor@desk", "spare withdrawn"})
	assertEqual(t, "the withdrawn task's claim", desk.GetState("spare"), api.StateEnded)
	desk.AssertFails(3, "final", "task", "withdraw", first)
}
