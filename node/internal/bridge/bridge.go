// Package bridge forwards the messages of linked channels to Slack, in transcript order.
//
// Delivery is at least once. A message is recorded as sent only after Slack has accepted it, so one that was in flight
// during a crash may be sent twice.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"creatura/ledger"
	"creatura/ledger/channels"
)

// Bridge runs one sender for each route of a cell. Set the exported fields, and then call Start.
type Bridge struct {
	Ledger *ledger.Ledger
	// Directory contains the route files and the progress files.
	Directory string
	// RenderMessage returns a heading that names the author of a message, and the message's text.
	RenderMessage func(*ledger.Snapshot, *channels.StoredMessage) (heading, text string)
	// WaitForSync blocks while connected peers may still deliver checkpoints that this store lacks.
	WaitForSync func(context.Context)

	// sendersMu guards ctx and stopFuncs, and serializes changes of routes.
	sendersMu sync.Mutex
	ctx       context.Context
	// stopFuncs has, for each sender, the function that cancels it and waits for it to return.
	stopFuncs map[channels.ID]func()
	// statuses maps the channels.ID of each route to its Status. It is read without sendersMu, which is held during
	// ledger writes.
	statuses sync.Map
}

// Start starts a sender for each saved route. They run until ctx is canceled or Close is called. An unreadable route is
// reported in the error, and does not prevent the others from starting.
func (b *Bridge) Start(ctx context.Context) error {
	b.sendersMu.Lock()
	defer b.sendersMu.Unlock()
	b.ctx = ctx
	b.stopFuncs = map[channels.ID]func(){}
	files, err := os.ReadDir(b.Directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err} // With an error, ReadDir still returns the files that it read.
	for _, file := range files {
		if filepath.Ext(file.Name()) == routeSuffix {
			errs = append(errs, b.startSavedRoute(filepath.Join(b.Directory, file.Name())))
		}
	}
	return errors.Join(errs...)
}

func (b *Bridge) startSavedRoute(path string) error {
	route, err := loadRoute(path)
	if err != nil {
		return err
	}
	routeSender, err := b.newSender(route)
	if err != nil {
		return err
	}
	b.startSender(routeSender)
	return nil
}

// newSender loads the progress file of route, or creates it from the store.
func (b *Bridge) newSender(route Route) (*sender, error) {
	channelID := route.computeChannelID()
	routeSender := &sender{bridge: b, route: route, channelID: channelID}
	routeSender.progress = loadProgress(b.makeFilePath(channelID, progressSuffix), route)
	if routeSender.progress != nil {
		return routeSender, nil
	}
	if err := routeSender.createProgressFile(); err != nil {
		err = fmt.Errorf("recording the link's progress: %w", err)
		b.statuses.Store(channelID, Status{Problem: err.Error()})
		return nil, err
	}
	return routeSender, nil
}

// startSender requires sendersMu.
func (b *Bridge) startSender(routeSender *sender) {
	b.statuses.Store(routeSender.channelID, routeSender.progress.Status)
	ctx, cancel := context.WithCancel(b.ctx)
	done := make(chan struct{})
	b.stopFuncs[routeSender.channelID] = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		routeSender.sendLoop(ctx)
	}()
}

// ReplaceRoute calls commitLink, which appends the channel's Link entry, and replaces the channel's route with the one
// that it returns. A nil route unlinks the channel. Concurrent calls replace routes in the order of their commits.
func (b *Bridge) ReplaceRoute(channelID channels.ID, commitLink func() (*Route, error)) error {
	b.sendersMu.Lock()
	defer b.sendersMu.Unlock()
	route, err := commitLink()
	if err != nil {
		return err
	}
	if stopSender, found := b.stopFuncs[channelID]; found {
		stopSender()
		delete(b.stopFuncs, channelID)
	}
	if route == nil {
		return b.removeRoute(channelID)
	}
	if err := b.saveRoute(channelID, route); err != nil {
		return err
	}
	routeSender, err := b.newSender(*route)
	if err != nil {
		return err
	}
	routeSender.setProblem("") // A recorded failure applied to the previous token.
	b.startSender(routeSender)
	return nil
}

// Close stops every sender and waits for it to return.
func (b *Bridge) Close() {
	b.sendersMu.Lock()
	defer b.sendersMu.Unlock()
	for _, stopSender := range b.stopFuncs {
		stopSender()
	}
}

// GetStatus returns the status of a channel that this cell has linked.
func (b *Bridge) GetStatus(channelID channels.ID) Status {
	status, found := b.statuses.Load(channelID)
	if !found {
		return Status{Problem: "this cell no longer has the token; link the channel again"}
	}
	return status.(Status)
}
