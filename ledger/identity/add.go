package identity

import (
	"maps"
	"slices"

	"creatura/ledger/id"
)

// AddedRecord is a record that was new to a set.
type AddedRecord struct {
	Record Record
	// Statement is nil if this version does not know its kind.
	Statement Statement
}

// FindAffectedCell returns the only cell whose state the record can change when it is added to previous. It returns
// false if the record can change that of several, and zero if it changes none.
func (r AddedRecord) FindAffectedCell(previous *Trust) (cell id.Cell, isSingle bool) {
	switch statement := r.Statement.(type) {
	case *Endorsement:
		return statement.Cell(), true
	case *Revocation, *DelegationRevocation, *Rotation:
		return id.Cell{}, false
	case cellStatement:
		subject := statement.getSubject()
		// A member may be a sponsor, unless it is new: a set has no record whose signer it has no record of.
		isNew := previous.members[subject.Cell] == nil && len(previous.histories[subject.Cell]) == 0
		return subject.Cell, subject.Role.IsRestricted() || isNew
	}
	return id.Cell{}, true
}

// WithRecords verifies records, and returns the extended set and the records that were new. It omits a record whose
// signer has no authority in that set, which more records or another owner key may change.
//
// It stops at the first invalid record, to limit the work that a forger can cause, and returns the error along with the
// results up to there.
func (t *Trust) WithRecords(records ...Record) (*Trust, []AddedRecord, error) {
	return t.addRecords(records, true)
}

// WithVerifiedRecords is WithRecords for records that it has returned for this set or an earlier version of it.
func (t *Trust) WithVerifiedRecords(verified []Record) (*Trust, []AddedRecord) {
	extended, added, _ := t.addRecords(verified, false) // They were decoded before.
	return extended, added
}

// RestoreRecords returns the set extended by records that were verified earlier, without verifying them again.
func (t *Trust) RestoreRecords(records []Record) (*Trust, error) {
	extended, _, err := t.addRecords(records, false)
	return extended, err
}

func (t *Trust) hasDecoded(decoded *decodedRecord) bool {
	cell, isRestricted := findRestrictedSubject(decoded)
	if !isRestricted {
		return t.records[decoded.hash] != nil
	}
	history := t.restricted.Get(cell)
	if history == nil {
		return false
	}
	_, found := slices.BinarySearchFunc(*history, decoded, compareHashes)
	return found
}

// addRecords works in rounds, because a record may give authority to the signer of another.
func (t *Trust) addRecords(records []Record, checksSignatures bool) (*Trust, []AddedRecord, error) {
	pending, firstErr := t.decodeNewRecords(records)
	var added []AddedRecord
	for {
		var accepted, deferred []*decodedRecord
		for _, decoded := range pending {
			verifySignatures := t.findVerifier(decoded)
			if verifySignatures == nil {
				deferred = append(deferred, decoded)
				continue
			}
			if checksSignatures {
				if err := verifySignatures(); err != nil {
					firstErr = decoded.wrapError(err)
					break
				}
			}
			accepted = append(accepted, decoded)
			added = append(added, AddedRecord{Record: decoded.record, Statement: decoded.statement})
		}
		if len(accepted) == 0 {
			return t, added, firstErr
		}
		t, pending = t.insertRecords(accepted), deferred
	}
}

// decodeNewRecords returns, without duplicates, the records up to the first malformed one that are not in the set.
func (t *Trust) decodeNewRecords(records []Record) ([]*decodedRecord, error) {
	var newRecords []*decodedRecord
	isListed := map[id.Hash]bool{}
	for _, record := range records {
		if t.records[record.Hash()] != nil {
			continue
		}
		decoded, err := decodeRecord(record, t.fleet)
		if err != nil {
			return newRecords, err
		}
		if !isListed[decoded.hash] && !t.hasDecoded(decoded) {
			isListed[decoded.hash] = true
			newRecords = append(newRecords, decoded)
		}
	}
	return newRecords, nil
}

// findVerifier returns the function that checks the signatures of decoded, or nil if its signer has no authority for
// it.
func (t *Trust) findVerifier(decoded *decodedRecord) func() error {
	requireSigner := func(key PublicKey) func() error {
		return func() error { return key.Verify(recordLabel, decoded.record) }
	}
	switch statement := decoded.statement.(type) {
	case *Admission:
		invite, sponsor := t.invites[statement.Application.Invite], t.members[decoded.signer]
		if invite == nil || sponsor == nil || invite.Role != statement.Role ||
			!invite.CanBeSponsoredBy(decoded.signer) {
			return nil
		}
		return func() error {
			if err := statement.Application.Verify(invite.InviteKey); err != nil {
				return err
			}
			return requireSigner(sponsor.Keys.Signing)()
		}
	case *Departure:
		subject := t.Member(statement.Cell)
		if subject == nil || subject.Role != statement.Role {
			return nil
		}
		if decoded.signer == statement.Cell {
			return requireSigner(subject.Keys.Signing)
		}
		if signer := t.members[decoded.signer]; signer != nil && subject.isRetirable() {
			return requireSigner(signer.Keys.Signing)
		}
	case *Return:
		subject := t.Member(statement.Cell)
		isReporter := subject != nil && subject.Role == RoleReporter && statement.Role == RoleReporter
		if isReporter && decoded.signer == statement.Cell {
			return requireSigner(subject.Keys.Signing)
		}
	default:
		if t.rotation.isPinned[decoded.hash] {
			return func() error { return nil } // The pin is the record's hash, which covers its signature.
		}
		if t.isFromCurrentOwner(decoded) {
			return requireSigner(t.ownerKeys.Current())
		}
	}
	return nil
}

// CanBeSponsoredBy reports whether the delegation allows the member cell to admit others.
func (d *Delegation) CanBeSponsoredBy(cell id.Cell) bool {
	return d.Sponsor == id.Cell{} || d.Sponsor == cell
}

func (t *Trust) insertRecords(accepted []*decodedRecord) *Trust {
	restricted := t.restricted
	var coreRecords map[id.Hash]*decodedRecord
	for _, decoded := range accepted {
		if cell, isRestricted := findRestrictedSubject(decoded); isRestricted {
			history := cellHistory{decoded}
			if previous := restricted.Get(cell); previous != nil {
				history = append(history, *previous...)
				slices.SortFunc(history, compareHashes)
			}
			restricted = restricted.With(cell, &history)
			continue
		}
		if coreRecords == nil {
			coreRecords = maps.Clone(t.records)
		}
		coreRecords[decoded.hash] = decoded
	}
	if coreRecords == nil {
		return buildTrust(t.core, restricted)
	}
	return buildTrust(buildCore(t.ownerKeys, coreRecords), restricted)
}
