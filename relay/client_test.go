package relay

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"

	"creatura/artifacts"
	"creatura/gossip/antientropy"
	"creatura/gossip/hubproto"
	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/identity"
	"creatura/ledger/ledgertest"
)

var (
	requireNoError = ledgertest.RequireNoError
	// emptyBody is an empty CBOR map.
	emptyBody = []byte{0xa0}
)

func startHub(t *testing.T, directory string, fleets ...*ledgertest.Fleet) *Hub {
	key, err := LoadKey(filepath.Join(directory, "key"))
	requireNoError(t, err)
	config := Config{
		Key:            key,
		DataDirectory:  directory,
		ListenAddrs:    []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/0")},
		MaxLedgerBytes: DefaultMaxLedgerBytes,
		MaxCellCount:   3,
		FileLimits:     artifacts.DefaultLimits,
		Log:            slog.New(slog.DiscardHandler),
	}
	for _, fleet := range fleets {
		config.Owners = append(config.Owners, fleet.OwnerKeys)
	}
	hub, err := Start(config)
	requireNoError(t, err)
	t.Cleanup(func() { _ = hub.Close() })
	return hub
}

func getFleetOf(hub *Hub, cell *ledgertest.Cell) *fleet { return hub.fleets[cell.Trust().Fleet()] }

// testClient is a cell's connection to a hub, on which a test can send invalid requests.
type testClient struct {
	*ledgertest.Cell
	t     *testing.T
	host  host.Host
	hubID peer.ID
}

func dialHub(t *testing.T, hub *Hub, cell *ledgertest.Cell) *testClient {
	hostKey, err := transport.NewHostKey(cell.Keys)
	requireNoError(t, err)
	cellHost, err := transport.NewHost(hostKey, nil, nil)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, cellHost.Close()) })
	hubInfo := peer.AddrInfo{ID: hub.host.ID(), Addrs: transport.ListListenAddrs(hub.host)}
	requireNoError(t, cellHost.Connect(t.Context(), hubInfo))
	return &testClient{Cell: cell, t: t, host: cellHost, hubID: hub.host.ID()}
}

func (c *testClient) getEndorsement() identity.Record { return c.Trust().Member(c.Self()).Record }

// signRequest applies modifiers to a valid request before it signs it.
func (c *testClient) signRequest(
	method string, body []byte, modifiers ...func(*hubproto.Request),
) hubproto.SignedRequest {
	request := hubproto.NewRequest(c.getEndorsement(), []byte(c.hubID), method, body, time.Now())
	for _, modify := range modifiers {
		modify(request)
	}
	signed, err := request.Sign(c.Keys)
	requireNoError(c.t, err)
	return signed
}

func (c *testClient) signPull(modifiers ...func(*hubproto.Request)) hubproto.SignedRequest {
	return c.signRequest(antientropy.MethodPull, emptyBody, modifiers...)
}

func (c *testClient) Call(ctx context.Context, method string, body []byte) (io.ReadCloser, error) {
	return transport.Call(ctx, c.host, c.hubID, hubproto.Protocol, c.signRequest(method, body), body)
}

func (c *testClient) syncLedger() {
	c.t.Helper()
	_, err := antientropy.Sync(c.t.Context(), c.Ledger, c)
	requireNoError(c.t, err)
}

// sendRequest returns the hub's error, and fails the test if any bytes follow an error.
func (c *testClient) sendRequest(header, body []byte) error {
	c.t.Helper()
	stream, err := transport.Call(c.t.Context(), c.host, c.hubID, hubproto.Protocol, header, body)
	requireNoError(c.t, err)
	defer stream.Close()
	err = rpc.ReadResponse(stream, new(any))
	remainder, _ := io.ReadAll(stream)
	if err != nil && len(remainder) > 0 {
		c.t.Errorf("%d bytes follow the error", len(remainder))
	}
	return err
}

func (c *testClient) sendPush(records []identity.Record, batches ...[]byte) error {
	body := ledger.EncodeStream(records, batches)
	return c.sendRequest(c.signRequest(antientropy.MethodPush, body), body)
}

func (c *testClient) sendInviteHash(invite hubproto.InviteHash) error {
	stream, err := transport.Call(c.t.Context(), c.host, c.hubID, hubproto.InviteeProtocol, invite.Hash[:], nil)
	requireNoError(c.t, err)
	defer stream.Close()
	return rpc.ReadResponse(stream, new(bool))
}

func (c *testClient) reserveCircuit() error {
	_, err := circuit.Reserve(c.t.Context(), c.host, peer.AddrInfo{ID: c.hubID})
	return err
}

func (c *testClient) registerAndReserve(invites ...hubproto.InviteHash) {
	c.t.Helper()
	body := codec.Encode(hubproto.Registration{Invites: invites})
	requireNoError(c.t, rpc.Call(c.t.Context(), c, hubproto.MethodRegister, body, new(bool)))
	requireNoError(c.t, c.reserveCircuit())
}

// canDial reports whether the hub opens a circuit to target.
func (c *testClient) canDial(target *testClient) bool {
	transport.ClearDialBackoff(c.host, target.host.ID())
	info := peer.AddrInfo{ID: target.host.ID(), Addrs: []ma.Multiaddr{transport.NewCircuitAddr(c.hubID)}}
	return c.host.Connect(c.t.Context(), info) == nil
}

func assertUnauthorized(t *testing.T, caseName string, err error, expectedText string) {
	t.Helper()
	remoteErr, ok := errors.AsType[*rpc.RemoteError](err)
	if !ok || remoteErr.Code != "unauthorized" || !strings.Contains(remoteErr.Message, expectedText) {
		t.Errorf("%s: error = %v, expected an unauthorized error that contains %q", caseName, err, expectedText)
	}
}
