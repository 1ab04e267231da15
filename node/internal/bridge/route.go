package bridge

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/ledger/memory"
)

// Each route has two files, named by the channel ID in hex.
const (
	routeSuffix = ".json"
	// progressSuffix differs from routeSuffix because version 0.1.0 parses every .json file as a route.
	progressSuffix = ".progress"
)

// Route is the local configuration of one link. It is saved in a file because it contains a token, and the store does
// not erase deleted values from the disk promptly.
type Route struct {
	Account
	Memory      id.Hash        `json:"memory"`
	Address     memory.Address `json:"address"`
	Incarnation uint32         `json:"incarnation"`
	// Link is the hash of the entry that announced the route.
	Link id.Hash `json:"link"`
	// LinkOrder is the order of that entry. Only later messages are sent.
	LinkOrder memory.HLC `json:"since"`
}

// routeState is the state of a route according to the ledger.
type routeState int

const (
	// routeSuspended means that the store lacks the route's Link entry, or that the cell cannot write to the memory.
	routeSuspended routeState = iota
	routeActive
	// routeEnded is final: the channel was deleted, or a later Link entry superseded the route's.
	routeEnded
)

func (r Route) computeChannelID() channels.ID { return channels.ComputeID(r.Memory, r.Address) }

// resolveState returns the route's channel, and whether the cell self may send its messages.
func (r Route) resolveState(snapshot *ledger.Snapshot, self id.Cell) (*channels.Channel, routeState) {
	access := snapshot.GetMemory(r.Memory)
	channel := snapshot.Channels().GetChannel(access, r.Address)
	link := channel.Link
	isCurrent := link != nil && link.Version.Hash == r.Link
	isSuperseded := link != nil && !isCurrent && link.Version.Order >= r.LinkOrder
	switch {
	case channel.Incarnation > r.Incarnation:
		return channel, routeEnded
	case channel.Incarnation == r.Incarnation && (channel.Deleted || isSuperseded):
		return channel, routeEnded
	case isCurrent && access.CanWrite(self):
		return channel, routeActive
	}
	return channel, routeSuspended
}

func (b *Bridge) makeFilePath(channelID channels.ID, suffix string) string {
	return filepath.Join(b.Directory, hex.EncodeToString(channelID[:])+suffix)
}

func loadRoute(path string) (Route, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Route{}, err
	}
	var route Route
	if err := json.Unmarshal(data, &route); err != nil {
		return Route{}, fmt.Errorf("parsing %s: %w", path, err)
	}
	return route, nil
}

func (b *Bridge) saveRoute(channelID channels.ID, route *Route) error {
	if err := os.MkdirAll(b.Directory, 0o700); err != nil {
		return err
	}
	return writeJSONFile(b.makeFilePath(channelID, routeSuffix), route)
}

func (b *Bridge) removeRoute(channelID channels.ID) error {
	b.statuses.Delete(channelID)
	if err := os.RemoveAll(b.makeFilePath(channelID, routeSuffix)); err != nil {
		return err
	}
	return os.RemoveAll(b.makeFilePath(channelID, progressSuffix))
}

// writeJSONFile replaces the file at path atomically and durably. Only its owner can read it.
func writeJSONFile(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return disk.WriteFile(path, data, 0o600)
}
