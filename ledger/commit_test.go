package ledger_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"creatura/ledger"
	"creatura/ledger/entry"
	"creatura/ledger/ledgertest"
	"creatura/ledger/work"
)

func TestFailedWriteDoesNotFailItsGroup(t *testing.T) {
	cell := ledgertest.NewFleet(t).NewCells(1)[0]
	errInjected := errors.New("injected error")
	var writers sync.WaitGroup
	for i := range 60 {
		writers.Go(func() {
			var expectedErr error
			if i%3 == 0 {
				expectedErr = errInjected
			}
			err := cell.Update(func(tx *ledger.Tx) error {
				if _, err := tx.Append(&work.Claim{Goal: fmt.Sprint(i)}, 1); err != nil {
					return err
				}
				return expectedErr
			})
			if !errors.Is(err, expectedErr) {
				t.Errorf("write %d: error = %v, expected %v", i, err, expectedErr)
			}
		})
	}
	writers.Wait()
	if goals := cell.ListGoals(); len(goals) != 40 || len(slices.Compact(goals)) != 40 {
		t.Errorf("goals = %q, expected 40 distinct ones", goals)
	}
}

func TestPanicFailsOnlyItsOwnWrite(t *testing.T) {
	cell := ledgertest.NewFleet(t).NewCells(1)[0]
	err := cell.Update(func(tx *ledger.Tx) error {
		_, _ = tx.Append(&work.Claim{Goal: "rolled back"}, cell.Clock)
		panic("injected panic")
	})
	if _, isPanic := errors.AsType[*ledger.PanicError](err); !isPanic {
		t.Fatalf("Update error = %v, expected a PanicError", err)
	}
	cell.OpenClaim("committed")
	assertGoals(t, cell, "committed")
}

func TestMergeCommitsWhileOnAppendIsBlocked(t *testing.T) {
	cells := ledgertest.NewFleet(t).NewCells(2)
	local, remote := cells[0], cells[1]
	remote.OpenClaim("remote")
	remoteBatch := remote.ListBatches()[0]

	local.OnAppend(func([]byte) {
		mergeResult := make(chan error, 1)
		go func() {
			_, err := local.Merge(remoteBatch)
			mergeResult <- err
		}()
		select {
		case err := <-mergeResult:
			if err != nil {
				t.Errorf("Merge error = %v", err)
			}
		case <-time.After(ledgertest.DefaultTimeout):
			t.Error("Merge is blocked while the OnAppend callback runs")
		}
	})
	local.OpenClaim("local")
	assertGoals(t, local, "local", "remote")
}

func TestHighWaterMarkIsSavedBeforeOnAppend(t *testing.T) {
	fleet := ledgertest.NewFleet(t)
	options := ledger.Options{
		Owner:         fleet.OwnerKeys,
		Self:          fleet.NewCells(1)[0].Keys,
		HighWaterFile: filepath.Join(t.TempDir(), "mark"),
	}
	writer, err := ledger.Open(t.TempDir(), options)
	requireNoError(t, err)
	defer writer.Close()
	_, err = writer.AddRecords(fleet.Records...)
	requireNoError(t, err)

	var announcedSeq uint64
	writer.OnAppend(func(encoded []byte) {
		batch := entry.ParseBatchPrefix(encoded)
		if batch.Ref(0).Seq != announcedSeq+1 {
			t.Errorf("batch starts at %d, expected %d", batch.Ref(0).Seq, announcedSeq+1)
		}
		announcedSeq = batch.Tip().Seq
		mark, err := os.ReadFile(options.HighWaterFile)
		if err != nil || len(mark) < 8 || binary.BigEndian.Uint64(mark[len(mark)-8:]) < announcedSeq {
			t.Errorf("mark = %x, %v; expected at least %d", mark, err, announcedSeq)
		}
	})
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			err := writer.Update(func(tx *ledger.Tx) error {
				_, err := tx.Append(&work.Heartbeat{}, 1)
				return err
			})
			if err != nil {
				t.Errorf("Update error = %v", err)
			}
		})
	}
	writers.Wait()
	if expected := writer.Summary().EntryCount; announcedSeq != expected {
		t.Errorf("announced %d entries, expected %d", announcedSeq, expected)
	}
}
