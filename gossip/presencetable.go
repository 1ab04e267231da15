package gossip

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/presence"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

// A presence may arrive before its key or, from a cell that has just joined, before that cell's admission.
const (
	pendingPresenceTTL      = 3 * time.Minute
	maxPendingPresenceCount = 1024
)

var errStalePresence = errors.New("presence is not newer than the recorded one")

// presenceTable verifies and records the presence of other cells.
type presenceTable struct {
	ledger    *ledger.Ledger
	members   *membership
	addresses *addressBook
	sessions  *sessionTable
	// onChanged is called for each recorded presence, and onAddrsChanged if it has new addresses.
	onChanged, onAddrsChanged func()

	tracker presence.Tracker
	changes syncutil.Notifier

	mu sync.Mutex
	// latestMessages holds each cell's latest presence as it was signed, for the members that request it.
	latestMessages map[id.Cell]entry.EphemeralMessage
	// pendingMessages holds each cell's latest presence that cannot be verified yet.
	pendingMessages map[id.Cell]receivedPresence
}

type receivedPresence struct {
	message entry.EphemeralMessage
	// isDirect is true if the message arrived on a connection to its author.
	isDirect   bool
	receivedAt time.Time
}

func newPresenceTable(
	local *ledger.Ledger, members *membership, addresses *addressBook, sessions *sessionTable,
) *presenceTable {
	return &presenceTable{
		ledger:          local,
		members:         members,
		addresses:       addresses,
		sessions:        sessions,
		latestMessages:  map[id.Cell]entry.EphemeralMessage{},
		pendingMessages: map[id.Cell]receivedPresence{},
	}
}

// getStatus takes LastSeenAt from the address book if no presence of cell has arrived since Start.
func (t *presenceTable) getStatus(cell id.Cell) presence.Status {
	status := t.tracker.GetStatus(cell, time.Now())
	if status.LastSeenAt.IsZero() {
		status.LastSeenAt = t.addresses.getLastSeenAt(t.members.getIndex().peerByCell[cell])
	}
	return status
}

func (t *presenceTable) isLive(cell id.Cell) bool {
	return t.tracker.GetStatus(cell, time.Now()).IsLive
}

// listOfflineCells returns the other active cells that are not live, except guests, which have no presence.
func (t *presenceTable) listOfflineCells() []id.Cell {
	trust := t.ledger.Trust()
	return slices.DeleteFunc(trust.ActiveCells(), func(cell id.Cell) bool {
		return cell == t.ledger.Self() || t.isLive(cell) || trust.GetRole(cell) == identity.RoleGuest
	})
}

func (t *presenceTable) deleteCells(isSelected func(id.Cell) bool) {
	t.tracker.DeleteCells(isSelected)
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.latestMessages, func(cell id.Cell, _ entry.EphemeralMessage) bool { return isSelected(cell) })
}

func (t *presenceTable) waitUntilAllLive(ctx context.Context, timeout time.Duration) {
	t.changes.WaitUntil(ctx, timeout, func() bool { return len(t.listOfflineCells()) == 0 })
}

// getLiveMessage returns the signed presence of cell, or nil if cell is not live.
func (t *presenceTable) getLiveMessage(cell id.Cell) entry.EphemeralMessage {
	if !t.isLive(cell) {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latestMessages[cell]
}

// handlePresence verifies and records a message that senderID published or forwarded. The error wraps
// ledger.ErrRejected if the message is invalid.
func (t *presenceTable) handlePresence(encoded []byte, senderID peer.ID) error {
	message, err := entry.ParseEphemeral(encoded)
	if err != nil {
		return errors.Join(ledger.ErrRejected, err)
	}
	authorID := t.members.getIndex().peerByCell[message.Cell()]
	return t.openAndRecord(receivedPresence{message: message, isDirect: authorID == senderID, receivedAt: time.Now()})
}

func (t *presenceTable) openAndRecord(received receivedPresence) error {
	cell, plaintext, err := t.ledger.OpenEphemeral(received.message)
	if errors.Is(err, ledger.ErrUnknownSender) && time.Since(received.receivedAt) < pendingPresenceTTL {
		t.mu.Lock()
		if len(t.pendingMessages) < maxPendingPresenceCount {
			t.pendingMessages[cell] = received
		}
		t.mu.Unlock()
	}
	if err != nil {
		return err
	}
	var decoded presence.Presence
	if err := codec.Decode(plaintext, &decoded); err != nil {
		return errors.Join(ledger.ErrRejected, err)
	}
	if err := decoded.UnpackEdits(); err != nil {
		return errors.Join(ledger.ErrRejected, err)
	}
	if cell == t.ledger.Self() {
		return errStalePresence
	}
	if !t.tracker.Record(cell, decoded, received.isDirect, received.receivedAt) {
		return errStalePresence
	}
	t.mu.Lock()
	t.latestMessages[cell] = received.message
	t.mu.Unlock()
	t.changes.Notify()
	t.onChanged()

	if t.ledger.Trust().GetRole(cell).IsRestricted() {
		return nil
	}
	authorID := t.members.getIndex().peerByCell[cell]
	t.syncIfDigestDiffers(authorID, &decoded)
	seenAt := t.tracker.GetStatus(cell, time.Now()).LastSeenAt
	if t.addresses.recordPresence(authorID, decoded.Addrs, seenAt) {
		t.onAddrsChanged()
	}
	return nil
}

// syncIfDigestDiffers repairs a loss of gossip from a connected member long before antiEntropyInterval would.
func (t *presenceTable) syncIfDigestDiffers(authorID peer.ID, latest *presence.Presence) {
	session := t.sessions.getSession(authorID)
	if session == nil || latest.TTL <= 0 {
		return
	}
	if time.Since(session.getStatus().SyncedAt) <= t.members.scaleInterval(presenceInterval) {
		return
	}
	if session.matchDigest(t.ledger, latest.OwnerTag, latest.Digest[:], latest.FullDigest) {
		t.addresses.recordSync(authorID)
	} else {
		session.resync.Notify()
	}
}

// retryPending opens the pending messages again, because their keys may have arrived.
func (t *presenceTable) retryPending() {
	t.mu.Lock()
	pendingMessages := t.pendingMessages
	t.pendingMessages = map[id.Cell]receivedPresence{}
	t.mu.Unlock()
	for _, received := range pendingMessages {
		_ = t.openAndRecord(received)
	}
}

// fetchMissing requests the presence of the offline cells from session, so that a cell which has just connected need
// not wait for their next periodic message.
func (t *presenceTable) fetchMissing(ctx context.Context, session *peerSession) {
	offlineCells := t.listOfflineCells()
	if len(offlineCells) == 0 {
		return
	}
	var messages []entry.EphemeralMessage
	if err := rpc.Call(ctx, session, methodPresence, codec.Encode(offlineCells), &messages); err != nil {
		return
	}
	for _, message := range messages {
		_ = t.handlePresence(message, session.peerID)
	}
}

// hasReachedAllSessions reports whether the author of a recorded message sent it to every connected member, which makes
// forwarding it redundant.
func (t *presenceTable) hasReachedAllSessions(message entry.EphemeralMessage) bool {
	author := message.Cell()
	recipients := t.getStatus(author).Recipients
	for _, session := range t.sessions.listSessions() {
		if session.cell != author && !slices.Contains(recipients, [4]byte(session.cell[:])) {
			return false
		}
	}
	return true
}
