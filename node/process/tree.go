package process

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// maxKillRoundCount bounds the pursuit of a tree that keeps forking.
const maxKillRoundCount = 20

// Tree is a process with all that it has started.
type Tree struct {
	// Root may be the zero ID.
	Root ID
	// Marker is an assignment in the environment of Root. It identifies the processes that have lost their parent,
	// except on Windows.
	Marker string
	// Excluded and its descendants are not part of the tree.
	Excluded ID
}

// Terminate signals every process of the tree to exit, and kills those that remain after graceTimeout.
func (t Tree) Terminate(ctx context.Context, graceTimeout time.Duration) {
	for range maxKillRoundCount {
		members := t.listMembers()
		if len(members) == 0 {
			return
		}
		var terminations sync.WaitGroup
		for _, member := range members {
			terminations.Go(func() { _ = member.Terminate(ctx, graceTimeout) }) // The next round finds a survivor.
		}
		terminations.Wait()
		graceTimeout = exitPollInterval
	}
}

func (t Tree) listMembers() []ID {
	childrenByPID := map[int][]ID{}
	var pending []ID
	for _, pid := range listPIDs() {
		current, err := readStatus(pid)
		candidate := newID(pid, current)
		if err != nil || pid == os.Getpid() || candidate == t.Excluded {
			continue
		}
		childrenByPID[current.parentPID] = append(childrenByPID[current.parentPID], candidate)
		if candidate == t.Root || hasAssignment(pid, t.Marker) {
			pending = append(pending, candidate)
		}
	}
	members := map[ID]bool{}
	for len(pending) > 0 {
		member := pending[0]
		pending = pending[1:]
		if members[member] {
			continue
		}
		members[member] = true
		for _, child := range childrenByPID[member.PID] {
			if !isReusedParentPID(member.StartTime, child.StartTime) {
				pending = append(pending, child)
			}
		}
	}
	return slices.Collect(maps.Keys(members))
}
