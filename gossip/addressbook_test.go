package gossip

import (
	"slices"
	"testing"

	ma "github.com/multiformats/go-multiaddr"

	"creatura/gossip/transport"
	"creatura/ledger/ledgertest"
)

func TestSavedAddrsOverrideSeedAddrs(t *testing.T) {
	t.Parallel()
	cells := ledgertest.NewFleet(t).NewCells(2)
	peerID, err := transport.PeerID(cells[1].Keys.Public.Signing)
	requireNoError(t, err)
	seedAddrs := transport.FormatFullAddrs(peerID, []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/1")})
	book, err := loadAddressBook(cells[0].Ledger, seedAddrs)
	requireNoError(t, err)
	book.clearAddrs(peerID)
	expected := []string{"/ip4/127.0.0.1/tcp/2"}
	book.addDialedAddr(peerID, ma.StringCast(expected[0]))
	requireNoError(t, book.save())

	reloaded, err := loadAddressBook(cells[0].Ledger, seedAddrs)
	requireNoError(t, err)
	if actual := formatAddrs(reloaded.listAddrs(peerID)); !slices.Equal(actual, expected) {
		t.Errorf("addresses = %q, expected %q", actual, expected)
	}
}
