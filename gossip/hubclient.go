package gossip

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/sync/errgroup"

	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
	"creatura/gossip/trustproto"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
)

const (
	minHubRetryDelay = 125 * time.Millisecond
	// maxHubRetryDelay bounds the time that cells take to reconnect to a restarted hub.
	maxHubRetryDelay = 2 * time.Second
	// hubRejectionDelay follows a rejection, whose cause is unlikely to be transient.
	hubRejectionDelay = 15 * time.Second

	// These limit the request rate that a busy ledger causes. Gossip reaches the online cells sooner.
	minHubRequestInterval     = 250 * time.Millisecond
	perCellHubRequestInterval = 25 * time.Millisecond

	// reservationRenewalInterval is well below the one-hour TTL of a relay reservation.
	reservationRenewalInterval = 20 * time.Minute
	hubProbeInterval           = 15 * time.Second
	circuitRetryInterval       = 2 * time.Second
)

// hubClient keeps this cell connected to, registered at and synchronized with one hub.
type hubClient struct {
	linkState
	pool   *hubPool
	peerID peer.ID
	addrs  []ma.Multiaddr
	// ctx is done when the hub is removed.
	ctx    context.Context
	cancel context.CancelFunc
	// redial wakes connectLoop between sessions, and dialCircuitsLoop during one.
	redial syncutil.Signal
	resync syncutil.Signal

	// registrationMu serializes registrations, so that the hub keeps the newest list of invites.
	registrationMu sync.Mutex

	sessionMu    sync.Mutex
	fleetState   hubproto.FleetState
	isRegistered bool
	cancelDial   context.CancelFunc
}

func newHubClient(pool *hubPool, hubID peer.ID, addrs []ma.Multiaddr) *hubClient {
	ctx, cancel := context.WithCancel(pool.tasks.ctx)
	return &hubClient{
		pool:   pool,
		peerID: hubID,
		addrs:  addrs,
		ctx:    ctx,
		cancel: cancel,
		redial: syncutil.NewSignal(),
		resync: syncutil.NewSignal(),
	}
}

// Call implements rpc.Peer. It signs each request.
func (c *hubClient) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	request := hubproto.NewRequest(c.pool.members.getSelf().Record, []byte(c.peerID), method, body, time.Now())
	signed, err := request.Sign(c.pool.keys)
	if err != nil {
		return nil, err
	}
	return transport.Call(ctx, c.pool.host, c.peerID, hubproto.Protocol, signed, body)
}

// isOnline reports whether the cell is registered at the hub and connected to it.
func (c *hubClient) isOnline() bool {
	c.sessionMu.Lock()
	isRegistered := c.isRegistered
	c.sessionMu.Unlock()
	return isRegistered && c.pool.dialer.isConnected(c.peerID)
}

func (c *hubClient) setRegistered(isRegistered bool) {
	c.sessionMu.Lock()
	defer c.sessionMu.Unlock()
	c.isRegistered = isRegistered
	c.changes.Notify()
}

func (c *hubClient) getFleetState() hubproto.FleetState {
	c.sessionMu.Lock()
	defer c.sessionMu.Unlock()
	return c.fleetState
}

func (c *hubClient) setFleetState(state hubproto.FleetState) {
	c.sessionMu.Lock()
	defer c.sessionMu.Unlock()
	c.fleetState = state
}

func (c *hubClient) getHubStatus() PeerStatus {
	status := c.getStatus()
	status.PeerID = c.peerID
	status.IsHub = true
	if state := c.getFleetState(); state.Digest != (id.Hash{}) {
		status.OwnerTag = append([]byte{}, state.OwnerTag...)
	}
	status.IsConnected = c.isOnline()
	status.Addrs = transport.FormatFullAddrs(c.peerID, c.addrs)
	return status
}

// waitForConnectResult blocks until the hub is online or has failed, or timeout elapses.
func (c *hubClient) waitForConnectResult(ctx context.Context, timeout time.Duration) {
	c.changes.WaitUntil(ctx, timeout, func() bool { return c.getStatus().Err != nil || c.isOnline() })
}

// reconnectNow cancels a dial or a backoff that started before a network change.
func (c *hubClient) reconnectNow() {
	c.sessionMu.Lock()
	defer c.sessionMu.Unlock()
	if c.cancelDial != nil {
		c.cancelDial()
	}
	c.redial.Notify()
}

// connectLoop runs one session after another, with exponential backoff, until the hub is removed.
func (c *hubClient) connectLoop() {
	var loggedMessage string
	retryDelay := minHubRetryDelay
	for {
		startedAt := time.Now()
		err := c.runSession()
		c.setRegistered(false)
		c.setFleetState(hubproto.FleetState{})
		if c.ctx.Err() != nil {
			return
		}
		c.recordFailure(err)
		if err.Error() != loggedMessage {
			loggedMessage = err.Error()
			c.pool.log.Warn("hub unavailable", "hub", c.peerID, "error", err)
		}
		switch {
		case errors.Is(err, trustproto.ErrUnsupported):
			retryDelay = hubRejectionDelay
		case rpc.IsRemoteError(err):
			c.acceptRevocation(err)
			retryDelay = hubRejectionDelay
			// The hub also closes the connection, and the resulting redial must not cause an immediate retry.
			syncutil.Sleep(c.ctx, maxHubRetryDelay)
		case time.Since(startedAt) > 2*dialTimeout: // the session was established, so the backoff restarts
			retryDelay = minHubRetryDelay
		}
		if !c.redial.Wait(c.ctx, retryDelay) {
			return
		}
		retryDelay = min(2*retryDelay, maxHubRetryDelay)
	}
}

// runSession lasts as long as one connection. It always returns the error that ended the session.
func (c *hubClient) runSession() error {
	if err := c.dial(c.ctx); err != nil {
		return err
	}
	// The hub grants a reservation only to an authenticated connection.
	if err := c.authenticateConn(c.ctx); err != nil {
		return err
	}
	if err := c.reserveAndRegister(c.ctx); err != nil {
		return err
	}
	c.pool.log.Info("hub connected", "hub", c.peerID)
	c.pool.onConnected()
	loops, ctx := errgroup.WithContext(c.ctx)
	loops.Go(func() error { return c.longPollLoop(ctx) })
	loops.Go(func() error { return c.syncLoop(ctx) })
	loops.Go(func() error { return c.keepAliveLoop(ctx) })
	loops.Go(func() error { return c.dialCircuitsLoop(ctx) })
	return loops.Wait()
}

func (c *hubClient) dial(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.sessionMu.Lock()
	c.cancelDial = cancel
	c.sessionMu.Unlock()
	return c.pool.dialer.dialDirect(ctx, c.peerID, c.addrs)
}

// authenticateConn makes a signed request that returns at once and has no other effect.
func (c *hubClient) authenticateConn(ctx context.Context) error {
	if err := c.presentCredentials(ctx); err != nil {
		return err
	}
	_, err := c.pollFleetState(ctx, hubproto.StateVersion{})
	if err == nil {
		c.pool.dialer.addresses.recordRevocationReport(c.peerID)
	}
	return err
}

// presentCredentials precedes the requests of a cell whose own record may not suffice for the hub to recognize it.
func (c *hubClient) presentCredentials(ctx context.Context) error {
	isBase := c.pool.members.getSelf().IsBase()
	if isBase && !c.pool.ledger.Trust().OwnerKeys().IsRotated() {
		return nil
	}
	err := c.pool.dialer.presentCredentials(ctx, c.peerID)
	if isBase || rpc.IsRemoteError(err) {
		return nil // The next request gets the hub's reason.
	}
	return err
}

// pollFleetState blocks until the hub's state differs from knownVersion, or hubproto.LongPollTimeout elapses.
func (c *hubClient) pollFleetState(
	ctx context.Context, knownVersion hubproto.StateVersion,
) (hubproto.FleetState, error) {
	var state hubproto.FleetState
	ownerTag := ledger.ComputeOwnerTag(c.pool.ledger.Trust().OwnerKeys())
	request := hubproto.WaitRequest{StateVersion: knownVersion, OwnerTag: ownerTag}
	err := rpc.Call(ctx, c, hubproto.MethodWait, codec.Encode(request), &state)
	return state, err
}

// reserveAndRegister reserves first, because other cells dial this one as soon as it is registered.
func (c *hubClient) reserveAndRegister(ctx context.Context) error {
	if c.pool.ledger.Role().IsRestricted() {
		c.setRegistered(true) // No cell dials this one.
		return nil
	}
	if _, err := circuit.Reserve(ctx, c.pool.host, peer.AddrInfo{ID: c.peerID}); err != nil {
		return err
	}
	if err := c.sendRegistration(ctx); err != nil {
		return err
	}
	c.setRegistered(true)
	return nil
}

func (c *hubClient) sendRegistration(ctx context.Context) error {
	c.registrationMu.Lock()
	defer c.registrationMu.Unlock()
	registration := hubproto.Registration{Invites: c.pool.listOpenInvites()}
	return rpc.Call(ctx, c, hubproto.MethodRegister, codec.Encode(registration), new(bool))
}

// longPollLoop tracks the hub's digest and its list of online cells.
func (c *hubClient) longPollLoop(ctx context.Context) error {
	for {
		previous := c.getFleetState()
		state, err := c.pollFleetState(ctx, previous.StateVersion)
		if err != nil {
			return err
		}
		if state.OnlineVersion == previous.OnlineVersion {
			state.OnlineCells = previous.OnlineCells
		}
		c.setFleetState(state)
		c.redial.Notify()
		c.resync.Notify()
		syncutil.Sleep(ctx, c.getRequestInterval())
	}
}

// getRequestInterval grows with the number of online cells, because each new entry ends the long poll of every one.
func (c *hubClient) getRequestInterval() time.Duration {
	onlineCount := len(c.getFleetState().OnlineCells)
	return max(minHubRequestInterval, perCellHubRequestInterval*time.Duration(onlineCount))
}

// syncLoop syncs whenever the digests differ. A failed sync does not end the session, because a hub that rejects
// entries, for example over its quota, still relays.
func (c *hubClient) syncLoop(ctx context.Context) error {
	for timeout := time.Duration(0); c.resync.Wait(ctx, timeout); timeout = antiEntropyInterval {
		if state := c.getFleetState(); c.matchDigest(
			c.pool.ledger,
			state.OwnerTag,
			state.Digest[:],
			state.FullDigest[:],
		) {
			continue
		}
		cooldownDelay := c.getRequestInterval()
		_, err := c.syncLedger(ctx)
		if err != nil && ctx.Err() == nil {
			c.pool.log.Warn("sync failed", "hub", c.peerID, "error", err)
			cooldownDelay = hubRejectionDelay
		}
		syncutil.Sleep(ctx, cooldownDelay)
	}
	return ctx.Err()
}

// keepAliveLoop probes the connection and renews the relay reservation.
func (c *hubClient) keepAliveLoop(ctx context.Context) error {
	renewedAt := time.Now()
	for syncutil.Sleep(ctx, hubProbeInterval) {
		c.pool.prober.closeDeadConns(ctx, c.peerID, probeTimeout)
		// Round strips the monotonic reading, because the reservation also ages during suspend.
		if time.Since(renewedAt.Round(0)) <= reservationRenewalInterval {
			continue
		}
		if err := c.reserveAndRegister(ctx); err != nil {
			return err
		}
		renewedAt = time.Now()
	}
	return ctx.Err()
}

func (c *hubClient) dialCircuitsLoop(ctx context.Context) error {
	for c.isOnline() {
		c.dialCircuits(ctx)
		if !c.redial.Wait(ctx, circuitRetryInterval) {
			return ctx.Err()
		}
	}
	return errors.New("connection closed")
}

// dialCircuits tries once to open this cell's share of the circuits between the online cells.
func (c *hubClient) dialCircuits(ctx context.Context) {
	pool := c.pool
	cells := selectCircuitTargets(c.getFleetState().OnlineCells, pool.ledger.Self(), pool.sessions.countSessions())
	if role := pool.ledger.Role(); role.IsRestricted() {
		cells = selectMembersToDial(c.getFleetState().OnlineCells, role, pool.sessions.countSessions())
	}
	index := pool.members.getIndex()
	var dials sync.WaitGroup
	for _, cell := range cells {
		peerID, isKnown := index.peerByCell[cell]
		if isKnown && peerID != pool.host.ID() && !pool.dialer.isConnected(peerID) {
			dials.Go(func() { pool.dialer.dialRelayed(ctx, peerID, c.peerID) })
		}
	}
	dials.Wait()
}

func (c *hubClient) syncLedger(ctx context.Context) (antientropy.Result, error) {
	result, err := c.pool.syncer.runExchange(ctx, c, antientropy.Sync)
	c.recordSync(ctx, result, err)
	return result, err
}

// syncWatched is like syncLedger, but fails if the hub stops responding.
func (c *hubClient) syncWatched(ctx context.Context, watchdog *watchdog) error {
	return watchdog.runRequest(ctx, c.peerID, func(ctx context.Context) error {
		_, err := c.syncLedger(ctx)
		return err
	})
}

// acceptRevocation stores the record with which a hub has justified its rejection of this cell, if the owner signed it.
func (c *hubClient) acceptRevocation(err error) {
	if rejection, ok := errors.AsType[*rpc.RemoteError](err); ok && rejection.Revocation != nil {
		_, _ = c.pool.members.ledger.AddRecords(rejection.Revocation) // A forged record changes nothing.
		c.pool.dialer.addresses.recordRevocationReport(c.peerID, rejection.Revocation)
	}
}
