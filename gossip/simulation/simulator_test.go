package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"creatura/ledger/channels"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
)

// peer is a cell or a hub.
type peer struct {
	*ledgertest.Cell
	name        string
	partition   int
	isByzantine bool
	backup      *ledgertest.Cell
}

func (p *peer) isHub() bool { return p.Keys == nil }

// getRole returns the peer's role according to its own records. A hub has a member's rights.
func (p *peer) getRole() identity.Role { return cmp.Or(p.Role(), identity.RoleMember) }

func (p *peer) isActive() bool { return p.Trust().IsActive(p.Self()) }

// committedEntry is an entry whose write was acknowledged to an honest cell.
type committedEntry struct {
	*entry.Opened
	// revokedCells and endedGrants are those that the writer's ledger had at the write.
	revokedCells []id.Cell
	endedGrants  []id.Hash
}

// simulator is the state of one run. Its first peer has the owner's key and is the steward of the group memory.
//
// The order of the draws from random defines what a seed means.
type simulator struct {
	t       *testing.T
	random  *rand.Rand
	fleet   *ledgertest.Fleet
	groupID id.Hash
	peers   []*peer
	step    int

	isNetworkReliable bool
	inFlight          []gossipMessage
	pastResponses     [][]byte

	// replacedDisks are the ledgers that a restored backup replaced. They are synced again at the end.
	replacedDisks     []*peer
	committed         []committedEntry
	claimIDs          []id.Hash
	revocationsByCell map[id.Cell][]identity.Record
	// grantsByCell includes the grants that have ended.
	grantsByCell map[id.Cell][]id.Hash

	invites    []ledgertest.Invite
	validCells map[id.Cell]bool
	// replacedKeys are former owner keys, with which an attacker has signed stolenRecords.
	replacedKeys  []*identity.Keys
	stolenRecords []identity.Record
}

func pickRandom[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func newSimulator(t *testing.T, random *rand.Rand) *simulator {
	s := &simulator{
		t:                 t,
		random:            random,
		fleet:             ledgertest.NewFleet(t),
		revocationsByCell: map[id.Cell][]identity.Record{},
		grantsByCell:      map[id.Cell][]id.Hash{},
		validCells:        map[id.Cell]bool{},
	}
	owner := s.addPeer(s.fleet.NewCells(1)[0])
	s.groupID = owner.CreateMemory(memory.ClassGroup)
	owner.AppendEntryIn(s.groupID, &channels.ChannelChange{Address: channels.TeamAddress, Incarnation: 1})
	return s
}

func (s *simulator) addPeer(cell *ledgertest.Cell) *peer {
	added := &peer{Cell: cell, name: fmt.Sprint("peer ", len(s.peers))}
	s.peers = append(s.peers, added)
	s.enableGossip(added)
	return added
}

func (s *simulator) addHubs(hubCount int) {
	for range hubCount {
		hub := s.addPeer(s.fleet.Open(nil))
		hub.isByzantine = s.random.IntN(3) == 0
	}
}

func (s *simulator) enableGossip(writer *peer) {
	writer.OnAppend(func(batch []byte) { s.publishBatch(writer, batch) })
}

func (s *simulator) owner() *peer { return s.peers[0] }

func (s *simulator) listCells() []*peer {
	return slices.DeleteFunc(slices.Clone(s.peers), (*peer).isHub)
}

// runSteps performs stepCount random actions, during which the fleet grows to at most maxCellCount cells.
func (s *simulator) runSteps(maxCellCount, stepCount int) {
	const yearMicroseconds = 3e13
	s.joinCell()
	for ; s.step < stepCount; s.step++ {
		s.deliverMessages()
		cell := pickRandom(s.random, s.listCells())
		action := s.random.IntN(110)
		s.t.Logf("step %d: %s, action %d", s.step, cell.name, action)
		switch {
		case action < 7 && len(s.listCells()) < maxCellCount:
			s.joinCell()
		case action < 20 && len(s.listCells()) < maxCellCount:
			s.admitCell(cell)
		case action < 42:
			s.syncPeers(cell, pickRandom(s.random, s.peers))
		case action < 47:
			cell.partition = s.random.IntN(2)
		case action < 50:
			s.restartOrRestore(pickRandom(s.random, s.peers))
		case action < 52:
			cell.Clock += entry.Time(s.random.NormFloat64() * yearMicroseconds)
		case action < 64:
			s.runOwnerAction(cell)
		case action < 85 && cell.isByzantine:
			s.runByzantineAction(cell)
		case action < 70:
			s.reconcileKeys(cell)
		case action < 100:
			s.writeEntry(cell)
		default:
			s.runMembershipAction(cell)
		}
	}
}
