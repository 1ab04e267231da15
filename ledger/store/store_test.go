package store_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"creatura/ledger/store"
	"creatura/ledger/store/badgerstore"
)

// runOnEmptyStore runs test on a new store.
func runOnEmptyStore(t *testing.T, test func(*testing.T, *store.DB)) {
	db, err := badgerstore.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	test(t, db)
}

// runTxn runs fn through transact, which is DB.View or DB.Update.
func runTxn(t *testing.T, transact func(func(*store.Txn) error) error, fn func(*store.Txn)) {
	t.Helper()
	err := transact(func(txn *store.Txn) error {
		fn(txn)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func assertValues(t *testing.T, txn *store.Txn, table store.Table, expected ...int) {
	t.Helper()
	var actual []int
	for _, value := range store.ScanValues[int](txn, table.Key()) {
		actual = append(actual, *value)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("table %q has %v, expected %v", table, actual, expected)
	}
}

func TestScanSeesEditsButNotItsOwnWrites(t *testing.T) {
	runOnEmptyStore(t, func(t *testing.T, db *store.DB) {
		// The Badger engine serves only the second table from memory.
		for _, table := range []store.Table{store.Claims, store.OpenClaims} {
			runTxn(t, db.Update, func(txn *store.Txn) {
				*store.Edit[int](txn, table.Key([]byte("a"))) = 1
				for key, value := range store.ScanValues[int](txn, table.Key()) {
					txn.Put(table.Key(key, key), *value+1)
				}
			})
			runTxn(t, db.View, func(txn *store.Txn) { assertValues(t, txn, table, 1, 2) })
		}
	})
}

func TestInactiveViewsAreHiddenUntilActivated(t *testing.T) {
	runOnEmptyStore(t, func(t *testing.T, db *store.DB) {
		key := store.OpenClaims.Key([]byte("a"))
		runTxn(t, db.Update, func(txn *store.Txn) { txn.Put(key, 1) })
		runTxn(t, db.Update, func(txn *store.Txn) {
			txn.SelectInactiveViews()
			txn.Put(key, 2)
		})
		runTxn(t, db.View, func(txn *store.Txn) { assertValues(t, txn, store.OpenClaims, 1) })
		runTxn(t, db.Update, func(txn *store.Txn) {
			txn.SelectInactiveViews()
			txn.ActivateViews()
		})
		runTxn(t, db.View, func(txn *store.Txn) { assertValues(t, txn, store.OpenClaims, 2) })
	})
}

func TestFailedUpdateDiscardsWritesAndAttachment(t *testing.T) {
	runOnEmptyStore(t, func(t *testing.T, db *store.DB) {
		errAborted := errors.New("aborted")
		err := db.Update(func(txn *store.Txn) error {
			txn.Put(store.OpenClaims.Key(), 1)
			txn.Attach("uncommitted")
			return errAborted
		})
		if !errors.Is(err, errAborted) {
			t.Fatalf("Update returned %v, expected %v", err, errAborted)
		}
		runTxn(t, db.View, func(txn *store.Txn) {
			assertValues(t, txn, store.OpenClaims)
			if attachment := txn.Attachment(); attachment != nil {
				t.Errorf("attachment is %v, expected none", attachment)
			}
		})
	})
}

func TestRewriteDropsOnlyResponses(t *testing.T) {
	runOnEmptyStore(t, func(t *testing.T, db *store.DB) {
		runTxn(t, db.Update, func(txn *store.Txn) {
			txn.Put(store.Claims.Key(), 1)
			txn.PutResponse([]byte("live"), []byte{2}, time.Hour)
			txn.PutResponse([]byte("expired"), []byte{3}, -time.Hour)
		})
		runTxn(t, db.View, func(txn *store.Txn) { assertValues(t, txn, store.Responses, 2) })
		if err := db.Rewrite(new(sync.Mutex)); err != nil {
			t.Fatal(err)
		}
		runTxn(t, db.View, func(txn *store.Txn) {
			assertValues(t, txn, store.Claims, 1)
			assertValues(t, txn, store.Responses)
		})
	})
}

func TestCorruptValueBlocksLaterWrites(t *testing.T) {
	runOnEmptyStore(t, func(t *testing.T, db *store.DB) {
		runTxn(t, db.Update, func(txn *store.Txn) { txn.PutBytes(store.Claims.Key(), nil) })
		err := db.View(func(txn *store.Txn) error {
			txn.Get(store.Claims.Key(), new(int))
			return nil
		})
		if !errors.Is(err, store.ErrCorrupt) {
			t.Fatalf("View returned %v, expected %v", err, store.ErrCorrupt)
		}
		err = db.Update(func(txn *store.Txn) error {
			txn.Put(store.Claims.Key(), 1)
			return nil
		})
		if !errors.Is(err, store.ErrReopenRequired) {
			t.Fatalf("Update returned %v, expected %v", err, store.ErrReopenRequired)
		}
	})
}
