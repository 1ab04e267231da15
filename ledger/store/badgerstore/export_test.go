package badgerstore

import (
	"errors"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

// InjectCommitFailure makes the nth commit from now return an error. isPersisted decides whether that commit still
// reaches the disk.
func InjectCommitFailure(t *testing.T, n int, isPersisted bool) {
	t.Cleanup(ClearCommitFailure)
	commitCount := 0
	commitBadgerTxn = func(txn *badger.Txn) error {
		commitCount++
		if commitCount != n {
			return txn.Commit()
		}
		if isPersisted {
			if err := txn.Commit(); err != nil {
				return err
			}
		}
		return errors.New("injected I/O error")
	}
}

// ClearCommitFailure cancels InjectCommitFailure.
func ClearCommitFailure() { commitBadgerTxn = (*badger.Txn).Commit }
