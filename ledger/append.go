package ledger

import (
	"cmp"
	"errors"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// ErrNotMember means that this cell may not write, because it is revoked or not endorsed.
var ErrNotMember = errors.New(
	"the owner has revoked this cell, so it cannot receive or write new entries; join again with a new invite")

// ErrDeparted means that this cell may not write, because it has left or was retired. It matches ErrNotMember.
var ErrDeparted error = departedError{}

type departedError struct{}

func (departedError) Error() string {
	return "this cell is no longer in the fleet, so it cannot receive or write new entries; join again with an invite"
}

func (departedError) Is(target error) bool { return target == ErrNotMember }

// draftBatch is the batch that a transaction is appending to.
type draftBatch struct {
	encoded []byte
	tip     id.Ref
}

// CheckCanSign returns the reason why this cell may not append entries, or nil.
func (l *Ledger) CheckCanSign() error {
	switch self := l.Trust().Member(l.self); {
	case l.options.SigningErr != nil:
		return l.options.SigningErr
	case self == nil || self.IsRevoked():
		return ErrNotMember
	case !self.IsActive() && !self.CanReturn():
		return ErrDeparted
	case l.IsRecovering():
		return ErrRecovering
	}
	return nil
}

func (s *Snapshot) canSign() bool { return s.ledger.CheckCanSign() == nil }

// Append seals content to the fleet's memory, appends it to this cell's log and folds it.
func (tx *Tx) Append(content entry.Content, timestamp entry.Time) (*entry.Opened, error) {
	return tx.appendSealed(tx.FleetMemory(), content, timestamp)
}

// AppendIn is Append for the memory of access. It fails with ErrNotWritable if this cell has no grant for content.
func (tx *Tx) AppendIn(access *memory.Access, content memory.Content, timestamp entry.Time) (*entry.Opened, error) {
	if !access.AttachGrant(tx.ledger.self, content) {
		return nil, ErrNotWritable
	}
	return tx.appendSealed(access, content, timestamp)
}

func (tx *Tx) appendSealed(access *memory.Access, content entry.Content, timestamp entry.Time) (*entry.Opened, error) {
	if !tx.isPermittedByRole(tx.ledger.self, content) {
		return nil, cmp.Or(tx.ledger.CheckIsMember(), ErrNotMember)
	}
	key, err := tx.ensureKey(access)
	if err != nil {
		return nil, err
	}
	body := entry.NewBody(content, timestamp)
	ref, err := tx.signEntry(key.ID, body.Seal(&key.Secret))
	if err != nil {
		return nil, err
	}
	opened := &entry.Opened{Body: body, Cell: tx.ledger.self, Ref: ref, Key: key.ID, Memory: access.ID, Value: content}
	tx.foldOpened(opened)
	return opened, nil
}

// appendWrap appends and folds an entry whose body is a key wrap.
func (tx *Tx) appendWrap(body []byte) error {
	if _, err := tx.signEntry(id.Key{}, body); err != nil {
		return err
	}
	memory.FoldWrap(tx.txn, tx.trust, tx.ledger.self, tx.ledger.self, memory.ParseWrap(body))
	return nil
}

// signEntry adds an entry with body to the draft.
func (tx *Tx) signEntry(keyID id.Key, body []byte) (id.Ref, error) {
	if err := tx.ledger.CheckCanSign(); err != nil {
		return id.Ref{}, err
	}
	self := tx.ledger.self
	header := entry.Header{Fleet: tx.trust.Fleet(), Cell: self, Key: keyID, Prev: tx.logs.get(self).tips}
	if tx.draft.encoded != nil {
		header.Prev = []id.Ref{tx.draft.tip}
	}
	signed, err := entry.Sign(tx.ledger.options.Self.Signer, header, body)
	if err != nil {
		return id.Ref{}, err
	}
	if len(tx.draft.encoded)+len(signed) > entry.MaxBatchBytes {
		tx.storeDraft()
	}
	tx.draft = draftBatch{encoded: append(tx.draft.encoded, signed...), tip: signed.Ref()}
	return tx.draft.tip, nil
}

// storeDraft moves the draft to this cell's log. An error fails the transaction.
func (tx *Tx) storeDraft() {
	if tx.draft.encoded == nil {
		return
	}
	encoded := tx.draft.encoded
	tx.draft = draftBatch{}
	batch, err := entry.ParseBatch(encoded)
	if err != nil {
		tx.txn.Fail(err)
		return
	}
	log := tx.getLog(tx.txn, tx.ledger.self)
	parents, err := log.FindParents(tx.txn, batch.Entries[0])
	if err != nil {
		tx.txn.Fail(err)
		return
	}
	tx.putLog(log.addBatch(tx.txn, batch, parents))
	tx.appendedBatches = append(tx.appendedBatches, encoded)
}
