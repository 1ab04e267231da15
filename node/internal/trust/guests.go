package trust

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"creatura/gossip/rpc"
	"creatura/ledger"
	"creatura/ledger/disk"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/internal/database"
	"creatura/node/internal/network"
)

const (
	// methodOwner returns the tag of the owner key that a cell trusts. A guest has no presence that could state it.
	methodOwner = "owner"
	// guestQueryTimeout bounds one round of requests to the connected guests.
	guestQueryTimeout = 2 * time.Second
)

// GuestTracker records which guests have accepted a rotated owner key.
type GuestTracker struct {
	DB      *database.DB
	Network network.Network
	// Path is a JSON file with the owner tag that each guest has confirmed.
	Path string

	mu sync.Mutex
}

// ServeRequest responds to methodOwner, and reports whether method is that.
func (g *GuestTracker) ServeRequest(method string, w io.Writer) bool {
	if method != methodOwner {
		return false
	}
	_ = rpc.WriteResponse(w, ledger.ComputeOwnerTag(g.DB.Trust().OwnerKeys())) // The requester sees a failure to write.
	return true
}

// ListUnconfirmed returns the guests from before the rotation that have not confirmed the current owner key. It first
// queries those that are connected.
func (g *GuestTracker) ListUnconfirmed(ctx context.Context) ([]id.Cell, error) {
	trust := g.DB.Trust()
	if !trust.OwnerKeys().IsRotated() || !trust.IsActiveMember(g.DB.Self()) {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	tagsByCell := g.loadTags()
	isUnconfirmed := func(cell id.Cell) bool {
		member := trust.Member(cell)
		// A rotation closes every invite, so the guest of an open one has joined under the current key.
		return member.IsActive() && member.Role == identity.RoleGuest && !member.Delegation.IsOpen &&
			!ledger.SharesOwner(trust.OwnerKeys(), tagsByCell[cell.String()])
	}
	var saveErr error
	ctx, cancel := context.WithTimeout(ctx, guestQueryTimeout)
	defer cancel()
	for _, guest := range g.Network.ListRemotes(ctx).Guests {
		cell := g.Network.GetCell(guest)
		var tag []byte
		if isUnconfirmed(cell) && rpc.Call(ctx, guest, methodOwner, nil, &tag) == nil &&
			ledger.SharesOwner(trust.OwnerKeys(), tag) {
			tagsByCell[cell.String()] = tag
			saveErr = g.saveTags(tagsByCell)
		}
	}
	isConfirmed := func(cell id.Cell) bool { return !isUnconfirmed(cell) }
	return slices.DeleteFunc(trust.ActiveCells(), isConfirmed), saveErr
}

// loadTags treats an unreadable or invalid file as empty, because each guest can confirm again.
func (g *GuestTracker) loadTags() map[string][]byte {
	var tagsByCell map[string][]byte
	data, _ := os.ReadFile(g.Path)
	if json.Unmarshal(data, &tagsByCell) != nil || tagsByCell == nil {
		return map[string][]byte{}
	}
	return tagsByCell
}

func (g *GuestTracker) saveTags(tagsByCell map[string][]byte) error {
	data, err := json.Marshal(tagsByCell)
	if err != nil {
		return err
	}
	return disk.WriteFile(g.Path, data, 0o600)
}
