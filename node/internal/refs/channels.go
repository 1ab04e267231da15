package refs

import (
	"strings"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/memory"
	"creatura/node/api"
)

// Channel is the state of the channel at Ref. Its Incarnation is zero if none was ever created there.
type Channel struct {
	*channels.Channel
	Ref Ref
}

func (c Channel) String() string { return c.Ref.String() }

// LoadChannel returns the channel at ref.
func LoadChannel(snapshot *ledger.Snapshot, ref Ref) Channel {
	return Channel{Channel: snapshot.Channels().GetChannel(ref.Memory, ref.Address), Ref: ref}
}

// CheckExists fails unless the channel was created. It may have been deleted since.
func (c Channel) CheckExists() error {
	if c.Incarnation == 0 {
		return api.WithHint(api.Errorf(api.NotFound, "there is no channel %s", c), api.HintListChannels)
	}
	return nil
}

// CheckLive fails unless the channel was created and is not deleted.
func (c Channel) CheckLive() error {
	if c.Deleted {
		return api.WithHint(api.Errorf(api.NotFound, "channel %s was deleted", c), api.HintCreateChannel)
	}
	return c.CheckExists()
}

// ExpandChannelRef expands the short forms: team and chats:team both become fleet/chats:team.
func ExpandChannelRef(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "#")
	switch {
	case strings.Contains(text, "/"):
		return text
	case strings.Contains(text, ":"):
		return memory.FleetName + "/" + text
	}
	return memory.FleetName + "/chats:" + text
}

// FindReadableChannel returns a channel that this cell can read, deleted or not.
func (r Resolver) FindReadableChannel(snapshot *ledger.Snapshot, text string) (Channel, error) {
	ref, err := r.ResolveReadable(snapshot, ExpandChannelRef(text))
	if err != nil {
		return Channel{}, err
	}
	channel := LoadChannel(snapshot, ref)
	return channel, channel.CheckExists()
}

// FindWritableChannel returns a live channel that this cell can write.
func (r Resolver) FindWritableChannel(snapshot *ledger.Snapshot, text string) (Channel, error) {
	ref, err := r.ResolveWritable(snapshot, ExpandChannelRef(text))
	if err != nil {
		return Channel{}, err
	}
	channel := LoadChannel(snapshot, ref)
	return channel, channel.CheckLive()
}
