// Package node runs one cell: it locks the home, opens the store, starts the mesh and serves the local API. The
// operations are implemented by the services under node/internal.
package node

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"creatura/gossip"
	"creatura/ledger"
	"creatura/node/api"
	"creatura/node/client"
	"creatura/node/home"
	"creatura/node/internal/database"
	"creatura/node/internal/lifecycle"
	"creatura/node/internal/network"
	"creatura/node/internal/server"
	"creatura/node/internal/services"
)

// restoreSyncTimeout is how long a restored home waits for the trust records of its peers and hubs.
const restoreSyncTimeout = 8 * time.Second

// finalSyncTimeout is within the 10 s that a container has to stop by default.
const finalSyncTimeout = 5 * time.Second

var errOrphaned = errors.New("the node's home or socket was deleted or replaced")

// node is the state of one Run.
type node struct {
	config    services.Config
	build     api.Build
	lifecycle *lifecycle.Lifecycle
	network   *network.Proxy
	services  *services.Services
}

// Run runs the node of cellHome until ctx is canceled or a client stops it. It fails with home.ErrLocked if another
// node serves the home.
func Run(ctx context.Context, cellHome home.Home, build api.Build, log *slog.Logger) error {
	unlock, err := lockHome(ctx, cellHome)
	if err != nil {
		return err
	}
	defer unlock()
	if err := client.WritePIDFile(cellHome); err != nil {
		log.Warn("writing the pid file failed", "error", err)
	}
	defer client.RemovePIDFile(cellHome)

	n := &node{build: build, lifecycle: lifecycle.New(ctx, log), network: new(network.Proxy)}
	defer n.lifecycle.Stop(nil)
	n.config = services.Config{Network: n.network, Log: log, Version: build.Version, Home: cellHome}
	if err := cellHome.ReapplyRotation(ctx); err != nil {
		return err
	}
	if err := loadHome(&n.config); err != nil {
		return err
	}
	cellLedger, err := openLedger(n.config)
	if err != nil {
		return err
	}
	n.config.DB = &database.DB{Ledger: cellLedger, Lifecycle: n.lifecycle}

	err = n.runServices(n.lifecycle.Context())
	// Without a writable directory, Close would retry Badger's last flush forever. Every commit is already on disk.
	if errors.Is(err, errOrphaned) || cellLedger.CheckWritable() != nil {
		return err
	}
	closeErr := cellLedger.Close()
	return errors.Join(err, closeErr)
}

// runServices starts each component, serves until ctx is canceled, and stops the components in reverse order.
func (n *node) runServices(ctx context.Context) error {
	var err error
	n.services, err = services.New(n.config)
	if err != nil {
		return err
	}
	backup := n.services.Backup
	isRestored, err := backup.DetectRestore(n.config.Home, n.config.Cell, n.config.IsOnOtherHardware)
	n.lifecycle.ReportError("checking for a restored home", err)
	backup.SaveOrReport()
	defer backup.SaveOrReport()

	if !n.config.IsOnOtherHardware {
		mesh, err := n.startMesh(ctx)
		if err != nil {
			return err
		}
		defer func() { n.lifecycle.ReportError("closing the mesh", mesh.Close()) }()
		defer n.deliverIfEphemeral(ctx)
	}
	if isRestored {
		n.syncAfterRestore(ctx)
	}
	n.lifecycle.ReportError("starting the channels' links", n.services.Bridge.Start(ctx))
	defer n.services.Bridge.Close()
	return n.serveClients(ctx)
}

func (n *node) startMesh(ctx context.Context) (*gossip.Mesh, error) {
	listenAddrs, err := resolveListenAddrs(ctx, n.config)
	if err != nil {
		return nil, err
	}
	cell := n.config.Cell
	meshConfig := gossip.Config{
		Ledger:             n.config.DB.Ledger,
		Keys:               cell.Keys,
		Salt:               cell.JoinResponse.Salt,
		ListenAddrs:        listenAddrs,
		IsMDNSEnabled:      n.config.Settings.MDNS,
		Log:                n.config.Log,
		PeerAddrs:          cell.JoinResponse.Peers,
		HubAddrs:           cell.JoinResponse.Hubs,
		ListWorkers:        n.services.Sessions.ListLiveWorkers,
		HandleRequest:      n.services.HandleRequest,
		OnHubConnected:     n.services.Copies.ScheduleMaintenance,
		OnPeerChanged:      n.services.Changes.Notify,
		HandleGuestRequest: n.services.HandleGuestRequest,
		Invites:            n.services.Membership,
	}
	mesh, err := gossip.Start(meshConfig)
	if err != nil {
		return nil, err
	}
	n.network.SetMesh(mesh)
	n.lifecycle.ReportError("writing the cell's Hello", n.services.Roster.WriteHello(mesh.Addrs()))
	return mesh, nil
}

// syncAfterRestore fetches the revocations made since the backup. It precedes the first write, which would otherwise
// be sealed for a revoked cell too.
func (n *node) syncAfterRestore(ctx context.Context) {
	n.config.Log.Warn("the home was restored from a backup")
	ctx, cancel := context.WithTimeout(ctx, restoreSyncTimeout)
	defer cancel()
	network.SyncAll(ctx, n.network, true)
}

// deliverIfEphemeral pushes the last entries of a cell whose home may be deleted as soon as its node has stopped.
func (n *node) deliverIfEphemeral(ctx context.Context) {
	db := n.config.DB
	if self := db.Trust().Member(db.Self()); self.IsActive() && self.IsEphemeral() && db.CheckWritable() == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalSyncTimeout)
		defer cancel()
		network.SyncAll(ctx, n.network, false)
	}
}

// serveClients returns the cause of the shutdown if that is a failure, and otherwise nil.
func (n *node) serveClients(ctx context.Context) error {
	cellHome := n.config.Home
	socketPath, err := cellHome.SocketPath()
	if err != nil {
		return err
	}
	apiServer, err := server.Listen(server.Config{
		SocketPath: socketPath, Build: n.build, Router: n.services.Router, OnError: n.lifecycle.StopIfFatal,
	})
	if err != nil {
		return err
	}
	n.lifecycle.ReportError("serving the page", n.services.Web.Resume())
	defer n.services.Web.Close()
	cellHome.RemoveStartMarkers()
	log := n.config.Log
	log.Info("node started", "cell", n.config.DB.Self().Short(), "version", n.build.Version, "pid", os.Getpid())

	checkHome := func() error {
		if apiServer.OwnsSocket() && cellHome.HasCell() {
			return nil
		}
		return errOrphaned
	}
	var background sync.WaitGroup
	background.Go(func() { n.services.Maintenance.Run(ctx, checkHome) })
	apiServer.Serve(ctx)
	background.Wait()

	cause := context.Cause(ctx)
	log.Info("node stopping", "cause", cause)
	if errors.Is(cause, ledger.ErrReopenRequired) || errors.Is(cause, errOrphaned) {
		return cause
	}
	return nil
}
