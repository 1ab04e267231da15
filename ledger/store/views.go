package store

import "slices"

// The store has two sets of views. Readers use the active set while a rebuild fills the other, and one commit then
// swaps them. Callers always address a view by its Table; the transaction translates the first byte of each key.
const (
	primaryViewsPrefix   = 'v'
	secondaryViewsPrefix = 'w'
)

var activeViewsKey = ActiveViews.Key()

func (t *Txn) selectActiveViews() {
	t.viewsPrefix = primaryViewsPrefix
	if prefix, ok := t.GetBytes(activeViewsKey); ok {
		t.viewsPrefix = prefix[0]
	}
}

// SelectInactiveViews directs the transaction to the set of views that readers do not use. Call it once, before any
// view is accessed.
func (t *Txn) SelectInactiveViews() {
	if t.viewsPrefix == primaryViewsPrefix {
		t.viewsPrefix = secondaryViewsPrefix
	} else {
		t.viewsPrefix = primaryViewsPrefix
	}
}

// ActivateViews makes the transaction's set of views the one that later transactions use.
func (t *Txn) ActivateViews() { t.PutBytes(activeViewsKey, []byte{t.viewsPrefix}) }

// ListStoredPrefixes returns the prefixes under which an [Engine] receives the table's keys: one for each set if the
// table is a view, and otherwise the table itself.
func (t Table) ListStoredPrefixes() [][]byte {
	prefix := t.Key()
	if prefix[0] != primaryViewsPrefix {
		return [][]byte{prefix}
	}
	return [][]byte{prefix, replaceFirstByte(prefix, primaryViewsPrefix, secondaryViewsPrefix)}
}

func (t *Txn) toStoredKey(key []byte) []byte {
	return replaceFirstByte(key, primaryViewsPrefix, t.viewsPrefix)
}

func fromStoredKey(key []byte) []byte {
	return replaceFirstByte(key, secondaryViewsPrefix, primaryViewsPrefix)
}

// replaceFirstByte returns a copy of key that starts with replacement if key starts with old, and otherwise key.
func replaceFirstByte(key []byte, old, replacement byte) []byte {
	if old == replacement || len(key) == 0 || key[0] != old {
		return key
	}
	replaced := slices.Clone(key)
	replaced[0] = replacement
	return replaced
}
