package ledger

import (
	"bytes"
	"maps"
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// makeSealingStoreKey returns the store key that holds the id of this cell's sealing key for the memory of access.
func (s *Snapshot) makeSealingStoreKey(access *memory.Access) []byte {
	return store.SealingKeys.Key(s.ledger.self[:], access.ID[:])
}

// getSealingKey returns the key to seal with, or nil if a new one is required. It is always a key that was generated
// with this store, never one that a peer attributes to this cell.
func (s *Snapshot) getSealingKey(access *memory.Access) *memory.Key {
	var keyID id.Key
	s.txn.Get(s.makeSealingStoreKey(access), &keyID)
	if key := s.keys[keyID]; key != nil && access.IsKeyCurrent(key) {
		return key
	}
	return nil
}

// listKeys returns the keys of the keyring that isSelected selects, sorted by id.
func (s *state) listKeys(isSelected func(*memory.Key) bool) []*memory.Key {
	var keys []*memory.Key
	for _, key := range s.keys {
		if isSelected(key) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b *memory.Key) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	return keys
}

// ensureKey returns a key that is wrapped for every member of the memory and for no former member.
func (tx *Tx) ensureKey(access *memory.Access) (*memory.Key, error) {
	if tx.sealingAccess == access {
		return tx.sealingKey, nil
	}
	key := tx.getSealingKey(access)
	if key == nil {
		key = access.NewKey(tx.ledger.self)
		tx.addKey(key)
		tx.txn.Put(tx.makeSealingStoreKey(access), key.ID)
	}
	tx.sealingKey = key
	tx.sealingAccess = access
	bodies, err := memory.WrapKeys(tx.trust, []*memory.Key{key}, tx.listWrapRecipients(key, lacksWrap))
	if err != nil {
		return nil, err
	}
	for _, body := range bodies {
		if err := tx.appendWrap(body); err != nil {
			return nil, err
		}
	}
	return key, nil
}

func lacksWrap(coverage memory.Coverage, cell id.Cell) bool { return coverage.WrapCounts[cell] == 0 }

// listWrapRecipients returns the cells of the audience of key that may have it and that needsWrap selects.
func (s *Snapshot) listWrapRecipients(key *memory.Key, needsWrap func(memory.Coverage, id.Cell) bool) []id.Cell {
	access := s.GetMemory(key.Memory)
	coverage := memory.LoadCoverage(s.txn, key.ID)
	return slices.DeleteFunc(access.ListRecipients(), func(cell id.Cell) bool {
		return !needsWrap(coverage, cell) || !access.CanWrap(&key.KeyMetadata, cell)
	})
}

// addKey adds key to the keyring, and enqueues the entries that were deferred for lack of it. It must be called before
// the transaction stores any entry that key sealed.
func (tx *Tx) addKey(key *memory.Key) {
	if tx.keys[key.ID] != nil {
		return
	}
	if !tx.ownsKeys {
		tx.keys = maps.Clone(tx.keys)
		tx.ownsKeys = true
	}
	tx.keys[key.ID] = key
	tx.txn.Put(store.Keyring.Key(key.ID[:]), key)
	tx.retryUndecrypted(keyStream{cell: key.Writer, keyID: key.ID})
}

// unwrapKeys decrypts the keys that the wrap in body holds for this cell. It returns nil if none of them is new.
func (l *Ledger) unwrapKeys(current *state, body []byte) []*memory.Key {
	wrap := memory.ParseWrap(body)
	isNew := func(metadata memory.KeyMetadata) bool { return current.keys[metadata.ID] == nil }
	if l.options.Self == nil || !slices.ContainsFunc(wrap.Keys, isNew) {
		return nil
	}
	keys := wrap.Unwrap(current.trust.Fleet(), l.self, l.options.Self)
	if len(keys) == 0 && l.options.Recovery != nil {
		return wrap.Unwrap(current.trust.Fleet(), memory.GetRecoveryRecipient(l.options.Owner), l.options.Recovery)
	}
	return keys
}

// AcceptJoinResponse adds the trust records and the keys of response. It is idempotent.
func (l *Ledger) AcceptJoinResponse(response *identity.JoinResponse) error {
	if _, err := l.AddRecords(response.Records...); err != nil {
		return err
	}
	return l.UpdateInBatches(func(tx *Tx) error {
		for _, body := range response.Wraps {
			if tx.IsFull() {
				break
			}
			for _, key := range l.unwrapKeys(tx.state, body) {
				tx.addKey(key)
			}
		}
		return nil
	})
}

// WrapAllKeys wraps every key in the keyring that member may have, and returns the wraps for its join response.
//
// It appends wraps to this cell's log only for the keys still in use, which saves their writers a wrap each. Logging
// every key for every member would make the ledger grow quadratically with the number of joins. It leaves out the keys
// of past reporters, which may be many thousands. The member requests those later.
func (tx *Tx) WrapAllKeys(member id.Cell) ([][]byte, error) {
	isListed := map[id.Cell]bool{}
	for _, cell := range slices.Concat(tx.trust.Members(), tx.trust.ActiveCells()) {
		isListed[cell] = true
	}
	fleetMemoryID := tx.FleetMemory().ID
	keys := tx.listKeys(func(key *memory.Key) bool { return isListed[key.Writer] || key.Memory != fleetMemoryID })
	bodies, err := tx.wrapPermittedKeys(member, slices.Clone(keys))
	if err != nil {
		return nil, err
	}
	if !tx.canSign() {
		return bodies, nil // A home that moved to other hardware transfers its keys only in the join response.
	}
	isRetired := func(key *memory.Key) bool { return !tx.GetMemory(key.Memory).IsKeyCurrent(key) }
	return bodies, tx.appendMissingWraps(member, slices.DeleteFunc(keys, isRetired))
}

// appendMissingWraps appends wraps of those keys that member has no wrap of, as many as fit the transaction. The member
// requests the remainder. It modifies keys.
func (tx *Tx) appendMissingWraps(member id.Cell, keys []*memory.Key) error {
	hasWrap := func(key *memory.Key) bool { return !lacksWrap(memory.LoadCoverage(tx.txn, key.ID), member) }
	bodies, err := tx.wrapPermittedKeys(member, slices.DeleteFunc(keys, hasWrap))
	if err != nil {
		return err
	}
	return tx.appendWrapsUntilFull(bodies)
}

func (tx *Tx) appendWrapsUntilFull(bodies [][]byte) error {
	for _, body := range bodies {
		if tx.IsFull() {
			break
		}
		if err := tx.appendWrap(body); err != nil {
			return err
		}
	}
	return nil
}

// wrapPermittedKeys wraps those keys that member may have. It modifies keys.
func (tx *Tx) wrapPermittedKeys(member id.Cell, keys []*memory.Key) ([][]byte, error) {
	isForbidden := func(key *memory.Key) bool { return !tx.GetMemory(key.Memory).CanWrap(&key.KeyMetadata, member) }
	return memory.WrapKeys(tx.trust, slices.DeleteFunc(keys, isForbidden), []id.Cell{member})
}
