package ledgertest

import (
	"os"
	"slices"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/work"
)

// clockStep is one second.
const clockStep entry.Time = 1e6

// Cell is an open ledger with the keys that opened it.
type Cell struct {
	*ledger.Ledger
	Keys *identity.Keys
	// Clock supplies the times of entries. Each write first advances it by one second.
	Clock     entry.Time
	ownerKeys identity.OwnerKeys
	directory string
	fleet     *Fleet
}

func (c *Cell) openLedger() {
	opened, err := ledger.Open(c.directory, ledger.Options{Owner: c.ownerKeys, Self: c.Keys})
	RequireNoError(c.fleet.t, err)
	c.Ledger = opened
}

// Directory returns the directory of the cell's store.
func (c *Cell) Directory() string { return c.directory }

// Restart closes the ledger and opens it again.
func (c *Cell) Restart() {
	RequireNoError(c.fleet.t, c.Close())
	c.openLedger()
}

// Clone copies the cell with its keys and its store, as a backup or a cloned machine does.
func (c *Cell) Clone() *Cell {
	RequireNoError(c.fleet.t, c.Close())
	directory := c.fleet.createTempDirectory()
	RequireNoError(c.fleet.t, os.CopyFS(directory, os.DirFS(c.directory)))
	c.openLedger()
	return c.fleet.openCell(c.Keys, c.ownerKeys, directory)
}

// CloneEmpty returns a cell with the same keys and no entries.
func (c *Cell) CloneEmpty() *Cell { return c.fleet.Open(c.Keys) }

// ReadSnapshot runs fn on a snapshot.
func (c *Cell) ReadSnapshot(fn func(*ledger.Snapshot)) {
	c.fleet.t.Helper()
	err := c.View(func(snapshot *ledger.Snapshot) error {
		fn(snapshot)
		return nil
	})
	RequireNoError(c.fleet.t, err)
}

// querySnapshot returns the result of query on a snapshot of cell.
func querySnapshot[V any](cell *Cell, query func(*ledger.Snapshot) V) V {
	cell.fleet.t.Helper()
	var result V
	cell.ReadSnapshot(func(snapshot *ledger.Snapshot) { result = query(snapshot) })
	return result
}

// AppendEntries appends contents in one commit, and returns the hash of the last entry.
func (c *Cell) AppendEntries(contents ...entry.Content) id.Hash {
	c.fleet.t.Helper()
	var lastHash id.Hash
	err := c.Update(func(tx *ledger.Tx) error {
		for _, content := range contents {
			c.Clock += clockStep
			opened, err := tx.Append(content, c.Clock)
			if err != nil {
				return err
			}
			lastHash = opened.Hash
		}
		return nil
	})
	RequireNoError(c.fleet.t, err)
	return lastHash
}

// OpenClaim appends a claim with goal, and returns its id.
func (c *Cell) OpenClaim(goal string) id.Hash { return c.AppendEntries(&work.Claim{Goal: goal}) }

// GetClaim returns the state of claimID, or nil.
func (c *Cell) GetClaim(claimID id.Hash) *work.ClaimState {
	return querySnapshot(c, func(snapshot *ledger.Snapshot) *work.ClaimState { return snapshot.Work.GetClaim(claimID) })
}

// ListGoals returns the goals of all claims in the view, sorted.
func (c *Cell) ListGoals() []string {
	var goals []string
	c.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		for claim := range snapshot.Work.ScanClaims("") {
			if claim.IsOpened {
				goals = append(goals, claim.Goal)
			}
		}
	})
	slices.Sort(goals)
	return goals
}

// ListTips returns the predecessors of the cell's next entry.
func (c *Cell) ListTips() []id.Ref {
	return querySnapshot(c, func(snapshot *ledger.Snapshot) []id.Ref {
		return snapshot.Tips(ledger.Scope{Cell: c.Self()})[c.Self()]
	})
}

// ListBatches returns the batches that the cell would send to a peer without entries.
func (c *Cell) ListBatches() [][]byte {
	delta := querySnapshot(c, func(snapshot *ledger.Snapshot) ledger.Delta {
		return snapshot.ComputeDelta(ledger.NewFullScope(), nil, nil)
	})
	var batches [][]byte
	err := c.ReadDelta(delta, func(chunk [][]byte) error {
		batches = append(batches, chunk...)
		return nil
	})
	RequireNoError(c.fleet.t, err)
	return batches
}

// ListEntries returns the entries of ListBatches.
func (c *Cell) ListEntries() []entry.Entry {
	entries, err := entry.SplitAll(slices.Concat(c.ListBatches()...))
	RequireNoError(c.fleet.t, err)
	return entries
}

// Revoke signs and adds a revocation of cell that pins its entries up to maxSeq, as far as c stores them.
func (c *Cell) Revoke(cell id.Cell, maxSeq uint64) identity.Record {
	isSponsored := func(member *identity.Member) bool { return member.Sponsor == cell }
	c.addOwnerStatements(c.Trust().ListRatifications(isSponsored)...)
	revocation := querySnapshot(c, func(snapshot *ledger.Snapshot) *identity.Revocation {
		return snapshot.Trust().NewRevocation(cell, snapshot.ListPins(cell, maxSeq))
	})
	record := c.fleet.Sign(revocation)
	_, err := c.AddRecords(record)
	RequireNoError(c.fleet.t, err)
	return record
}
