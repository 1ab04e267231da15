package badgerstore

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"creatura/ledger/store"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestStore(t *testing.T) (*store.DB, *engine) {
	t.Helper()
	db, err := Open(t.TempDir())
	requireNoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db, db.Maintainer.(*engine)
}

func TestOpenRejectsNewerFormatWithoutWriting(t *testing.T) {
	dir := t.TempDir()
	newerManifest := fmt.Appendf(nil, `{"format":%d,"generation":1}`, store.Format+1)
	requireNoError(t, os.WriteFile(filepath.Join(dir, manifestFileName), newerManifest, 0o600))

	_, err := Open(dir)
	if err == nil || !strings.Contains(err.Error(), "needs a newer creatura") {
		t.Errorf("Open returned %v, expected a format error", err)
	}
	files, err := os.ReadDir(dir)
	requireNoError(t, err)
	if len(files) != 1 {
		t.Errorf("directory contains %v, expected only the manifest", files)
	}
}

func TestCommitsAreSynced(t *testing.T) {
	_, e := openTestStore(t)
	if !e.current.Opts().SyncWrites {
		t.Error("SyncWrites is off, so a power failure would lose acknowledged entries")
	}
}

func TestOversizedUpdateReturnsErrTooBig(t *testing.T) {
	db, _ := openTestStore(t)
	err := db.Update(func(txn *store.Txn) error {
		for i := range uint64(1000) {
			txn.PutBytes(store.Claims.Key(store.EncodeUint64(i)), make([]byte, 8<<10))
		}
		return nil
	})
	if !errors.Is(err, store.ErrTooBig) {
		t.Errorf("Update returned %v, expected %v", err, store.ErrTooBig)
	}
	requireNoError(t, db.CheckWritable())
}

func TestScanReturnsLatestValuesAcrossCompactions(t *testing.T) {
	db, e := openTestStore(t)
	random := rand.New(rand.NewPCG(1, 2))
	expected := map[string]string{}
	checkScan := func(txn *store.Txn) error {
		actual := map[string]string{}
		for key, value := range txn.Scan([]byte("k")) {
			actual[string(key)] = string(value)
		}
		if !maps.Equal(actual, expected) {
			return fmt.Errorf("scan returned %q, expected %q", actual, expected)
		}
		return nil
	}

	hasStartedCompactors := false
	for round := range 300 {
		err := db.Update(func(txn *store.Txn) error {
			// Some keys are prefixes of others.
			key := "k" + strings.Repeat("\x00", random.IntN(3)) + strings.Repeat("a", random.IntN(3))
			if random.IntN(4) == 0 {
				txn.Delete([]byte(key))
				delete(expected, key)
			} else {
				expected[key] = strconv.Itoa(round)
				txn.PutBytes([]byte(key), []byte(expected[key]))
			}
			return checkScan(txn)
		})
		requireNoError(t, err)
		if round%40 == 39 {
			// Simulate a burst of traffic. The second call finds the store idle, and reopens it.
			e.current.accessedBytes.Add(maxIdleMappedBytes)
			requireNoError(t, db.RunMaintenance())
			requireNoError(t, db.RunMaintenance())
			hasStartedCompactors = hasStartedCompactors || e.current.hasCompactors
		}
		requireNoError(t, db.View(checkScan))
	}
	if !hasStartedCompactors {
		t.Error("compactors did not start when tables accumulated")
	}

	deadline := time.Now().Add(30 * time.Second)
	for e.current.hasCompactors && time.Now().Before(deadline) {
		requireNoError(t, db.RunMaintenance())
		requireNoError(t, db.View(checkScan))
		time.Sleep(compactionPollInterval)
	}
	if e.current.hasCompactors {
		t.Error("compactors did not stop when compaction finished")
	}
}
