package gossip

import (
	"context"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/gossip/transport"
)

const (
	// failoverTimeout is how long a peer may be silent while another peer responds.
	failoverTimeout = 1500 * time.Millisecond
	// outageTimeout is how long a peer may be silent while no other peer responds, so that the local network may be
	// the cause.
	outageTimeout = 4 * time.Second
	// minWaitTimeout is how long each operation waits for a peer that was unresponsive before the operation began.
	minWaitTimeout = 250 * time.Millisecond
	// probeStartDelay is the silence after which a peer is probed. At twice that, the alternates are probed too.
	probeStartDelay = 150 * time.Millisecond
	// watchdogInterval is the time between two checks of a peer.
	watchdogInterval = 50 * time.Millisecond
)

// watchdog ends one operation's waits for peers that have stopped responding. It never limits the duration of a
// request: a busy peer responds to probes, and a slow link delivers bytes.
type watchdog struct {
	monitor *transport.Monitor
	// alternates are the peers whose responses shorten the timeout from outageTimeout to failoverTimeout.
	alternates []peer.ID
	startedAt  time.Time
	// onTimeout may be nil. It must not block.
	onTimeout func(peer.ID)
}

func newWatchdog(monitor *transport.Monitor, alternates []peer.ID) *watchdog {
	return &watchdog{monitor: monitor, alternates: alternates, startedAt: time.Now()}
}

// watchPeer returns a context that is canceled, with an *rpc.UnresponsiveError as its cause, when peerID times out.
// The caller must call stop.
func (w *watchdog) watchPeer(ctx context.Context, peerID peer.ID) (watchedCtx context.Context, stop func()) {
	watchedCtx, cancel := context.WithCancelCause(ctx)
	requestedAt := time.Now()
	go func() {
		err := w.waitForTimeout(watchedCtx, peerID, requestedAt)
		if err == nil {
			return
		}
		cancel(err)
		if w.onTimeout != nil {
			w.onTimeout(peerID)
		}
	}()
	return watchedCtx, func() { cancel(nil) }
}

// runRequest calls request with a context that is watched for peerID.
func (w *watchdog) runRequest(ctx context.Context, peerID peer.ID, request func(context.Context) error) error {
	ctx, stop := w.watchPeer(ctx, peerID)
	defer stop()
	return preferCause(ctx, request(ctx))
}

// preferCause replaces the error of a canceled request, which only reports a stream reset, with the reason for it.
func preferCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// waitForTimeout blocks until peerID times out. It returns nil if ctx ends first.
func (w *watchdog) waitForTimeout(ctx context.Context, peerID peer.ID, requestedAt time.Time) error {
	hasFailedCheck := false
	for syncutil.Sleep(ctx, watchdogInterval) {
		activity := w.monitor.GetActivity(peerID)
		if activity.ReceivedAt.After(requestedAt) {
			requestedAt = activity.ReceivedAt // the monitor discards ReceivedAt if the connection closes
		}
		silence := activity.MeasureSilence(requestedAt)
		w.startProbes(peerID, silence+activity.QueueDelay)
		err := w.checkSilence(peerID, silence)
		// One failed check can mean that this process was paused, and has yet to read what arrived meanwhile.
		if err != nil && hasFailedCheck {
			return err
		}
		hasFailedCheck = err != nil
	}
	return nil
}

func (w *watchdog) startProbes(peerID peer.ID, silence time.Duration) {
	if silence < probeStartDelay {
		return
	}
	w.monitor.StartProbe(peerID)
	if silence < 2*probeStartDelay {
		return
	}
	for _, alternate := range w.alternates {
		if time.Since(w.monitor.GetActivity(alternate).ReceivedAt) > 2*probeStartDelay {
			w.monitor.StartProbe(alternate)
		}
	}
}

// checkSilence returns an *rpc.UnresponsiveError if the silence of peerID exceeds the timeout that applies now.
func (w *watchdog) checkSilence(peerID peer.ID, silence time.Duration) error {
	if silence < failoverTimeout || time.Since(w.startedAt) < minWaitTimeout {
		return nil
	}
	isResponding := func(alternate peer.ID) bool {
		return alternate != peerID && time.Since(w.monitor.GetActivity(alternate).ReceivedAt) < failoverTimeout/2
	}
	if silence < outageTimeout && !slices.ContainsFunc(w.alternates, isResponding) {
		return nil
	}
	return &rpc.UnresponsiveError{Silence: silence}
}

// measurePendingSilence returns how long a probe of peerID has been pending, as Activity.MeasureSilence defines it.
func measurePendingSilence(monitor *transport.Monitor, peerID peer.ID) time.Duration {
	return monitor.GetActivity(peerID).MeasureSilence(time.Now())
}
