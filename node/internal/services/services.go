// Package services constructs every service and connects each to its dependencies. It is separate from package node
// so that tests can run the same wiring without a socket or a mesh.
package services

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"slices"

	"creatura/artifacts"
	"creatura/gossip/rpc"
	"creatura/gossip/syncutil"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/node/home"
	"creatura/node/internal/attention"
	"creatura/node/internal/bridge"
	"creatura/node/internal/claims"
	"creatura/node/internal/conflicts"
	"creatura/node/internal/database"
	"creatura/node/internal/diagnostics"
	"creatura/node/internal/entries"
	"creatura/node/internal/files"
	"creatura/node/internal/inbox"
	"creatura/node/internal/locations"
	"creatura/node/internal/maintenance"
	"creatura/node/internal/membership"
	"creatura/node/internal/memories"
	"creatura/node/internal/messaging"
	"creatura/node/internal/network"
	"creatura/node/internal/notify"
	"creatura/node/internal/overview"
	"creatura/node/internal/peers"
	"creatura/node/internal/redaction"
	"creatura/node/internal/refs"
	"creatura/node/internal/roster"
	"creatura/node/internal/runs"
	"creatura/node/internal/search"
	"creatura/node/internal/server"
	"creatura/node/internal/sessions"
	"creatura/node/internal/stories"
	"creatura/node/internal/tasks"
	"creatura/node/internal/trust"
	"creatura/node/internal/usage"
	"creatura/node/internal/webhost"
	"creatura/node/spool"
	"creatura/node/workers"
)

// errStopRequested is the cause of a shutdown by api.Stop.
var errStopRequested = errors.New("a client requested shutdown")

// Config holds what the services are built on.
type Config struct {
	DB      *database.DB
	Network network.Network
	Log     *slog.Logger
	Version string

	Home     home.Home
	Settings home.Config
	Cell     *home.Cell
	// Owner is nil in every home but the owner's.
	Owner             *home.Owner
	IsOnOtherHardware bool
}

// Services holds the router, and the services that start-up, shutdown or the mesh call directly.
type Services struct {
	Router      *server.Router
	Sessions    *sessions.Service
	Roster      *roster.Service
	Backup      *trust.Backup
	Guests      *trust.GuestTracker
	Membership  *membership.Service
	Copies      *files.Copies
	Inbox       *inbox.Service
	Bridge      *bridge.Bridge
	Changes     *overview.ChangeNotifier
	Overview    *overview.Service
	Web         *webhost.Service
	Maintenance *maintenance.Runner
}

// New constructs the services and registers their routes. It starts no goroutine.
func New(config Config) (*Services, error) {
	fileKeys, err := files.LoadKeys(config.Cell, config.Owner)
	if err != nil {
		return nil, err
	}
	blobStore, err := artifacts.OpenStore(config.Home.FilesDirectory())
	if err != nil {
		return nil, err
	}
	return wireServices(config, files.NewCatalog(blobStore, fileKeys)), nil
}

// HandleRequest serves a member's request, and reports whether any service has its method.
func (s *Services) HandleRequest(
	ctx context.Context,
	requester rpc.Peer,
	method string,
	body []byte,
	w io.Writer,
) bool {
	return s.Copies.HandleRequest(ctx, requester, method, body, w) ||
		s.Inbox.HandleRequest(ctx, requester, method, body, w) ||
		s.Overview.HandleRequest(ctx, requester, method, body, w)
}

// HandleGuestRequest is HandleRequest between a member and a guest.
func (s *Services) HandleGuestRequest(method string, body []byte, w io.Writer) bool {
	return s.Guests.ServeRequest(method, w) || s.Copies.Store.Serve(method, body, w)
}

// wireServices lists the services in dependency order.
func wireServices(config Config, catalog *files.Catalog) *Services {
	db := config.DB
	net := config.Network
	resolver := refs.Resolver{Ledger: db.Ledger}
	changes := new(overview.ChangeNotifier)
	onWorkersChanged := func() {
		changes.Notify()
		net.AnnouncePresence()
	}

	locationService := locations.New(db)
	events := spool.Spool(config.Home.SpoolDirectory())
	tracker := workers.NewTracker(db.Ledger, events, locationService.Repos, config.Log, onWorkersChanged)
	sessionService := &sessions.Service{DB: db, Tracker: tracker, Repos: locationService.Repos}
	entryService := &entries.Service{DB: db, Network: net}
	rosterService := &roster.Service{DB: db, Network: net, Tracker: tracker, Self: describeSelf(config)}

	backup := &trust.Backup{DB: db}
	guests := &trust.GuestTracker{DB: db, Network: net, Path: config.Home.GuestConfirmationsPath()}
	authority := &trust.Authority{DB: db, Network: net, Backup: backup, Owner: config.Owner}
	memoryService := &memories.Service{
		DB: db, Network: net, Refs: resolver, Sessions: sessionService, Authority: authority, Catalog: catalog,
	}
	membershipService := &membership.Service{
		Memories: memoryService, Tracker: tracker, Home: config.Home,
		DB: db, Network: net, Authority: authority, Roster: rosterService, Log: config.Log,
		OwnJoinResponse: &config.Cell.JoinResponse,
	}
	redactionService := &redaction.Service{DB: db, Network: net, Authority: authority}

	claimService := &claims.Service{
		DB: db, Network: net, Tracker: tracker, Entries: entryService, Sessions: sessionService, Roster: rosterService,
		OnWorkersChanged: onWorkersChanged,
	}
	taskService := &tasks.Service{
		DB: db, Network: net, Tracker: tracker, Sessions: sessionService, OnWorkersChanged: onWorkersChanged,
	}
	conflictService := &conflicts.Service{
		DB: db, Network: net, Tracker: tracker, Sessions: sessionService, Roster: rosterService,
		Locations: locationService,
	}

	copies := &files.Copies{
		DB:         db,
		Network:    net,
		Store:      catalog.Store,
		Log:        config.Log,
		LimitBytes: uint64(config.Settings.FilesLimitBytes),
		Trigger:    syncutil.NewSignal(),
	}
	peerService := &peers.Service{DB: db, Network: net, Version: config.Version, OnSynced: copies.UploadMissingBlobs}

	attentionService := &attention.Service{DB: db, Refs: resolver, Tracker: tracker, Sessions: sessionService}
	slackBridge := &bridge.Bridge{
		Ledger: db.Ledger, Directory: config.Home.LinksDirectory(), RenderMessage: messaging.RenderForBridge,
	}
	messagingService := &messaging.Service{
		DB: db, Network: net, Refs: resolver, Sessions: sessionService, Attention: attentionService, Catalog: catalog,
		Backup: backup, Bridge: slackBridge, Roster: rosterService,
	}
	slackBridge.WaitForSync = messagingService.WaitForFirstSync
	webService := &webhost.Service{Lifecycle: db.Lifecycle, ConfigPath: config.Home.WebConfigPath()}

	searchService := &search.Service{DB: db, Refs: resolver, Catalog: catalog}
	usageService := &usage.Service{DB: db, Tracker: tracker, PricesPath: config.Home.PricesPath()}
	lanProbe := &network.LANProbe{
		Peers: net, OS: runtime.GOOS, UsesMDNS: config.Settings.MDNS && !db.Role().IsRestricted(),
	}
	overviewService := &overview.Service{
		DB:        db,
		Network:   net,
		Sessions:  sessionService,
		Roster:    rosterService,
		Claims:    claimService,
		Catalog:   catalog,
		Backup:    backup,
		Changes:   changes,
		Usage:     usageService,
		LAN:       lanProbe,
		Collector: inbox.Collector{Refs: resolver},
	}
	inboxService := &inbox.Service{
		DB: db, Network: net, Tracker: tracker, Roster: rosterService, Entries: entryService,
		CollectItems: overviewService.CollectInbox, PolicyPath: config.Home.ControlPolicyPath(),
	}
	notifyService := &notify.Service{
		DB:      db,
		Inbox:   inboxService,
		Changes: changes,
		Path:    config.Home.DestinationsPath(),
	}

	runService := &runs.Service{
		DB:      db,
		Network: net,
		Usage:   usageService,
		Home:    config.Home,
		Trigger: syncutil.NewSignal(),
	}

	router := newRouter(config, sessionService)
	for _, service := range []interface{ Register(*server.Router) }{
		locationService, sessionService, entryService, rosterService, membershipService, redactionService,
		claimService, taskService, conflictService, peerService, attentionService, messagingService, webService,
		&files.Service{
			DB: db, Network: net, Entries: entryService, Sessions: sessionService, Refs: resolver, Catalog: catalog,
			Copies: copies,
		},
		memoryService, searchService, usageService, overviewService, inboxService, notifyService, runService,
		&stories.Service{
			DB: db, Network: net, Refs: resolver, Roster: rosterService, Usage: usageService, Search: searchService,
			Catalog: catalog,
		},
		&diagnostics.Service{
			DB: db, Network: net, Home: config.Home, Sessions: sessionService, Roster: rosterService, Backup: backup,
			Peers: peerService, Messaging: messagingService, Notify: notifyService, LAN: lanProbe, Guests: guests,
		},
	} {
		service.Register(router)
	}

	runner := &maintenance.Runner{
		DB:                db,
		Network:           net,
		Tracker:           tracker,
		Sessions:          sessionService,
		Backup:            backup,
		Guests:            guests,
		Claims:            claimService,
		Tasks:             taskService,
		Conflicts:         conflictService,
		Redaction:         redactionService,
		Copies:            copies,
		Notify:            notifyService,
		Runs:              runService,
		Attention:         attentionService,
		Membership:        membershipService,
		Memories:          memoryService,
		Catalog:           catalog,
		ChecksumStampPath: config.Home.ChecksumStampPath(),
	}
	return &Services{
		Router:      router,
		Sessions:    sessionService,
		Roster:      rosterService,
		Backup:      backup,
		Guests:      guests,
		Membership:  membershipService,
		Copies:      copies,
		Bridge:      slackBridge,
		Changes:     changes,
		Overview:    overviewService,
		Web:         webService,
		Maintenance: runner,
		Inbox:       inboxService,
	}
}

func describeSelf(config Config) roster.Self {
	return roster.Self{
		InitialName:       config.Cell.GetInitialName(),
		HasOwnerKey:       config.Owner != nil,
		HasRandomVesselID: config.Cell.HasRandomHardwareID,
		IsOnOtherHardware: config.IsOnOtherHardware,
	}
}

// historyMethods are the reads whose result may be wrong while part of the ledger is missing. The board has its own
// caveats.
var historyMethods = []string{
	string(api.ListEntries), string(api.Search), string(api.Show), string(api.GetUsage), string(api.ListTurns),
	string(api.Read), string(api.ListChannels), string(api.GetNote), string(api.ListNotes),
	string(api.ListFiles), string(api.ListTasks), string(api.ListInbox), string(api.ListReservations),
	string(api.GetClaimHistory), string(api.Export), string(api.GetDigest), string(api.ListPeers),
}

// fleetMethods are the calls, besides historyMethods, whose caller assumes that the fleet still accepts this cell.
var fleetMethods = []string{
	string(api.Claim), string(api.Progress), string(api.HandOff), string(api.Release), string(api.Reserve),
	string(api.Post), string(api.ListCells), string(api.CreateInvite),
}

func listCallCaveats(config Config, method string) []string {
	var caveats []string
	readsHistory := slices.Contains(historyMethods, method)
	if readsHistory {
		caveats = config.DB.ListCompletenessCaveats()
	}
	if readsHistory || slices.Contains(fleetMethods, method) {
		caveats = append(caveats, network.FindReportedRevocation(config.Network).ListCaveats()...)
	}
	return caveats
}

// newRouter returns a router that has only the route of api.Stop.
func newRouter(config Config, sessionService *sessions.Service) *server.Router {
	router := &server.Router{Version: config.Version, LogPath: config.Home.LogPath(), Log: config.Log}
	// A call observes every hook event that preceded it, unless that would delay it by seconds. A failed drain must
	// not prevent reads, and package maintenance logs it.
	router.OnRequest = func(call *server.Call) {
		method := call.Method
		for _, caveat := range listCallCaveats(config, method) {
			call.AddWarning(caveat)
		}
		if method != string(api.Stop) && !config.DB.IsFoldingBacklog() {
			_ = sessionService.DrainSpool()
		}
		// A guest's node starts on demand, for a call that expects the latest messages.
		if method != string(api.Stop) && config.DB.Role() == identity.RoleGuest {
			config.Network.WaitForInitialPresence(config.DB.Lifecycle.Context())
		}
	}
	router.Handle(api.Stop, func(context.Context, api.None) (api.None, error) {
		config.DB.Lifecycle.Stop(errStopRequested)
		return api.None{}, nil
	})
	return router
}
