package diagnostics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"creatura/gossip"
	"creatura/ledger"
	"creatura/node/api"
	"creatura/node/internal/lookup"
)

// linkResetWarningTTL is how long the loss of a link's progress is reported.
const linkResetWarningTTL = 7 * 24 * time.Hour

func (s *Service) checkLAN(r *report) (isBlocked bool) {
	block := s.LAN.FindBlock()
	if block != nil {
		r.addError("LAN", block.Detail, block.Fix)
	}
	return block != nil
}

func checkHubs(r *report, remotes []api.Peer, isOwnerKeyRotated bool) {
	connectedCount := 0
	for _, remote := range remotes {
		if !remote.IsHub {
			continue
		}
		if remote.IsConnected && remote.Problem == "" {
			connectedCount++
			continue
		}
		fix := "Check that it runs and that its port is open, or `creatura hub remove` it."
		switch isRejection := strings.HasPrefix(remote.Problem, "unauthorized"); {
		case isOwnerKeyRotated && (isRejection || remote.IsConnected):
			fix = "If it still trusts the replaced owner key, give it the output of `creatura cell owner-key`, and restart it."
		case isRejection:
			fix = "Give it the output of `creatura cell owner-key`. If the owner's key was replaced, " +
				"bring the owner's computer online with it, and run `creatura owner accept FINGERPRINT` here."
		}
		r.addError("hubs", remote.Title()+": "+cmp.Or(remote.Problem, "not connected"), fix)
	}
	r.addDefaultOK("hubs", fmt.Sprintf("%d connected", connectedCount))
}

func checkPeers(r *report, remotes []api.Peer) {
	var disconnected []string
	for _, remote := range remotes {
		if !remote.IsHub && !remote.IsConnected {
			disconnected = append(disconnected, remote.Title())
		}
	}
	if len(disconnected) > 0 {
		r.addWarning("peers", "not connected: "+lookup.FormatStrings(disconnected),
			"If one is online, `creatura peer add` its address from `creatura node status`, or use a hub.")
	}
	r.addDefaultOK("peers", "every cell is connected")
}

// checkUplink is checkPeers for a reporter or a guest, which needs only one connection.
func checkUplink(r *report, remotes []api.Peer) {
	if !slices.ContainsFunc(remotes, func(remote api.Peer) bool { return remote.IsConnected }) {
		r.addWarning("peers", "no member or hub is connected, so new entries stay on this computer",
			"Wait until one is online or, if its address has changed, `creatura peer add` the new one.")
	}
	r.addDefaultOK("peers", "a member or hub is connected")
}

func checkMDNS(r *report, discoveryErr error) {
	switch {
	case discoveryErr == nil:
		r.addDefaultOK("mDNS", "this cell announces itself on the local network")
	case errors.Is(discoveryErr, gossip.ErrMDNSDisabled):
		r.addWarning("mDNS", "it is off, so cells on one network do not find each other",
			"If that is unintended, unset CREATURA_MDNS or mdns in config.toml, and run `creatura node stop`.")
	default:
		r.addWarning("mDNS", discoveryErr.Error(),
			"Connect to a network, listen on it, and let UDP port 5353 through the firewall.")
	}
}

func (s *Service) checkLinks(r *report, snapshot *ledger.Snapshot) {
	for _, link := range s.Messaging.ListOwnLinks(snapshot) {
		name := fmt.Sprintf("the link from %s to Slack channel %s", link.ChannelRef, link.Destination)
		switch {
		case link.Problem != "":
			const fixFormat = "Check the network and that the Slack app is in the channel, " +
				"or replace the token with `creatura channel link %s --slack %s`."
			detail := fmt.Sprintf("%s fails, with %d pending: %s", name, link.PendingCount, link.Problem)
			r.addError("links", detail, fmt.Sprintf(fixFormat, link.ChannelRef, link.Destination))
		case time.Since(link.ResetAt) < linkResetWarningTTL:
			const format = "the progress of %s was lost, so it skips messages from before %s"
			r.addWarning("links", fmt.Sprintf(format, name, link.ResetAt.Format(time.DateTime)),
				"Compare the channel with Slack, and post again any message that is missing there.")
		default:
			detail := fmt.Sprintf("%s has no errors, with %d pending", name, link.PendingCount)
			r.addFinding("links", api.SeverityOK, detail, "")
		}
	}
}
