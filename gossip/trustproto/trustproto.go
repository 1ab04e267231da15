// Package trustproto defines the two requests that cells and hubs serve before they trust the requester. Both carry
// only trust records, which authenticate themselves.
package trustproto

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/gossip/rpc"
	"creatura/gossip/transport"
	"creatura/ledger"
	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	// CredentialsProtocol carries a cell's credentials. The response has those that the server then stores for it.
	CredentialsProtocol = "/creatura/credentials/1" //nolint:gosec // This is a protocol id, not a secret.
	// RotationProtocol fetches a rotation. The header is its fingerprint, followed by the id of the requesting cell.
	RotationProtocol = "/creatura/rotation/1"

	// MaxCredentialsBytes allows for a rotation that pins 30,000 records.
	MaxCredentialsBytes = 1 << 20
)

// CodeInviteClosed is the code of the rpc.RemoteError for an invite that no other member would accept either.
const CodeInviteClosed = "invite_closed"

// ErrUnsupported means that the peer does not serve these protocols.
var ErrUnsupported = errors.New("it runs creatura 0.1.0, which has no roles; upgrade it")

// The same response for every failure reveals no fleet of a hub.
var (
	errUnknownCell = &rpc.RemoteError{
		Code:    "unauthorized",
		Message: "unauthorized: this cell is in no fleet served there",
	}
	errUnknownKey = &rpc.RemoteError{Code: "unknown_key", Message: "it has no owner key with that fingerprint"}
)

// FindLedger returns the server's ledger that isMatch selects by its trust records, or nil.
type FindLedger func(isMatch func(*identity.Trust) bool) *ledger.Ledger

// Serve registers both protocols on localHost.
func Serve(localHost host.Host, findLedger FindLedger) {
	transport.Handle(localHost, CredentialsProtocol, func(stream *transport.Stream, _ []byte) {
		if stored := serveCredentials(stream, findLedger); stored != nil {
			_ = rpc.WriteResponse(stream, stored)
		} else {
			_ = rpc.WriteError(stream, errUnknownCell)
		}
	})
	transport.Handle(localHost, RotationProtocol, func(stream *transport.Stream, header []byte) {
		if rotation := findRotation(header, findLedger); rotation != nil {
			_ = rpc.WriteResponse(stream, rotation)
		} else {
			_ = rpc.WriteError(stream, errUnknownKey)
		}
	})
}

func serveCredentials(stream *transport.Stream, findLedger FindLedger) []identity.Record {
	key, keyErr := transport.GetRemoteKey(stream.Conn())
	body, readErr := stream.ReadBody(MaxCredentialsBytes)
	var records []identity.Record
	if keyErr != nil || readErr != nil || codec.Decode(body, &records) != nil || len(records) == 0 {
		return nil
	}
	fleet, _ := records[0].Fleet()
	local := findLedger(func(trust *identity.Trust) bool { return trust.Fleet() == fleet })
	if local == nil || AcceptCredentials(local, key.Cell(), records) != nil || local.Trust().Member(key.Cell()) == nil {
		return nil
	}
	return local.Trust().ListCredentials(key.Cell())
}

// AcceptCredentials stores those of records that concern cell, which has authenticated itself.
//
// It does not learn of a cell from an admission that is void, or whose sponsor has left: the sponsor's key could have
// signed that at any later time. A true one arrives in a sync with a member.
func AcceptCredentials(local *ledger.Ledger, cell id.Cell, records []identity.Record) error {
	current := local.Trust()
	extended, _, err := current.WithRecords(records...)
	if err != nil {
		return err
	}
	member := extended.Member(cell)
	if member == nil || extended == current {
		return nil
	}
	isNewAdmission := current.Member(cell) == nil && member.Delegation != nil
	if isNewAdmission && (member.IsRevoked() || member.Delegation.IsOpen && extended.Member(member.Sponsor).HasLeft) {
		return nil
	}
	_, err = local.AddRecords(extended.ListCredentials(cell)...)
	return err
}

// PresentCredentials sends the credentials of local's own cell, with extraRecords. It returns those in the response,
// and stores the ones that it can verify. A reporter that learns from them that it was retired returns.
func PresentCredentials(
	ctx context.Context, localHost host.Host, peerID peer.ID, local *ledger.Ledger, extraRecords ...identity.Record,
) ([]identity.Record, error) {
	exchangeCredentials := func() ([]identity.Record, error) {
		body := codec.Encode(append(local.Trust().ListCredentials(local.Self()), extraRecords...))
		var response []identity.Record
		if err := callPeer(ctx, localHost, peerID, CredentialsProtocol, nil, body, &response); err != nil {
			return nil, err
		}
		_, err := local.AddRecords(response...)
		return response, err
	}
	response, err := exchangeCredentials()
	if err != nil {
		return nil, err
	}
	hasReturned, err := local.ReturnIfRetired()
	if err != nil || !hasReturned {
		return response, err
	}
	return exchangeCredentials()
}

// rotationResponse is what a cell needs to change to another owner key.
type rotationResponse struct {
	OwnerKey identity.PublicKey `cbor:"1,keyasint"`
	Records  []identity.Record  `cbor:"2,keyasint"`
}

func findRotation(header []byte, findLedger FindLedger) *rotationResponse {
	var fingerprint identity.OwnerFingerprint
	if len(header) != len(fingerprint)+len(id.Cell{}) {
		return nil
	}
	copy(fingerprint[:], header)
	local := findLedger(func(trust *identity.Trust) bool {
		return trust.IsRotationComplete() && trust.OwnerKeys().Fingerprint() == fingerprint
	})
	if local == nil {
		return nil
	}
	trust := local.Trust()
	records := append(trust.CoreRecords(), trust.ListCellRecords(id.Cell(header[len(fingerprint):]))...)
	return &rotationResponse{OwnerKey: trust.OwnerKeys().Rotated, Records: records}
}

// FetchRotation requests the rotation with fingerprint for local's own cell, and returns its verified records.
func FetchRotation(
	ctx context.Context,
	localHost host.Host,
	peerID peer.ID,
	local *ledger.Ledger,
	fingerprint identity.OwnerFingerprint,
) (*identity.Trust, error) {
	self := local.Self()
	rotation := new(rotationResponse)
	header := slices.Concat(fingerprint[:], self[:])
	if err := callPeer(ctx, localHost, peerID, RotationProtocol, header, nil, rotation); err != nil {
		return nil, err
	}
	ownerKeys := identity.OwnerKeys{First: local.Trust().OwnerKeys().First, Rotated: rotation.OwnerKey}
	if ownerKeys.Fingerprint() != fingerprint {
		return nil, errors.New("it sent a key with another fingerprint")
	}
	trust, _, err := identity.NewTrust(ownerKeys).WithRecords(rotation.Records...)
	if err != nil {
		return nil, fmt.Errorf("it sent an invalid rotation: %w", err)
	}
	if !trust.IsRotationComplete() {
		return nil, errors.New("it sent an incomplete rotation")
	}
	return trust, nil
}

func callPeer(
	ctx context.Context, localHost host.Host, peerID peer.ID, protocolID protocol.ID, header, body []byte, response any,
) error {
	stream, err := transport.Call(ctx, localHost, peerID, protocolID, header, body)
	if err == nil {
		defer stream.Close()
		err = rpc.ReadResponse(stream, response)
	}
	if transport.IsUnsupportedProtocol(err) {
		return ErrUnsupported
	}
	return err
}
