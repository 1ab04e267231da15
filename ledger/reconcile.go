package ledger

import (
	"slices"

	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/ledger/memory"
)

// maxWrapGroupKeyCount is how many keys are wrapped between two checks of whether a transaction is full.
const maxWrapGroupKeyCount = 64

// ReconcileKeys appends the wraps that other cells lack, and requests for the keys that this cell lacks. It appends
// nothing if no key is missing. Call it shortly after the ledger changed, so that wraps in transit arrive first.
func (l *Ledger) ReconcileKeys() error {
	return l.UpdateInBatches(func(tx *Tx) error {
		if err := l.CheckCanSign(); err != nil {
			return err
		}
		isRequested := map[id.Key]bool{}
		for _, keyID := range memory.ListRequestedKeys(tx.txn) {
			isRequested[keyID] = true
		}
		keys := tx.listKeys(func(key *memory.Key) bool {
			return key.Writer == l.self || len(isRequested) > 0 && isRequested[key.ID]
		})
		err := tx.distributeKeys(keys, func(key *memory.Key) []id.Cell {
			isOffered := tx.isKeyOffered(key)
			if !isOffered && !isRequested[key.ID] {
				return nil
			}
			return tx.listWrapRecipients(key, func(coverage memory.Coverage, cell id.Cell) bool {
				return (isOffered && lacksWrap(coverage, cell)) ||
					coverage.IsWaiting(cell) && tx.servesRequest(key, cell)
			})
		})
		if err != nil {
			return err
		}
		return tx.appendWrapsUntilFull(memory.EncodeKeyRequests(tx.txn, l.self, tx.ListMissingKeys(nil).IDs))
	})
}

// servesRequest reports whether this cell sends key to a requester that is entitled to it. A guest forwards the keys of
// other cells only to the steward, who has no other source if it has succeeded the memory's only member.
func (tx *Tx) servesRequest(key *memory.Key, requester id.Cell) bool {
	role := tx.trust.GetRole(tx.ledger.self)
	return key.Writer == tx.ledger.self || role == identity.RoleMember ||
		role == identity.RoleGuest && requester == tx.GetMemory(key.Memory).Steward
}

// isKeyOffered reports whether this cell wraps key without a request. A later member gets a retired key in its join
// response or on request, but the recovery key cannot make requests.
func (tx *Tx) isKeyOffered(key *memory.Key) bool {
	if key.Writer != tx.ledger.self {
		return false
	}
	return tx.GetMemory(key.Memory).IsKeyCurrent(key) ||
		lacksWrap(memory.LoadCoverage(tx.txn, key.ID), memory.GetRecoveryRecipient(tx.trust.OwnerKeys()))
}

// WrapKeysForRecovery appends a wrap for the recovery key of each key that has none. After a rotation, that makes the
// entries of cells that no longer write readable with a backup of the new owner key.
func (l *Ledger) WrapKeysForRecovery() error {
	recovery := memory.GetRecoveryRecipient(l.options.Owner)
	needsWrap := func(coverage memory.Coverage, cell id.Cell) bool {
		return cell == recovery && lacksWrap(coverage, cell)
	}
	return l.UpdateInBatches(func(tx *Tx) error {
		return tx.distributeKeys(
			tx.listKeys(func(*memory.Key) bool { return true }),
			func(key *memory.Key) []id.Cell { return tx.listWrapRecipients(key, needsWrap) },
		)
	})
}

// distributeKeys appends wraps of each of keys for its listRecipients, as many as fit the transaction. Keys with the
// same recipients share a wrap.
func (tx *Tx) distributeKeys(keys []*memory.Key, listRecipients func(*memory.Key) []id.Cell) error {
	for chunk := range slices.Chunk(keys, maxWrapGroupKeyCount) {
		if tx.IsFull() {
			return nil
		}
		var groups []*wrapGroup
		for _, key := range chunk {
			recipients := listRecipients(key)
			index := slices.IndexFunc(groups, func(g *wrapGroup) bool { return slices.Equal(g.recipients, recipients) })
			if index >= 0 {
				groups[index].keys = append(groups[index].keys, key)
			} else if len(recipients) > 0 {
				groups = append(groups, &wrapGroup{keys: []*memory.Key{key}, recipients: recipients})
			}
		}
		for _, group := range groups {
			bodies, err := memory.WrapKeys(tx.trust, group.keys, group.recipients)
			if err != nil {
				return err
			}
			if err := tx.appendWrapsUntilFull(bodies); err != nil {
				return err
			}
		}
	}
	return nil
}

type wrapGroup struct {
	keys       []*memory.Key
	recipients []id.Cell
}
