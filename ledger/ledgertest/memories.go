package ledgertest

import (
	"cmp"
	"slices"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// commitUpdate advances the clock and commits fn.
func (c *Cell) commitUpdate(fn func(tx *ledger.Tx) error) {
	c.fleet.t.Helper()
	c.Clock += clockStep
	RequireNoError(c.fleet.t, c.Update(fn))
}

// FleetMemory returns the id of the memory that contains every cell.
func (c *Cell) FleetMemory() id.Hash { return memory.FleetMemoryID(c.Trust().Fleet()) }

// GetAccess returns the access rules of memoryID, according to the cell's views.
func (c *Cell) GetAccess(memoryID id.Hash) *memory.Access {
	return querySnapshot(c, func(snapshot *ledger.Snapshot) *memory.Access { return snapshot.GetMemory(memoryID) })
}

// CreateMemory creates a memory of class, and returns its id.
func (c *Cell) CreateMemory(class memory.Class) id.Hash {
	return c.AppendEntries(&memory.CreateMemory{Class: class})
}

// Share admits member to memoryID, whether or not c is its steward.
func (c *Cell) Share(memoryID id.Hash, member *Cell, canWrite bool) {
	c.commitUpdate(func(tx *ledger.Tx) error {
		action := tx.GetMemory(memoryID).NewStewardAction(member.Self())
		if err := tx.AdmitMember(&memory.Share{StewardAction: action, CanWrite: canWrite}, c.Clock); err != nil {
			return err
		}
		return tx.UpdateMembershipCopy(tx.GetMemory(memoryID), id.Cell.Short, c.Clock)
	})
}

// Unshare removes member from memoryID, whether or not c is its steward.
func (c *Cell) Unshare(memoryID id.Hash, member *Cell) {
	c.commitUpdate(func(tx *ledger.Tx) error {
		access := tx.GetMemory(memoryID)
		if err := tx.RemoveGrants(access, member.Self(), access.ListGrants(member.Self(), false), c.Clock); err != nil {
			return err
		}
		return tx.UpdateMembershipCopy(tx.GetMemory(memoryID), id.Cell.Short, c.Clock)
	})
}

// AppendEntryIn appends content in memoryID, and returns the entry's hash.
func (c *Cell) AppendEntryIn(memoryID id.Hash, content memory.Content) id.Hash {
	c.fleet.t.Helper()
	var hash id.Hash
	c.commitUpdate(func(tx *ledger.Tx) error {
		opened, err := tx.AppendIn(tx.GetMemory(memoryID), content, c.Clock)
		if err != nil {
			return err
		}
		hash = opened.Hash
		return nil
	})
	return hash
}

// GetChannel returns the channel at address.
func (c *Cell) GetChannel(memoryID id.Hash, address memory.Address) *channels.Channel {
	return querySnapshot(c, func(snapshot *ledger.Snapshot) *channels.Channel {
		return snapshot.Channels().GetChannel(snapshot.GetMemory(memoryID), address)
	})
}

// PostMessage posts message to the channel at its address or, if that is empty, to the team channel.
func (c *Cell) PostMessage(memoryID id.Hash, message channels.Message) id.Hash {
	c.fleet.t.Helper()
	channel := c.GetChannel(memoryID, cmp.Or(message.Address, channels.TeamAddress))
	message.Target = channel.Target()
	message.Order = channel.Order.Next(c.Clock)
	return c.AppendEntryIn(memoryID, &message)
}

// ListMessages returns the messages of the current incarnation of the channel at address, oldest first.
func (c *Cell) ListMessages(memoryID id.Hash, address memory.Address) []*channels.StoredMessage {
	var messages []*channels.StoredMessage
	c.ReadSnapshot(func(snapshot *ledger.Snapshot) {
		view := snapshot.Channels()
		channel := view.GetChannel(snapshot.GetMemory(memoryID), address)
		for number := range view.ScanBackward(channel.ID, channel.Incarnation, nil) {
			messages = append(messages, view.GetMessage(channel.ID, number))
		}
	})
	slices.Reverse(messages)
	return messages
}

// ListUnread returns the numbers of the messages at address that actor has not read.
func (c *Cell) ListUnread(memoryID id.Hash, address memory.Address, actor memory.Actor) []uint32 {
	return querySnapshot(c, func(snapshot *ledger.Snapshot) []uint32 {
		view := snapshot.Channels()
		channel := view.GetChannel(snapshot.GetMemory(memoryID), address)
		return view.GetUnread(view.GetAttendee(c.Self(), actor), channel).ToArray()
	})
}

// MarkShown records that actor has read the messages with messageNumbers at address.
func (c *Cell) MarkShown(memoryID id.Hash, address memory.Address, actor memory.Actor, messageNumbers []uint32) {
	c.commitUpdate(func(tx *ledger.Tx) error {
		return tx.MarkShown(tx.GetMemory(memoryID), address, actor, messageNumbers, c.Clock)
	})
}
