package badgerstore

import (
	"slices"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

func TestListWritableViewsFindsBadgersLogs(t *testing.T) {
	dir := t.TempDir()
	db, err := badger.Open(badger.DefaultOptions(dir).WithValueLogFileSize(1 << 20).WithLogger(nil))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	views := listWritableViews()
	for _, expected := range []string{"00001.mem", "000001.vlog"} {
		if !slices.ContainsFunc(views, func(view mappedView) bool { return view.fileName == expected }) {
			t.Errorf("the views are %v, expected one of %s", views, expected)
		}
	}
	if err := flushDirectory(dir); err != nil {
		t.Fatal(err)
	}
}
