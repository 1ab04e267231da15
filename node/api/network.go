package api

import (
	"fmt"
	"time"
)

// Operations on the node's connections and process.
const (
	Sync       Method[None, []SyncRound] = "sync"
	ListPeers  Method[None, []Peer]      = "peers"
	AddPeer    Method[Address, Peer]     = "peer.add"
	RemovePeer Method[Address, Peer]     = "peer.remove"
	ListHubs   Method[None, []Peer]      = "hubs"
	AddHub     Method[Address, Peer]     = "hub.add"
	RemoveHub  Method[Address, Peer]     = "hub.remove"

	GetStatus Method[None, NodeStatus] = "status"
	Stop      Method[None, None]       = "stop"
)

// Address is a full multiaddr. RemovePeer and RemoveHub also accept a cell's name, a cell id or a peer id.
type Address struct {
	Addr string `json:"addr"`
}

// Peer is the state of the connection to another cell or a hub.
type Peer struct {
	// Cell is empty for a hub, and for an address that has not been connected to yet.
	Cell        string   `json:"cell"`
	Name        string   `json:"name"`
	Peer        string   `json:"peer"`
	IsHub       bool     `json:"hub,omitempty"`
	IsConnected bool     `json:"connected"`
	IsRelayed   bool     `json:"relayed"`
	Addrs       []string `json:"addrs"`
	// These three are set only while connected. BehindCount is the entries that the
	// peer lacks, and AheadCount those that it has and this cell lacks.
	RoundTripMS float64 `json:"round_trip_ms,omitempty"`
	BehindCount *uint64 `json:"behind,omitempty"`
	AheadCount  *uint64 `json:"ahead,omitempty"`

	LastSyncAt time.Time `json:"last_sync,omitzero"`
	Problem    string    `json:"problem,omitempty"`
}

// SyncRound is the outcome of a sync with one peer or hub.
type SyncRound struct {
	Peer
	PulledCount int `json:"pulled"`
	PushedCount int `json:"pushed"`
}

// NodeStatus describes a home's node.
type NodeStatus struct {
	IsRunning      bool      `json:"running"`
	PID            int       `json:"pid"`
	Addrs          []string  `json:"addrs"`
	Version        string    `json:"version,omitempty"`
	StartedAt      time.Time `json:"started,omitzero"`
	GoroutineCount int       `json:"goroutines,omitempty"`
	// Peers holds the hubs too.
	Peers []Peer `json:"peers"`
}

// Title returns the peer's display name.
func (p Peer) Title() string {
	switch {
	case p.Name != "":
		return p.Name
	case p.IsHub:
		return fmt.Sprintf("hub %.12s", p.Peer)
	}
	return fmt.Sprintf("%.12s", p.Peer)
}
