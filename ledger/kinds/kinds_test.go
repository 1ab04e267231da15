package kinds_test

import (
	"slices"
	"strings"
	"testing"

	"creatura/ledger/entry"
	"creatura/ledger/kinds"
	"creatura/ledger/work"
)

var emptyCBORMap = []byte{0xa0}

func TestEveryKindHasRow(t *testing.T) {
	kindsByName := map[string]entry.Kind{}
	for kind := entry.Kind(1); kind < entry.KindLimit; kind++ {
		content := kinds.Decode(entry.Body{Kind: kind, Content: emptyCBORMap}, kinds.DecodeAll)
		if content == nil {
			t.Errorf("kind %d has no row in the table", kind)
			continue
		}
		if content.Kind() != kind {
			t.Errorf("the row of kind %d decodes %T, which has kind %d", kind, content, content.Kind())
		}
		if other, isDuplicate := kindsByName[kind.String()]; isDuplicate || kind.String() == "" {
			t.Errorf("name %q of kind %d is empty or used by kind %d", kind, kind, other)
		}
		kindsByName[kind.String()] = kind
		if _, hasText := content.(entry.Redactable); hasText && kinds.IsStructural(kind) {
			t.Errorf("kind %s is structural, but has free text", kind)
		}
	}
}

func TestKindsKeepTheirNumbersAndNames(t *testing.T) {
	expected := strings.Fields(`hello claim progress handoff release heartbeat artifact warning resume hub farewell
		memory share unshare title note channel message mark row link task decline withdraw reserve free admission
		repository`)
	if actual := entry.KindNames()[:len(expected)]; !slices.Equal(actual, expected) {
		t.Errorf("names = %q, expected %q", actual, expected)
	}
}

func TestUnknownKindHasNoBehavior(t *testing.T) {
	for _, kind := range []entry.Kind{0, entry.KindLimit, 999} {
		opened := &entry.Opened{Kind: kind, Content: emptyCBORMap}
		opened.Value = kinds.Decode(opened.Body, kinds.DecodeAll)
		kinds.Fold(kinds.Views{}, opened)
		text := kinds.Summarize(opened.Value) + kinds.ExtractSearchText(opened.Value)
		if opened.Value != nil || text != "" || kinds.IsStructural(kind) {
			t.Errorf("%s: content = %v, text = %q, structural = %v", kind, opened.Value, text, kinds.IsStructural(kind))
		}
	}
}

func TestDecodeForFoldSkipsToolCounts(t *testing.T) {
	body := entry.NewBody(&work.Progress{Row: "row", Tools: map[string]int{"Bash": 2}}, 0)
	summariesByMode := map[kinds.DecodeMode]string{kinds.DecodeAll: "row Bash×2", kinds.DecodeForFold: "row"}
	for mode, expected := range summariesByMode {
		if actual := kinds.Summarize(kinds.Decode(body, mode)); actual != expected {
			t.Errorf("summary in mode %d = %q, expected %q", mode, actual, expected)
		}
	}
}
