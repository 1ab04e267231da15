package bridge

import (
	"context"
	"slices"
	"time"

	"creatura/gossip/syncutil"
	"creatura/ledger"
	"creatura/ledger/channels"
	"creatura/ledger/id"
)

const (
	// maxBatchCount is how many pending messages are sorted into transcript order at once.
	maxBatchCount = 1000
	// postGraceTimeout is how long a canceled sender waits for a post that is in flight.
	postGraceTimeout = 2 * time.Second
)

// sender sends the messages of one route. It is not safe for concurrent use.
type sender struct {
	bridge    *Bridge
	route     Route
	channelID channels.ID
	progress  *fileProgress
	// failureCount is the number of consecutive failed attempts.
	failureCount int
}

// pendingBatch is the next messages that the store lists as pending.
type pendingBatch struct {
	state routeState
	// messages are to be sent, and are in transcript order.
	messages       []*channels.StoredMessage
	skippedNumbers []uint32
}

func (b *pendingBatch) countMessages() int { return len(b.messages) + len(b.skippedNumbers) }

func (s *sender) resolveState(snapshot *ledger.Snapshot) (*channels.Channel, routeState) {
	return s.route.resolveState(snapshot, s.bridge.Ledger.Self())
}

// setProblem publishes the cause of a failure, or "" after a success. It is saved so that it survives a restart.
func (s *sender) setProblem(problem string) {
	if s.progress.Problem == problem {
		return
	}
	s.progress.Problem = problem
	_ = s.saveProgress() // The next post saves the file again, and reports the error.
	s.bridge.statuses.Store(s.channelID, s.progress.Status)
}

// sendLoop sends messages until ctx is canceled or the route ends.
func (s *sender) sendLoop(ctx context.Context) {
	_ = s.markCompleted() // This appends any missing checkpoints. The next post retries.
	for ctx.Err() == nil {
		// The channel is obtained before the snapshot, so that no commit between the two is missed.
		ledgerChanged := s.bridge.Ledger.Changed()
		batch, err := s.listPending()
		if batch.state == routeEnded {
			_ = s.bridge.removeRoute(s.channelID) // The next start retries.
			return
		}
		if err == nil {
			err = s.sendBatch(ctx, batch)
		}
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.handleFailure(ctx, err)
		case batch.countMessages() == 0:
			s.setProblem("")
			select {
			case <-ledgerChanged:
			case <-ctx.Done():
			}
		}
	}
}

// handleFailure publishes err, and blocks until the next attempt is due.
func (s *sender) handleFailure(ctx context.Context, err error) {
	// A single rate limit response is part of normal operation.
	if s.failureCount > 0 || !isRateLimited(err) {
		s.setProblem(err.Error())
	}
	syncutil.Sleep(ctx, computeRetryDelay(err, s.failureCount))
	s.failureCount++
}

// listPending returns an empty batch unless the route is active.
func (s *sender) listPending() (pendingBatch, error) {
	var batch pendingBatch
	err := s.bridge.Ledger.View(func(snapshot *ledger.Snapshot) error {
		channel, state := s.resolveState(snapshot)
		batch.state = state
		if state != routeActive {
			return nil
		}
		stored, _ := progressTable.Get(snapshot, s.channelID[:])
		for number := range channel.MessageNumbers.Difference(&stored.Completed).ScanAbove(0) {
			message := snapshot.Channels().GetMessage(s.channelID, number)
			if message == nil || batch.countMessages() == maxBatchCount {
				break
			}
			if s.shouldSkip(snapshot, &stored, message) {
				batch.skippedNumbers = append(batch.skippedNumbers, number)
			} else {
				batch.messages = append(batch.messages, message)
			}
		}
		return nil
	})
	slices.SortFunc(batch.messages, (*channels.StoredMessage).Compare)
	return batch, err
}

func (s *sender) sendBatch(ctx context.Context, batch pendingBatch) error {
	if len(batch.skippedNumbers) > 0 {
		if err := s.markCompleted(batch.skippedNumbers...); err != nil {
			return err
		}
	}
	if len(batch.messages) > 0 {
		s.bridge.WaitForSync(ctx)
	}
	for _, message := range batch.messages {
		if err := s.sendMessage(ctx, message.Number); err != nil {
			return err
		}
	}
	return nil
}

// sendMessage renders the message again for each part, because it may be redacted or unlinked between two parts.
func (s *sender) sendMessage(ctx context.Context, number uint32) error {
	for ctx.Err() == nil {
		message, posts, err := s.renderMessage(number)
		if err != nil || message == nil {
			return err
		}
		partIndex := 0
		if s.progress.PartialMessage == message.Version.Hash {
			partIndex = min(s.progress.PartCount, len(posts)-1)
		}
		if err := s.postPart(ctx, posts[partIndex]); err != nil {
			return err
		}
		s.failureCount = 0
		s.setProblem("")
		isLastPart := partIndex == len(posts)-1
		if err := s.recordPart(message, partIndex, isLastPart); err != nil {
			return err
		}
		syncutil.Sleep(ctx, postInterval)
		if isLastPart {
			break
		}
	}
	return ctx.Err()
}

// renderMessage returns a nil message if it must no longer be sent. The next batch then skips it.
func (s *sender) renderMessage(number uint32) (*channels.StoredMessage, []string, error) {
	var message *channels.StoredMessage
	var posts []string
	err := s.bridge.Ledger.View(func(snapshot *ledger.Snapshot) error {
		if _, state := s.resolveState(snapshot); state != routeActive {
			return nil
		}
		stored, _ := progressTable.Get(snapshot, s.channelID[:])
		candidate := snapshot.Channels().GetMessage(s.channelID, number)
		if candidate == nil || s.shouldSkip(snapshot, &stored, candidate) {
			return nil
		}
		message = candidate
		posts = formatPosts(s.bridge.RenderMessage(snapshot, message))
		return nil
	})
	return message, posts, err
}

// postPart outlasts ctx by postGraceTimeout, because the outcome of a canceled request is unknown.
func (s *sender) postPart(ctx context.Context, text string) error {
	requestCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(postGraceTimeout, cancel) })
	defer stop()
	return s.route.postText(requestCtx, text)
}

// recordPart saves the file before it commits to the store, so that a crash between the two causes no duplicate.
func (s *sender) recordPart(message *channels.StoredMessage, partIndex int, isLastPart bool) error {
	if !isLastPart {
		s.progress.PartialMessage = message.Version.Hash
		s.progress.PartCount = partIndex + 1
		return s.saveProgress()
	}
	s.progress.advancePosition(s.route, message)
	s.progress.PartialMessage = id.Hash{}
	s.progress.PartCount = 0
	if err := s.saveProgress(); err != nil {
		return err
	}
	return s.markCompleted(message.Number)
}

// markCompleted adds numbers to the stored progress, and appends any new checkpoints in the same commit.
func (s *sender) markCompleted(numbers ...uint32) error {
	canSign := s.bridge.Ledger.CheckCanSign() == nil
	return s.bridge.Ledger.Update(func(tx *ledger.Tx) error {
		channel, state := s.resolveState(&tx.Snapshot)
		if state != routeActive {
			return nil
		}
		if len(numbers) > 0 {
			stored, _ := progressTable.Get(&tx.Snapshot, s.channelID[:])
			stored.Completed.AddMany(numbers)
			progressTable.Put(tx, s.channelID[:], stored)
		}
		if !canSign {
			return nil
		}
		return s.appendCheckpoints(tx, channel)
	})
}
