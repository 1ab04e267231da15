package ledger_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
	"creatura/ledger/memory"
	"creatura/ledger/store"
	"creatura/ledger/work"
)

// isOnDisk reports whether any file of the store of cell contains pattern.
func isOnDisk(t *testing.T, cell *ledgertest.Cell, pattern []byte) bool {
	found := false
	err := filepath.WalkDir(cell.Directory(), func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		found = found || bytes.Contains(data, pattern)
		return err
	})
	requireNoError(t, err)
	return found
}

func TestRedactionErasesBodyOnEveryReplica(t *testing.T) {
	const secretText = "a leaked password"
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(3)
	writer, lateReader, observer := cells[0], cells[1], cells[2]
	hub := fleet.Open(nil)
	writer.AppendEntries(&work.Claim{Goal: "before"}, &work.Claim{Goal: secretText}, &work.Claim{Goal: "after"})
	hub.MergeFrom(writer)
	originalBatch := writer.ListBatches()[0]
	entries := writer.ListEntries()
	secret := entries[2]

	result, err := observer.Merge(slices.Concat(entries[0], entries[1], secret.Erase()))
	if err != nil || result.AddedCount != 0 {
		t.Errorf("Merge of an erased body without a redaction = %+v, %v; expected no added entry", result, err)
	}

	redaction := fleet.Sign(&identity.Redaction{Cell: writer.Self(), Entry: secret.Ref()})
	for _, cell := range []*ledgertest.Cell{writer, lateReader, hub} {
		addRecords(t, cell, redaction)
		mergeBatch(t, cell, originalBatch)
		requireNoError(t, cell.Compact())
		cell.Restart()
		if isOnDisk(t, cell, secret.Body()) || isOnDisk(t, cell, []byte(secretText)) {
			t.Error("the store still contains the redacted body or its text")
		}
		if !isOnDisk(t, cell, secret.Erase()) {
			t.Error("the store does not contain the header of the redacted entry")
		}
	}
	observer.MergeFrom(hub)
	assertGoals(t, observer, "after", "before")
	ledgertest.AssertConverged(t, cells...)
}

func TestCompactKeepsConcurrentWrites(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	owner, reference := cells[0], cells[1]
	writeClaims(t, owner, 1000)
	addRecords(t, owner, fleet.Sign(&identity.Redaction{Cell: owner.Self(), Entry: owner.ListEntries()[1].Ref()}))

	compactResult := make(chan error, 1)
	go func() { compactResult <- owner.Compact() }()
	for len(compactResult) == 0 {
		claimID := owner.OpenClaim("during the rewrite")
		owner.AppendEntries(&work.Release{Claim: claimID, Evidence: "merged"})
	}
	requireNoError(t, <-compactResult)
	owner.Restart()
	reference.MergeFrom(owner)
	ledgertest.AssertConverged(t, reference, owner)
}

func TestStubCannotAttributeText(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	cells := fleet.NewCells(2)
	writer, reader := cells[0], cells[1]
	writer.OpenClaim("original")
	claim := writer.ListEntries()[1]
	var key memory.Key
	writer.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		keyID := claim.Key()
		snapshot.StoreTxn().Get(store.Keyring.Key(keyID[:]), &key)
	})
	stub := entry.NewBody(&work.Claim{Goal: "forged"}, writer.Clock).Seal(&key.Secret)

	addRecords(t, reader, fleet.Sign(&identity.Redaction{Cell: writer.Self(), Entry: claim.Ref(), Stub: stub}))
	reader.MergeFrom(writer)
	assertGoals(t, reader, entry.RedactedText)
}
