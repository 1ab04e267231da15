package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"creatura/cmd/internal/terminal"
	"creatura/node/api"
)

func newPeerCommand(env *environment) *cobra.Command {
	return newParentCommand("peer", "Manage connections to other cells",
		newPeerAddCommand(env), newPeerListCommand(env), newPeerRemoveCommand(env))
}

// addressOptions are the options of a command that acts on one peer or hub.
type addressOptions struct{ address api.Address }

func newPeerAddCommand(env *environment) *cobra.Command {
	opts := new(addressOptions)
	return &cobra.Command{
		Use:     "add MULTIADDR",
		Short:   "Connect to a cell that is not discovered automatically, and store its address",
		Long:    "`creatura node status` on that cell prints its addresses.",
		Example: formatExamples("creatura peer add /ip4/192.0.2.7/tcp/4001/p2p/PEER_ID"),
		Args:    bindArgs(&opts.address.Addr),
		RunE:    env.bindOptions(runPeerAdd, opts),
	}
}

func runPeerAdd(ctx context.Context, env *environment, opts *addressOptions) error {
	return env.callAndPrint(ctx, api.AddPeer, opts.address, func(peer api.Peer) { printAddedPeer(env.out, peer) })
}

func newPeerListCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show the connection and sync status of each other cell",
		RunE:  env.bind(runPeerList),
	}
}

func runPeerList(ctx context.Context, env *environment) error {
	return env.callAndPrint(ctx, api.ListPeers, api.None{}, func(peers []api.Peer) {
		if len(peers) == 0 {
			env.out.PrintLine("No other cell is known; `creatura invite` adds a computer.")
			return
		}
		env.out.PrintTable(buildPeerTable(peers))
	})
}

func newPeerRemoveCommand(env *environment) *cobra.Command {
	opts := new(addressOptions)
	return &cobra.Command{
		Use:   "remove PEER",
		Short: "Disconnect from a cell, and delete its stored addresses",
		Long: "PEER is a cell's name or id, a peer id or a multiaddr. The cell remains a member, and can be\n" +
			"discovered again. To remove it from the fleet, use `creatura cell revoke`.",
		Args: bindArgs(&opts.address.Addr),
		RunE: env.bindOptions(runPeerRemove, opts),
	}
}

func runPeerRemove(ctx context.Context, env *environment, opts *addressOptions) error {
	return env.callAndPrint(ctx, api.RemovePeer, opts.address, func(peer api.Peer) {
		env.out.PrintLine("Removed the addresses of %s.", peer.Title())
	})
}

func printAddedPeer(out *terminal.Screen, peer api.Peer) {
	if peer.IsConnected {
		out.PrintLine("Connected to %s.", peer.Title())
		return
	}
	problem := cmp.Or(peer.Problem, "no response")
	out.PrintLine("Added %s, which is unreachable now (%s). The node will retry.", peer.Title(), problem)
}

func buildPeerTable(peers []api.Peer) *terminal.Table {
	table := &terminal.Table{Columns: []terminal.Column{
		{Title: "PEER", MinWidth: 10},
		{Title: "LINK"},
		{Title: "ROUND TRIP"},
		{Title: "LEDGER"},
		{Title: "LAST SYNC"},
		{Title: "PROBLEM", MinWidth: 20},
		{Title: "ADDRESS", IsOptional: true},
	}}
	for _, peer := range peers {
		connection := terminal.Field{Text: "down", Style: terminal.Faint}
		var roundTripTime, addr string
		if peer.IsConnected {
			connection = terminal.Field{Text: "direct", Style: terminal.Green}
			roundTripTime = fmt.Sprintf("%.1f ms", peer.RoundTripMS)
		}
		if peer.IsRelayed {
			connection.Text = "relayed"
		} else if len(peer.Addrs) > 0 {
			addr, _, _ = strings.Cut(peer.Addrs[0], "/p2p/")
		}
		table.AddRow(
			terminal.Field{Text: peer.Title()},
			connection,
			terminal.Field{Text: roundTripTime},
			terminal.Field{Text: formatLag(peer)},
			terminal.Field{Text: terminal.FormatAgo(peer.LastSyncAt)},
			terminal.Field{Text: peer.Problem, Style: terminal.Red},
			terminal.Field{Text: addr, Style: terminal.Faint},
		)
	}
	return table
}

func formatLag(peer api.Peer) string {
	switch {
	case peer.BehindCount == nil || peer.AheadCount == nil:
		return ""
	case *peer.BehindCount == 0 && *peer.AheadCount == 0:
		return "synced"
	case *peer.AheadCount == 0:
		return fmt.Sprintf("%d behind", *peer.BehindCount)
	case *peer.BehindCount == 0:
		return fmt.Sprintf("%d ahead", *peer.AheadCount)
	}
	return fmt.Sprintf("%d behind, %d ahead", *peer.BehindCount, *peer.AheadCount)
}
