package channels

import (
	"slices"

	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/memory"
	"creatura/ledger/store"
)

// ID identifies a channel by its memory and address. It is the same for all incarnations.
type ID [12]byte

// ComputeID returns the id of the channel at address in a memory.
func ComputeID(memoryID id.Hash, address memory.Address) ID {
	hash := id.Sum("channel", memoryID[:], []byte(address))
	return ID(hash[:])
}

// Channel is the folded state of the entries at one address.
type Channel struct {
	_       struct{} `cbor:",toarray"`
	ID      ID
	Address memory.Address
	// Incarnation is the highest that any entry refers to, or zero if the address never had a channel.
	Incarnation uint32
	Deleted     bool
	// Creation identifies the first creating entry: the smallest hash of the lowest incarnation, which is in Seq.
	Creation *id.Ref
	// HasOverlap is set if a channel at an ancestor or descendant address was created concurrently.
	HasOverlap bool
	Order      memory.HLC
	// HighWater is the last number that this cell assigned to a message of the channel.
	HighWater uint32
	// MessageNumbers has the numbers of the current incarnation's messages.
	MessageNumbers NumberSet
	Link           *LinkState
}

// LinkState is the latest Link of a channel's current incarnation.
type LinkState struct {
	_           struct{} `cbor:",toarray"`
	Version     memory.Version
	Provider    string
	Destination string
}

// IsLive reports whether the channel exists and is not deleted.
func (c *Channel) IsLive() bool { return c.Incarnation > 0 && !c.Deleted }

// Target returns the reference to the current incarnation.
func (c *Channel) Target() Target { return Target{Address: c.Address, Incarnation: c.Incarnation} }

func (c *Channel) overlaps(other *Channel) bool {
	return c.Address.Contains(other.Address) || other.Address.Contains(c.Address)
}

func (c *Channel) foldChange(opened *entry.Opened, change *ChannelChange) {
	if change.Deleted {
		if change.Incarnation == c.Incarnation {
			c.Deleted = true
		}
		return
	}
	creation := id.Ref{Seq: uint64(change.Incarnation), Hash: opened.Hash}
	if c.Creation == nil || isEarlierCreation(creation, *c.Creation) {
		c.Creation = &creation
	}
}

func isEarlierCreation(a, b id.Ref) bool {
	if a.Seq != b.Seq {
		return a.Seq < b.Seq
	}
	return a.Hash.Compare(b.Hash) < 0
}

func (c *Channel) foldLink(opened *entry.Opened, link *Link) {
	c.Order = max(c.Order, link.Order)
	if link.Incarnation != c.Incarnation {
		return
	}
	version := memory.NewVersion(opened, link.Order)
	if c.Link == nil || version.Compare(c.Link.Version) > 0 {
		c.Link = &LinkState{Version: version, Provider: link.Provider, Destination: link.Destination}
	}
}

func makeChannelKey(access *memory.Access, address memory.Address) []byte {
	return store.Channels.Key(access.ID[:], []byte(address))
}

func isTeamChannel(access *memory.Access, address memory.Address) bool {
	return access.Class == memory.ClassApp && address == TeamAddress
}

// GetChannel returns the channel at address. If there is none, its Incarnation is zero.
func (v View) GetChannel(access *memory.Access, address memory.Address) *Channel {
	channel := new(Channel)
	v.txn.Get(makeChannelKey(access, address), channel)
	v.initializeIfNew(channel, access, address)
	return channel
}

func (v View) editChannel(access *memory.Access, address memory.Address) *Channel {
	channel := store.Edit[Channel](v.txn, makeChannelKey(access, address))
	v.initializeIfNew(channel, access, address)
	return channel
}

// initializeIfNew sets the initial state of a channel of which no entry has been folded.
func (v View) initializeIfNew(channel *Channel, access *memory.Access, address memory.Address) {
	if channel.Address != "" {
		return
	}
	channel.ID = ComputeID(access.ID, address)
	channel.Address = address
	v.txn.Get(store.HighWaters.Key(channel.ID[:]), &channel.HighWater)
	if isTeamChannel(access, address) {
		channel.Incarnation = 1
		channel.Creation = new(id.Ref)
	}
}

// editTarget returns the channel that target refers to, or nil if target is invalid. A later incarnation replaces the
// current one at once, because its creation may be in a log that has not arrived yet.
func (v View) editTarget(access *memory.Access, target Target) *Channel {
	if target.Incarnation == 0 || target.Address.Validate() != nil {
		return nil
	}
	channel := v.editChannel(access, target.Address)
	if channel.Incarnation == 0 {
		for _, other := range v.ListOverlapping(access, channel.Address) {
			channel.HasOverlap = true
			v.editChannel(access, other.Address).HasOverlap = true
		}
	}
	if target.Incarnation > channel.Incarnation {
		channel.Incarnation = target.Incarnation
		channel.Deleted = false
		channel.MessageNumbers = NumberSet{}
		channel.Link = nil
	}
	return channel
}

// ListUnder returns the channels at root and its descendants, including deleted ones.
func (v View) ListUnder(access *memory.Access, root memory.Address) []*Channel {
	var channels []*Channel
	if access.Class == memory.ClassApp && root.Contains(TeamAddress) {
		channels = append(channels, v.GetChannel(access, TeamAddress)) // it exists even if it is not stored
	}
	for _, channel := range store.ScanValues[Channel](v.txn, makeChannelKey(access, root)) {
		if channel.Incarnation > 0 && root.Contains(channel.Address) && !isTeamChannel(access, channel.Address) {
			channels = append(channels, channel)
		}
	}
	return channels
}

// ListAncestors returns the channels at address and its ancestors, including deleted ones.
func (v View) ListAncestors(access *memory.Access, address memory.Address) []*Channel {
	var channels []*Channel
	for ; address != ""; address = address.Parent() {
		if channel := v.GetChannel(access, address); channel.Incarnation > 0 {
			channels = append(channels, channel)
		}
	}
	return channels
}

// ListOverlapping returns the channels at the ancestors and descendants of address, but not at address itself.
func (v View) ListOverlapping(access *memory.Access, address memory.Address) []*Channel {
	channels := append(v.ListAncestors(access, address), v.ListUnder(access, address)...)
	return slices.DeleteFunc(channels, func(channel *Channel) bool { return channel.Address == address })
}

// FindSupersedingChannel returns the overlapping channel that stays open instead of channel, or nil. In the order of
// their creation hashes, each channel stays open unless it overlaps one that already does.
func (v View) FindSupersedingChannel(access *memory.Access, channel *Channel) *Channel {
	isUncontested := func(c *Channel) bool { return !c.HasOverlap || c.Creation == nil }
	if isUncontested(channel) {
		return nil
	}
	candidates := slices.DeleteFunc(v.ListUnder(access, ""), isUncontested)
	slices.SortFunc(candidates, func(a, b *Channel) int { return a.Creation.Hash.Compare(b.Creation.Hash) })
	var openChannels []*Channel
	for _, candidate := range candidates {
		overlapIndex := slices.IndexFunc(openChannels, candidate.overlaps)
		if overlapIndex < 0 {
			openChannels = append(openChannels, candidate)
		} else if candidate.ID == channel.ID {
			return openChannels[overlapIndex]
		}
	}
	return nil
}
