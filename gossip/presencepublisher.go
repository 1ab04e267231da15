package gossip

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/presence"
	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/identity"
)

const (
	presenceInterval = 8 * time.Second
	// idlePresenceInterval applies to a cell without workers in a small fleet.
	idlePresenceInterval = 12 * time.Second
	// minPresenceInterval coalesces a burst of changes.
	minPresenceInterval = 50 * time.Millisecond
	// shutdownFlushDelay lets the final presence leave the queue, because gossipsub has no flush.
	shutdownFlushDelay = 20 * time.Millisecond
)

// toPresenceTTL returns a TTL of 2.75 intervals, which tolerates the loss of one message.
func toPresenceTTL(interval time.Duration) time.Duration { return interval * 11 / 4 }

// toPresenceInterval is the inverse of toPresenceTTL.
func toPresenceInterval(ttl time.Duration) time.Duration { return ttl * 4 / 11 }

// presencePublisher publishes this cell's presence, periodically and on pubsubService.presenceDue.
type presencePublisher struct {
	ledger      *ledger.Ledger
	host        host.Host
	members     *membership
	sessions    *sessionTable
	pubsub      *pubsubService
	tasks       *taskGroup
	listWorkers func() []presence.Worker
	bootID      uint64
	isStopping  atomic.Bool

	// seqMu is held while a presence is built, so that a higher seq has newer content.
	seqMu sync.Mutex
	seq   uint64
}

func (p *presencePublisher) publishLoop() {
	ctx := p.tasks.ctx
	interval := presenceInterval
	for p.pubsub.presenceDue.Wait(ctx, interval) {
		if p.sessions.countSessions() == 0 {
			continue
		}
		interval = p.publishPresence()
		syncutil.Sleep(ctx, p.members.scaleInterval(minPresenceInterval))
	}
}

// publishPresence returns the time until the next presence is due.
func (p *presencePublisher) publishPresence() time.Duration {
	self := p.members.getSelf()
	var recipientIDs []peer.ID
	if self.Role == identity.RoleMember {
		recipientIDs = p.pubsub.topic.ListPeers()
	}
	message, ttl, err := p.buildMessage(recipientIDs)
	switch {
	case err != nil:
	case self.Role.IsRestricted():
		p.reportPresence(message)
	case self.IsBase():
		p.pubsub.publishMessage(tagPresence, message)
	default:
		p.pubsub.publishMessage(tagExtensionPresence, message)
	}
	return max(toPresenceInterval(ttl), presenceInterval)
}

// publishShutdown publishes a presence with a zero TTL, for the cells that have no connection to this one and so do not
// observe a disconnection.
func (p *presencePublisher) publishShutdown() {
	p.isStopping.Store(true)
	if p.sessions.countSessions() > 0 && p.ledger.Role() != identity.RoleGuest {
		p.publishPresence()
		syncutil.Sleep(p.tasks.ctx, shutdownFlushDelay)
	}
}

// buildMessage signs the next presence, for direct delivery to recipientIDs. It returns the TTL even if signing fails.
func (p *presencePublisher) buildMessage(recipientIDs []peer.ID) (entry.EphemeralMessage, time.Duration, error) {
	p.seqMu.Lock()
	defer p.seqMu.Unlock()
	p.seq++
	own := presence.Presence{BootID: p.bootID, Seq: p.seq, Time: entry.NewTime(time.Now())}
	if !p.isStopping.Load() {
		p.addLiveState(&own, recipientIDs)
	}
	message, err := p.ledger.SignEphemeral(codec.Encode(own))
	return message, own.TTL, err
}

func (p *presencePublisher) addLiveState(own *presence.Presence, recipientIDs []peer.ID) {
	summary := p.ledger.Summary()
	own.Digest = [8]byte(summary.BaseDigest[:])
	own.OwnerTag = ledger.ComputeOwnerTag(summary.OwnerKeys)
	if summary.Digest != summary.BaseDigest {
		own.FullDigest = summary.Digest[:len(own.Digest)]
	}
	own.Workers = p.listWorkers()
	own.PackEdits()

	interval := p.members.scaleInterval(presenceInterval)
	if len(own.Workers) == 0 && interval == presenceInterval {
		interval = idlePresenceInterval
	}
	own.TTL = toPresenceTTL(interval)

	index := p.members.getIndex()
	for _, recipientID := range recipientIDs {
		cell := index.cellByPeer[recipientID]
		own.Recipients = append(own.Recipients, [4]byte(cell[:]))
	}
	own.Addrs = formatAddrs(truncateSlice(transport.ListListenAddrs(p.host), maxAddrCount))
}
