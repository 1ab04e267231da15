package presence

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/work"
)

func newPresenceWithEdits(workerCount, editCount int, formatPath func() string) Presence {
	presence := Presence{Time: entry.NewTime(time.Now())}
	for range workerCount {
		var worker Worker
		for index := range editCount {
			path := work.Path{Repo: "example.com/dev/shop", Path: formatPath()}
			worker.Edits = append(worker.Edits, Edit{Path: path, Time: presence.Time - entry.Time(index)*1e6})
		}
		presence.Workers = append(presence.Workers, worker)
	}
	return presence
}

func TestPackEditsKeepsEveryEdit(t *testing.T) {
	fileNumber := 0
	sent := newPresenceWithEdits(300, 100, func() string {
		fileNumber++
		return fmt.Sprintf("services/checkout/package%d/file_%d.go", fileNumber/10, fileNumber)
	})
	expected := slices.Clone(sent.Workers)
	sent.PackEdits()
	var received Presence
	if err := codec.Decode(codec.Encode(sent), &received); err != nil {
		t.Fatal(err)
	}
	if err := received.UnpackEdits(); err != nil {
		t.Fatal(err)
	}
	for index, worker := range received.Workers {
		slices.SortFunc(worker.Edits, func(a, b Edit) int { return cmp.Compare(b.Time, a.Time) })
		if !slices.Equal(worker.Edits, expected[index].Edits) {
			t.Fatalf("worker %d has the edits %v, expected %v", index, worker.Edits, expected[index].Edits)
		}
	}
}

func TestPackEditsFitsMessageLimitAndKeepsNewestEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	formatPath := func() string { return fmt.Sprintf("%x/%x", random.Uint64(), random.Uint64()) }
	presence := newPresenceWithEdits(300, 100, formatPath)
	newest := presence.Workers[299].Edits[0]
	presence.PackEdits()
	if encodedBytes := len(codec.Encode(presence)); encodedBytes > entry.MaxBatchBytes-1024 {
		t.Errorf("the presence has %d bytes", encodedBytes)
	}
	if err := presence.UnpackEdits(); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(presence.Workers[299].Edits, newest) {
		t.Error("the last worker's newest edit is missing")
	}
}

func FuzzUnpackEdits(f *testing.F) {
	seed := newPresenceWithEdits(2, 40, func() string { return "go.mod" })
	seed.PackEdits()
	f.Add(seed.PackedEdits)
	f.Fuzz(func(t *testing.T, packed []byte) {
		presence := Presence{Workers: make([]Worker, 2), PackedEdits: packed}
		if err := presence.UnpackEdits(); err == nil && presence.PackedEdits != nil {
			t.Error("the packed edits remain")
		}
	})
}
