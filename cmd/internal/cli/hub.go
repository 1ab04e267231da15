package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"creatura/artifacts"
	"creatura/gossip/transport"
	"creatura/ledger/disk"
	"creatura/ledger/identity"
	"creatura/node/api"
	"creatura/relay"
)

const metricsHeaderTimeout = 10 * time.Second

func newHubCommand(env *environment) *cobra.Command {
	return newParentCommand("hub", "Run or use a hub: an always-on relay that cannot read or forge entries",
		newHubRunCommand(env), newHubAddCommand(env), newHubListCommand(env), newHubRemoveCommand(env))
}

type hubRunOptions struct {
	trustPath   string
	keyPath     string
	logPath     string
	metricsAddr string
	listenAddrs []string
	// config has the fields that flags set directly.
	config relay.Config
}

func newHubRunCommand(env *environment) *cobra.Command {
	opts := new(hubRunOptions)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run a hub in the foreground",
		Long:  "When it is ready, it prints its addresses to stdout. It logs JSON lines to stderr.",
		Example: formatExamples(
			"creatura cell owner-key --out trust.txt          # on any cell",
			"creatura hub run --trust trust.txt --data hub/   # on the server",
		),
		RunE: newRunE(func(ctx context.Context) error { return runHub(ctx, env, opts) }),
	}
	opts.addFlags(cmd)
	return cmd
}

func (opts *hubRunOptions) addFlags(cmd *cobra.Command) {
	opts.config = relay.Config{MaxLedgerBytes: relay.DefaultMaxLedgerBytes, FileLimits: artifacts.DefaultLimits}
	fileLimits := &opts.config.FileLimits
	defaultAddrs := []string{"/ip4/0.0.0.0/tcp/4100", "/ip4/0.0.0.0/udp/4100/quic-v1"}
	addRequiredFlag(cmd, &opts.trustPath, "trust", "the `file` with the owner's public key of each fleet to serve")
	addRequiredFlag(cmd, &opts.config.DataDirectory, "data", "the `directory` for the encrypted ledgers and files")
	flags := cmd.Flags()
	flags.StringSliceVar(&opts.listenAddrs, "listen", defaultAddrs, "a `multiaddr` to listen on (repeatable)")
	flags.StringVar(&opts.keyPath, "key", "",
		"the `file` with the hub's transport key, created if missing (default: hub.key in the data directory)")
	flags.StringVar(&opts.metricsAddr, "metrics", "", "serve /healthz and /metrics over HTTP at this `host:port`")
	flags.StringVar(&opts.logPath, "log", "", "log to this `file`, limited to 4 MiB, instead of stderr")
	flags.IntVar(
		&opts.config.MaxCellCount,
		"max-cells",
		relay.DefaultMaxCellCount,
		"the maximum connected cells per fleet",
	)
	flags.Var(sizeValue{&opts.config.MaxLedgerBytes}, "max-ledger", "the maximum ledger size per fleet")
	flags.Var(sizeValue{&fileLimits.MaxFileBytes}, "max-file", "the maximum size of one file")
	flags.Var(sizeValue{&fileLimits.MaxTotalBytes}, "max-files", "the maximum total size of files per fleet")
	flags.Var(durationValue{&fileLimits.Retention}, "file-retention", "how long a file is stored")
}

func runHub(ctx context.Context, env *environment, opts *hubRunOptions) error {
	if opts.logPath != "" {
		logFile, err := disk.OpenLog(opts.logPath)
		if err != nil {
			return err
		}
		env.stderr = logFile
	}
	ctx, stop := env.CancelOnInterrupt(ctx)
	defer stop()
	config, err := loadHubConfig(env, opts)
	if err != nil {
		return err
	}
	hub, err := relay.Start(config)
	if err != nil {
		return fmt.Errorf("starting the hub: %w", err)
	}
	serveErr := serveHub(ctx, env, hub, config, opts.metricsAddr)
	closeErr := hub.Close()
	return errors.Join(serveErr, closeErr)
}

func loadHubConfig(env *environment, opts *hubRunOptions) (relay.Config, error) {
	config := opts.config
	config.Log = slog.New(slog.NewJSONHandler(env.stderr, nil))
	if config.MaxCellCount <= 0 {
		return relay.Config{}, api.Errorf(api.Usage, "invalid --max-cells %d: must be above 0", config.MaxCellCount)
	}
	var err error
	config.ListenAddrs, err = transport.ParseListenAddrs(opts.listenAddrs)
	if err != nil {
		return relay.Config{}, api.Errorf(api.Usage, "%v", err)
	}
	trustText, err := env.readText(opts.trustPath)
	if err != nil {
		return relay.Config{}, err
	}
	config.Owners, err = identity.ParseOwners(trustText)
	if err != nil {
		const format = "invalid trust file %s: %w; it must contain only the output of `creatura cell owner-key` " +
			"for each fleet"
		return relay.Config{}, fmt.Errorf(format, opts.trustPath, err)
	}
	config.Key, err = relay.LoadKey(cmp.Or(opts.keyPath, filepath.Join(config.DataDirectory, "hub.key")))
	return config, err
}

// serveHub prints the hub's addresses, and blocks until ctx is canceled or a store fails.
func serveHub(ctx context.Context, env *environment, hub *relay.Hub, config relay.Config, metricsAddr string) error {
	if metricsAddr != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", metricsAddr)
		if err != nil {
			return fmt.Errorf("serving metrics: %w", err)
		}
		metricsServer := &http.Server{Handler: hub.MonitoringHandler(), ReadHeaderTimeout: metricsHeaderTimeout}
		defer metricsServer.Close()
		go func() { _ = metricsServer.Serve(listener) }()
		config.Log.Info("serving metrics", "addr", listener.Addr().String())
	}
	config.Log.Info("hub started", "version", env.version, "fleets", len(config.Owners))
	addrs := hub.Addrs()
	err := env.printResult(map[string][]string{"addrs": addrs}, func() {
		fmt.Fprintln(env.stdout, strings.Join(addrs, "\n"))
	})
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-hub.StoreErrors():
		return fmt.Errorf("%w; start the hub again", err)
	}
}

func newHubAddCommand(env *environment) *cobra.Command {
	opts := new(addressOptions)
	return &cobra.Command{
		Use:     "add MULTIADDR",
		Short:   "Add a hub for the whole fleet",
		Long:    "`creatura hub run` prints the hub's addresses.",
		Example: formatExamples("creatura hub add /dns4/hub.example.com/tcp/4100/p2p/PEER_ID"),
		Args:    bindArgs(&opts.address.Addr),
		RunE:    env.bindOptions(runHubAdd, opts),
	}
}

func runHubAdd(ctx context.Context, env *environment, opts *addressOptions) error {
	return env.callAndPrint(ctx, api.AddHub, opts.address, func(hub api.Peer) { printAddedPeer(env.out, hub) })
}

func newHubListCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the connection and sync status of each hub",
		RunE:  env.bind(runHubList),
	}
}

func runHubList(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.ListHubs, api.None{}, func(hubs []api.Peer) {
		if len(hubs) == 0 {
			env.out.PrintLine("The fleet uses no hub.")
			return
		}
		env.out.PrintTable(buildPeerTable(hubs))
	})
}

func newHubRemoveCommand(env *environment) *cobra.Command {
	opts := new(addressOptions)
	return &cobra.Command{
		Use:   "remove HUB",
		Short: "Remove a hub for the whole fleet",
		Long:  "HUB is a multiaddr, a peer id, or a unique prefix of a peer id.",
		Args:  bindArgs(&opts.address.Addr),
		RunE:  env.bindOptions(runHubRemove, opts),
	}
}

func runHubRemove(ctx context.Context, env *environment, opts *addressOptions) error {
	return env.callAndPrint(ctx, api.RemoveHub, opts.address, func(hub api.Peer) {
		env.out.PrintLine("The fleet no longer uses %s.", hub.Title())
	})
}
