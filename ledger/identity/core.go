package identity

import (
	"cmp"
	"maps"
	"slices"

	"creatura/ledger/id"
)

// core indexes every record except those about reporters and guests. Every cell has all of them. They are few, so a
// new one rebuilds the index.
type core struct {
	ownerKeys OwnerKeys
	fleet     id.Fleet
	// ownerID identifies the current owner key.
	ownerID id.Cell

	records       map[id.Hash]*decodedRecord
	sortedRecords []*decodedRecord
	// baseDigest covers the base records, and digest all.
	baseDigest, digest id.Hash

	recoveryKey       *PublicKey
	members           map[id.Cell]*Member
	histories         map[id.Cell]cellHistory
	sortedCells       []id.Cell
	activeCells       []id.Cell
	invites           map[id.Hash]*Invite
	revocationsByCell map[id.Cell][]*decodedRecord
	redactions        map[id.Hash]*Redaction   // by entry
	successions       map[id.Hash][]Succession // by memory

	rotation                rotationState
	revocations, departures recordGraph
	revocationHeads         []id.Hash
	// isExclusionTag has a hash of the id of each member that is not active.
	isExclusionTag map[id.Hash]bool
}

// buildCore indexes records in the order of their hashes, so that every node resolves duplicates alike.
func buildCore(ownerKeys OwnerKeys, records map[id.Hash]*decodedRecord) *core {
	c := &core{
		ownerKeys:         ownerKeys,
		fleet:             ownerKeys.Fleet(),
		ownerID:           ownerKeys.Current().Cell(),
		records:           records,
		sortedRecords:     slices.SortedFunc(maps.Values(records), compareHashes),
		members:           map[id.Cell]*Member{},
		histories:         map[id.Cell]cellHistory{},
		invites:           map[id.Hash]*Invite{},
		revocationsByCell: map[id.Cell][]*decodedRecord{},
		redactions:        map[id.Hash]*Redaction{},
		successions:       map[id.Hash][]Succession{},
	}
	var baseHashes, allHashes []byte
	for _, decoded := range c.sortedRecords {
		allHashes = append(allHashes, decoded.hash[:]...)
		if decoded.record.IsBase() {
			baseHashes = append(baseHashes, decoded.hash[:]...)
		}
		c.indexRecord(decoded)
	}
	c.baseDigest = id.Sum("trust", baseHashes)
	c.digest = id.Sum("trust", allHashes)
	c.indexRotations()
	c.closeRevokedInvites()
	c.indexMembers()
	c.indexRevocationHeads()
	return c
}

func (c *core) indexRecord(decoded *decodedRecord) {
	switch statement := decoded.statement.(type) {
	case *Charter:
		if c.recoveryKey == nil && !c.ownerKeys.IsRotated() {
			c.recoveryKey = &statement.RecoveryKey
		}
	case *Revocation:
		c.revocationsByCell[statement.Cell] = append(c.revocationsByCell[statement.Cell], decoded)
	case *Redaction:
		if c.redactions[statement.Entry.Hash] == nil || statement.Stub != nil {
			c.redactions[statement.Entry.Hash] = statement
		}
	case *Succession:
		succession := *statement
		succession.Record = decoded.hash
		c.successions[statement.Memory] = append(c.successions[statement.Memory], succession)
		slices.SortStableFunc(c.successions[statement.Memory], compareEpochs)
	case *Delegation:
		if inviteID := statement.InviteKey.InviteID(); c.invites[inviteID] == nil {
			isOpen := c.isFromCurrentOwner(decoded)
			c.invites[inviteID] = &Invite{Delegation: statement, ID: inviteID, IsOpen: isOpen, record: decoded.record}
		}
	case cellStatement:
		cell := statement.getSubject().Cell
		c.histories[cell] = append(c.histories[cell], decoded)
	}
}

func compareEpochs(a, b Succession) int { return cmp.Compare(a.Epoch, b.Epoch) }

// isFromCurrentOwner reports whether the header of decoded names the current owner key as its signer.
func (c *core) isFromCurrentOwner(decoded *decodedRecord) bool {
	if decoded.record.IsBase() {
		return !c.ownerKeys.IsRotated()
	}
	return decoded.signer == c.ownerID
}

func (c *core) closeRevokedInvites() {
	for _, decoded := range c.sortedRecords {
		revocation, isRevocation := decoded.statement.(*DelegationRevocation)
		if isRevocation && c.invites[revocation.Invite] != nil {
			c.invites[revocation.Invite].IsOpen = false
			c.invites[revocation.Invite].revocation = decoded.record
		}
	}
}

func (c *core) indexMembers() {
	for _, decoded := range c.sortedRecords {
		endorsement, isEndorsement := decoded.statement.(*Endorsement)
		if !isEndorsement {
			continue
		}
		// A base endorsement takes precedence, so that 0.1.0 agrees on which logs it has.
		cell := endorsement.Cell()
		if existing := c.members[cell]; existing == nil || !existing.IsBase() && decoded.record.IsBase() {
			c.members[cell] = c.resolveMember(cell, decoded, c.histories[cell])
		}
	}
	c.indexAdmittedMembers()
	c.sortedCells = slices.SortedFunc(maps.Keys(c.members), id.Cell.Compare)
	for _, cell := range c.sortedCells {
		if c.members[cell].IsActive() {
			c.activeCells = append(c.activeCells, cell)
		}
	}
}

// indexAdmittedMembers works in rounds, because an admitted member may sponsor others.
func (c *core) indexAdmittedMembers() {
	for {
		valid, void := map[id.Cell]*Member{}, map[id.Cell]*Member{}
		for cell, history := range c.histories {
			if c.members[cell] != nil {
				continue
			}
			if member := c.resolveMember(cell, nil, history); member != nil && member.isVoid {
				void[cell] = member
			} else if member != nil {
				valid[cell] = member
			}
		}
		if len(valid) == 0 {
			maps.Copy(c.members, void)
			return
		}
		maps.Copy(c.members, valid)
	}
}
