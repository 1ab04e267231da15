package gossip

import (
	"errors"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/transport"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	delegatedTokenPrefix = "creatura2"
	// These keep a token short.
	maxTokenSponsorCount     = 4
	maxTokenSponsorAddrCount = 3
)

// DelegatedToken is the content of an invite that a delegation backs.
type DelegatedToken struct {
	_                struct{} `cbor:",toarray"`
	Fleet            id.Fleet
	OwnerFingerprint identity.OwnerFingerprint
	Role             identity.Role
	// Secret is the private half of the delegation's InviteKey.
	Secret   []byte
	Sponsors []tokenPeer
	// HubAddrs are binary multiaddrs with peer IDs.
	HubAddrs [][]byte
}

// tokenPeer is a binary peer ID with binary multiaddrs.
type tokenPeer struct {
	_     struct{} `cbor:",toarray"`
	ID    []byte
	Addrs [][]byte
}

// NewDelegatedToken returns a token with a new secret and the addresses of this node and the hubs. With listsMembers it
// also has those of some other members, the connected ones first.
func (m *Mesh) NewDelegatedToken(role identity.Role, listsMembers bool) (*DelegatedToken, error) {
	secrets, err := identity.NewSecrets()
	if err != nil {
		return nil, err
	}
	trust := m.ledger.Trust()
	token := &DelegatedToken{
		Fleet: trust.Fleet(), OwnerFingerprint: trust.OwnerKeys().Fingerprint(), Role: role, Secret: secrets.Signing,
		HubAddrs: m.encodeHubAddrs(),
	}
	token.Sponsors = []tokenPeer{{ID: []byte(m.host.ID()), Addrs: encodeTokenAddrs(transport.ListListenAddrs(m.host))}}
	if !listsMembers {
		return token, nil
	}
	statuses := m.listPeerStatuses()
	slices.SortStableFunc(statuses, func(a, b PeerStatus) int { return b.SyncedAt.Compare(a.SyncedAt) })
	for _, status := range statuses {
		addrs := truncateSlice(encodeTokenAddrs(m.addresses.listAddrs(status.PeerID)), maxTokenSponsorAddrCount)
		if member := trust.Member(status.Cell); member.IsActive() && !member.IsEphemeral() && len(addrs) > 0 {
			token.Sponsors = append(token.Sponsors, tokenPeer{ID: []byte(status.PeerID), Addrs: addrs})
		}
	}
	token.Sponsors = truncateSlice(token.Sponsors, maxTokenSponsorCount)
	return token, nil
}

// String returns the text that ParseToken reads.
func (t *DelegatedToken) String() string { return formatToken(delegatedTokenPrefix, t) }

// ParseInviteKeys returns the keys with which an application is signed.
func (t *DelegatedToken) ParseInviteKeys() (*identity.Keys, error) {
	return identity.Secrets{Signing: t.Secret, Encryption: t.Secret}.ParseKeys() // Nothing is encrypted to an invite.
}

// GetTerms implements Invite.
func (t *DelegatedToken) GetTerms() InviteTerms {
	terms := InviteTerms{Fleet: t.Fleet, Role: t.Role}
	if inviteKeys, err := t.ParseInviteKeys(); err == nil { // Redeem reports the error.
		terms.ID = inviteKeys.Public.Signing.InviteID()
	}
	return terms
}

// CheckResponse implements Invite.
func (t *DelegatedToken) CheckResponse(response *identity.JoinResponse) error {
	if response.GetOwnerKeys().Fingerprint() != t.OwnerFingerprint {
		return errors.New("the response is under another owner key than the invite names; ask for a new invite")
	}
	return nil
}

func (t *DelegatedToken) listSponsors() []peer.AddrInfo {
	var sponsors []peer.AddrInfo
	for _, sponsor := range t.Sponsors {
		if peerID, err := peer.IDFromBytes(sponsor.ID); err == nil {
			sponsors = append(sponsors, peer.AddrInfo{ID: peerID, Addrs: decodeAddrs(sponsor.Addrs)})
		}
	}
	return sponsors
}
