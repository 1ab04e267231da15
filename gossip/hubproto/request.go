// Package hubproto defines the protocol between a cell and a hub: signed requests, each valid for one use at one hub,
// and the methods that a hub has besides anti-entropy.
package hubproto

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	// Protocol carries the requests of members. The header of each is a SignedRequest.
	Protocol = "/creatura/hub/1"
	// InviteeProtocol lets a joining cell dial its inviter through the hub. The header is the invite's hash.
	InviteeProtocol = "/creatura/knock/1"

	// SponsorsProtocol is InviteeProtocol for a delegation. The header is the invite's id, and the response lists the
	// peer IDs of the members that the joining cell may then dial.
	SponsorsProtocol = "/creatura/sponsors/1"
	// MaxClockSkew is the largest accepted difference between Request.SignedAt and the hub's clock.
	MaxClockSkew = 5 * time.Minute

	signatureLabel = "hub request"
)

// Request is the signed header of a request.
type Request struct {
	Endorsement identity.Record `cbor:"1,keyasint"`
	Method      string          `cbor:"2,keyasint"`
	// FleetID is the text form of the ID of the fleet that the request accesses.
	FleetID  string     `cbor:"3,keyasint"`
	SignedAt entry.Time `cbor:"4,keyasint"`
	// HubID is the binary peer ID of the only hub that may accept the request.
	HubID []byte `cbor:"5,keyasint"`
	// BodyHash is the SHA-256 of the request's body.
	BodyHash id.Hash `cbor:"6,keyasint"`
	// Nonce distinguishes requests that are otherwise identical.
	Nonce [8]byte `cbor:"7,keyasint"`
}

// NewRequest returns an unsigned request that accesses the fleet of endorsement.
func NewRequest(endorsement identity.Record, hubID []byte, method string, body []byte, now time.Time) *Request {
	fleet, _ := endorsement.Fleet() // the hub rejects a malformed endorsement
	request := &Request{
		Endorsement: endorsement,
		Method:      method,
		FleetID:     fleet.String(),
		SignedAt:    entry.NewTime(now),
		HubID:       hubID,
		BodyHash:    sha256.Sum256(body),
	}
	rand.Read(request.Nonce[:])
	return request
}

// Sign signs the request with keys, which must be those of the endorsed cell.
func (r *Request) Sign(keys *identity.Keys) (SignedRequest, error) {
	return identity.AppendSignature(keys.Signer, signatureLabel, codec.Encode(r))
}

// CheckTime returns an error if SignedAt is more than MaxClockSkew from now.
func (r *Request) CheckTime(now time.Time) error {
	skew := r.SignedAt.Std().Sub(now).Abs()
	if skew > MaxClockSkew {
		return fmt.Errorf("this computer's clock differs from the hub's by %v, and the limit is %v; "+
			"correct the wrong clock", skew.Round(time.Second), MaxClockSkew)
	}
	return nil
}

// SignedRequest is an encoded Request followed by its signature.
type SignedRequest []byte

// Parse decodes the request, which is untrusted until Verify succeeds.
func (s SignedRequest) Parse() (*Request, error) {
	if len(s) <= identity.SignatureBytes {
		return nil, errors.New("the request is not signed")
	}
	request := new(Request)
	if err := codec.Decode(s.payload(), request); err != nil {
		return nil, err
	}
	return request, nil
}

// Verify checks the signature against signingKey.
func (s SignedRequest) Verify(signingKey identity.PublicKey) error {
	return signingKey.Verify(signatureLabel, s)
}

// ID identifies a request that Parse accepts. It excludes the signature, so every replay has the same ID.
func (s SignedRequest) ID() id.Hash { return sha256.Sum256(s.payload()) }

func (s SignedRequest) payload() []byte { return s[:len(s)-identity.SignatureBytes] }
