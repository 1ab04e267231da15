package gossip

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
)

const (
	topicName = "creatura/1"
	// queueCapacity replaces the library's 32. A full queue drops messages without an error.
	queueCapacity = 1024
	// maxPublishedBatchBytes excludes large batches, because gossip delivers several copies and a fetch only one.
	maxPublishedBatchBytes = 8 << 10
	// maxMessagesPerSecond limits one member's batches, and separately its other messages.
	maxMessagesPerSecond = 200
	// minDigestInterval is the minimum time between two digests, each of which may make every connected member sync.
	minDigestInterval = 100 * time.Millisecond

	// A connected member that is not subscribed is asked to resubscribe after resubscribeDelay, and is disconnected
	// after subscriptionTimeout.
	resubscribeDelay    = 2 * tickInterval
	subscriptionTimeout = 8 * tickInterval
)

// The first byte of a message is its type.
const (
	tagBatch    = 'r' // entries that the publisher has just appended
	tagPresence = 'p'
	tagDigest   = 'c' // the publisher's digest after a change that was not gossiped; it is never forwarded

	// These replace tagBatch and tagPresence if the author is unknown to 0.1.0, which ignores them. It would otherwise
	// start a sync for each.
	tagExtensionBatch    = 'R'
	tagExtensionPresence = 'P'
)

// digestMessage follows the base digest in a tagDigest message.
type digestMessage struct {
	_        struct{} `cbor:",toarray"`
	OwnerTag []byte
	Digest   id.Hash
	// Without a nonce, gossipsub would drop a repeated digest as a duplicate.
	Nonce string
}

// pubsubService publishes and receives the fleet's gossipsub messages. They only reduce latency, and any may be lost.
type pubsubService struct {
	ledger    *ledger.Ledger
	members   *membership
	sessions  *sessionTable
	presences *presenceTable
	tasks     *taskGroup
	log       *slog.Logger

	// These are set by start.
	host  host.Host
	topic *pubsub.Topic

	batches chan []byte
	// digestDue schedules a tagDigest message.
	digestDue syncutil.Signal
	// presenceDue schedules a message of the presencePublisher.
	presenceDue syncutil.Signal
	// resubscribeDue makes this cell announce its subscription again.
	resubscribeDue syncutil.Signal
}

func newPubsubService(
	local *ledger.Ledger, members *membership, sessions *sessionTable, presences *presenceTable, tasks *taskGroup,
	log *slog.Logger,
) *pubsubService {
	return &pubsubService{
		ledger:         local,
		members:        members,
		sessions:       sessions,
		presences:      presences,
		tasks:          tasks,
		log:            log,
		batches:        make(chan []byte, queueCapacity),
		digestDue:      syncutil.NewSignal(),
		presenceDue:    syncutil.NewSignal(),
		resubscribeDue: syncutil.NewSignal(),
	}
}

func (s *pubsubService) start(memberHost host.Host) error {
	s.host = memberHost
	router, err := s.newRouter()
	if err != nil {
		return err
	}
	err = router.RegisterTopicValidator(topicName, s.handleMessage, pubsub.WithValidatorInline(true))
	if err != nil {
		return err
	}
	s.topic, err = router.Join(topicName)
	if err != nil {
		return err
	}
	// The validator processes each message, so the cell only relays and has no subscription buffer to drain.
	cancelRelay, err := s.topic.Relay()
	if err != nil {
		return err
	}
	s.ledger.OnAppend(s.enqueueBatch)
	peerEvents, err := s.topic.EventHandler()
	if err != nil {
		return err
	}
	s.tasks.spawn(func() { s.peerEventLoop(peerEvents) })
	s.tasks.spawn(func() { s.publishBatchLoop(cancelRelay) })
	s.tasks.spawn(s.publishDigestLoop)
	return nil
}

func (s *pubsubService) newRouter() (*pubsub.PubSub, error) {
	// The default degree of 6 is for open networks that have no anti-entropy.
	params := pubsub.DefaultGossipSubParams()
	params.D = 3
	params.Dlo = 2
	params.Dhi = 6
	params.Dout = 0
	params.Dscore = 2
	params.Dlazy = 1
	params.HistoryGossip = 1
	return pubsub.NewGossipSub(s.tasks.ctx, s.host,
		pubsub.WithGossipSubParams(params),
		// Entries and presence messages have their own signatures.
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(computeMessageID),
		pubsub.WithFloodPublish(true),
		pubsub.WithAppSpecificRpcInspector(s.applyRateLimit),
		pubsub.WithPeerOutboundQueueSize(queueCapacity),
		pubsub.WithValidateQueueSize(queueCapacity),
		pubsub.WithValidateWorkers(1), // so that the entries of a log are merged in order
	)
}

func computeMessageID(message *pb.Message) string {
	hash := sha256.Sum256(message.GetData())
	return string(hash[:16])
}

func (s *pubsubService) publishMessage(tag byte, payload []byte) {
	ctx := s.tasks.ctx
	err := s.topic.Publish(ctx, append([]byte{tag}, payload...))
	if err != nil && ctx.Err() == nil {
		s.log.Warn("publishing failed", "error", err)
	}
}

// enqueueBatch never blocks, because ledger writes wait for it. A digest replaces a batch that cannot be published.
func (s *pubsubService) enqueueBatch(batch []byte) {
	if len(batch) > maxPublishedBatchBytes {
		s.digestDue.Notify()
		return
	}
	select {
	case s.batches <- batch:
	default:
		s.digestDue.Notify()
	}
}

// publishBatchLoop also resubscribes, so that no batch is published while the cell has left the topic.
func (s *pubsubService) publishBatchLoop(cancelRelay pubsub.RelayCancelFunc) {
	for {
		select {
		case batch := <-s.batches:
			if s.members.getSelf().IsBase() {
				s.publishMessage(tagBatch, batch)
			} else {
				s.publishMessage(tagExtensionBatch, batch)
			}
		case <-s.resubscribeDue:
			cancelRelay()
			var err error
			cancelRelay, err = s.topic.Relay()
			if err != nil {
				return // gossipsub has shut down
			}
		case <-s.tasks.ctx.Done():
			return
		}
	}
}

func (s *pubsubService) publishDigestLoop() {
	for {
		select {
		case <-s.digestDue:
		case <-s.tasks.ctx.Done():
			return
		}
		summary := s.ledger.Summary()
		message := digestMessage{
			OwnerTag: ledger.ComputeOwnerTag(summary.OwnerKeys), Digest: summary.Digest, Nonce: rand.Text(),
		}
		s.publishMessage(tagDigest, append(summary.BaseDigest[:], codec.Encode(message)...))
		// The interval is scaled twice, because both the publishers and their receivers grow with the fleet.
		syncutil.Sleep(s.tasks.ctx, s.members.scaleInterval(s.members.scaleInterval(minDigestInterval)))
	}
}

// peerEventLoop makes up for the messages that a member missed between its first fetch and its subscription.
func (s *pubsubService) peerEventLoop(peerEvents *pubsub.TopicEventHandler) {
	for {
		event, err := peerEvents.NextPeerEvent(s.tasks.ctx)
		if err != nil {
			return
		}
		if event.Type != pubsub.PeerJoin {
			continue
		}
		s.digestDue.Notify()
		// A presence reaches every cell, so in a large fleet only a cell's first subscriber triggers one.
		if s.members.getIntervalScale() == 1 || len(s.topic.ListPeers()) <= 1 {
			s.presenceDue.Notify()
		}
	}
}

// applyRateLimit drops a member's excess messages before they fill the shared validation queue, and schedules a sync
// in their place.
func (s *pubsubService) applyRateLimit(senderID peer.ID, incoming *pubsub.RPC) error {
	session := s.sessions.getSession(senderID)
	if session == nil {
		return nil
	}
	incoming.Publish = slices.DeleteFunc(incoming.Publish, func(message *pb.Message) bool {
		limiter := session.otherLimiter
		if data := message.GetData(); len(data) > 0 && (data[0] == tagBatch || data[0] == tagExtensionBatch) {
			limiter = session.batchLimiter
		}
		if limiter.Allow() {
			return false
		}
		session.resync.Notify()
		return true
	})
	return nil
}

// handleMessage is the topic's validator. Gossipsub forwards only the messages that it accepts.
func (s *pubsubService) handleMessage(
	_ context.Context, senderID peer.ID, message *pubsub.Message,
) pubsub.ValidationResult {
	if senderID == s.host.ID() {
		return pubsub.ValidationAccept
	}
	data := message.GetData()
	if len(data) == 0 || !s.members.getIndex().isActive(senderID) {
		return pubsub.ValidationReject
	}
	payload := data[1:]
	switch data[0] {
	case tagBatch, tagExtensionBatch:
		return s.handleResult(senderID, s.mergeBatch(payload))
	case tagPresence, tagExtensionPresence:
		err := s.presences.handlePresence(payload, senderID)
		if err == nil && s.presences.hasReachedAllSessions(payload) {
			return pubsub.ValidationIgnore
		}
		return s.handleResult(senderID, err)
	case tagDigest:
		if len(payload) >= sha256.Size && !s.matchesDigest(payload) {
			s.sessions.scheduleSync(senderID)
		}
	}
	return pubsub.ValidationIgnore
}

func (s *pubsubService) matchesDigest(payload []byte) bool {
	var message digestMessage
	if codec.Decode(payload[sha256.Size:], &message) != nil {
		message = digestMessage{} // 0.1.0 sends only a nonce.
	}
	return s.ledger.Summary().Matches(message.OwnerTag, payload[:sha256.Size], message.Digest[:])
}

// mergeBatch returns an error unless the ledger took all of batch.
func (s *pubsubService) mergeBatch(batch []byte) error {
	result, err := s.ledger.Merge(batch)
	if err != nil {
		return err
	}
	return result.Reason
}

// handleResult maps the error from processing a message to a validation result. If the message cannot be validated yet,
// it schedules a sync with senderID to fetch what the message depends on.
func (s *pubsubService) handleResult(senderID peer.ID, err error) pubsub.ValidationResult {
	switch {
	case err == nil:
		return pubsub.ValidationAccept
	case errors.Is(err, ledger.ErrRejected):
		return pubsub.ValidationReject
	case !errors.Is(err, errStalePresence):
		s.sessions.scheduleSync(senderID)
	}
	return pubsub.ValidationIgnore
}

// repairSubscriptions works around a gossipsub bug: when one of two connections to a peer closes, the peer's
// subscription is deleted and never sent again. It must be called once every tickInterval.
func (s *pubsubService) repairSubscriptions() {
	sessions := s.sessions.listSessions()
	if len(sessions) == 0 {
		return
	}
	subscribers := s.topic.ListPeers()
	for _, session := range sessions {
		if slices.Contains(subscribers, session.peerID) {
			session.unsubscribedDuration = 0
			continue
		}
		session.unsubscribedDuration += tickInterval
		switch session.unsubscribedDuration {
		case s.members.scaleInterval(resubscribeDelay):
			s.tasks.spawn(func() { _ = rpc.Call(session.ctx, session, methodResubscribe, nil, new(bool)) })
		case s.members.scaleInterval(subscriptionTimeout):
			_ = s.host.Network().ClosePeer(session.peerID)
		}
	}
}
