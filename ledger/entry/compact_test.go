package entry_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/ledgertest"
)

// signChain returns consecutive entries, one with each of keyIDs.
func signChain(t ledgertest.T, keyIDs ...id.Key) (entries []entry.Entry) {
	keys := ledgertest.NewKeys(t)
	header := entry.Header{Fleet: id.Fleet{1}, Cell: keys.Cell()}
	for i, keyID := range keyIDs {
		header.Key = keyID
		signed, err := entry.Sign(keys.Signer, header, bytes.Repeat([]byte{7}, 1+10*i))
		ledgertest.RequireNoError(t, err)
		entries, header.Prev = append(entries, signed), []id.Ref{signed.Ref()}
	}
	return entries
}

func TestCompactBatchExpandsToTheSameBytes(t *testing.T) {
	entries := signChain(t, id.Key{1}, id.Key{1}, id.Key{1}, id.Key{2})
	batch := slices.Concat(entries[:3]...)
	compact, _ := entry.AppendCompact(nil, batch)
	expanded, err := entry.ParseCompactBatch(compact)
	if err != nil || !bytes.Equal(expanded.Bytes(), batch) || len(compact) != len(batch)-2*130 {
		t.Errorf(
			"%d bytes were compacted to %d, and expand to %d, %v",
			len(batch),
			len(compact),
			len(expanded.Bytes()),
			err,
		)
	}
	for name, batch := range map[string][]byte{
		"two keys": slices.Concat(entries...), "an erased body": slices.Concat(entries[0], entries[1].Erase()),
	} {
		if _, isCompacted := entry.AppendCompact(nil, batch); isCompacted {
			t.Errorf("a batch with %s was compacted", name)
		}
	}
}

// FuzzParseCompactBatch checks that the compact form admits no batch that ParseBatch would reject.
func FuzzParseCompactBatch(f *testing.F) {
	compact, _ := entry.AppendCompact(nil, slices.Concat(signChain(f, id.Key{1}, id.Key{1})...))
	f.Add(compact)
	f.Add(compact[:len(compact)-1])
	f.Fuzz(func(t *testing.T, compact []byte) {
		expanded, err := entry.ParseCompactBatch(compact)
		if err != nil {
			return
		}
		if parsed, err := entry.ParseBatch(expanded.Bytes()); err != nil || !reflect.DeepEqual(parsed, expanded) {
			t.Errorf("ParseBatch of the expanded bytes differs: %v", err)
		}
	})
}
