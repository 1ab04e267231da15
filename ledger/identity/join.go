package identity

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"creatura/ledger/codec"
	"creatura/ledger/id"
)

const (
	joinVersion       = 1
	joinRequestLabel  = "join request"
	joinResponseLabel = "welcome"

	joinResponseHeaderBytes = 1 + len(id.Cell{}) // version, recipient

	fingerprintBytes      = 16
	fingerprintGroupBytes = 2
)

var (
	// ErrOtherKey means that a join response belongs to a different request.
	ErrOtherKey = errors.New("the endorsement was made for another request's keys")

	// ErrOtherVessel means that a join response endorses different hardware than the request's.
	ErrOtherVessel = errors.New("the endorsement was made for another computer")
)

// JoinRequest asks an owner to endorse a new cell. It contains no secret.
type JoinRequest struct {
	Keys     PublicKeys  `cbor:"1,keyasint"`
	Hardware HardwareID  `cbor:"2,keyasint"`
	Creatura id.Creatura `cbor:"3,keyasint"`
	Name     string      `cbor:"4,keyasint"`
}

// Sign returns the request's wire format. keys must be the private keys of r.Keys.
func (r *JoinRequest) Sign(keys *Keys) ([]byte, error) {
	message := append([]byte{joinVersion}, codec.Encode(r)...)
	return AppendSignature(keys.Signer, joinRequestLabel, message)
}

// ParseJoinRequest decodes a request, and verifies that it is signed with the key that it contains.
func ParseJoinRequest(signed []byte) (*JoinRequest, error) {
	if err := checkJoinHeader("join request", signed, 1+SignatureBytes); err != nil {
		return nil, err
	}
	request := new(JoinRequest)
	if err := codec.Decode(signed[1:len(signed)-SignatureBytes], request); err != nil {
		return nil, err
	}
	// A key that is not on the curve would make every later key wrap fail, on every cell.
	if _, err := request.Keys.Encryption.ECDSA(); err != nil {
		return nil, errors.New("the encryption key is not a P-256 point")
	}
	if err := request.Keys.Signing.Verify(joinRequestLabel, signed); err != nil {
		return nil, err
	}
	return request, nil
}

func checkJoinHeader(messageName string, message []byte, minBytes int) error {
	if len(message) < minBytes {
		return fmt.Errorf("%s is truncated: %d bytes, expected at least %d", messageName, len(message), minBytes)
	}
	if message[0] != joinVersion {
		return fmt.Errorf("%s has format %d, which needs a newer creatura", messageName, message[0])
	}
	return nil
}

// Fingerprint returns the text that a user compares on both computers to rule out a man in the middle. It covers
// owner and the whole request.
func (r *JoinRequest) Fingerprint(owner PublicKey) string {
	hash := id.Sum("fingerprint", owner[:], codec.Encode(r))
	return formatFingerprint(hash[:fingerprintBytes], " ")
}

func formatFingerprint(fingerprint []byte, separator string) string {
	var groups []string
	for group := range slices.Chunk(fingerprint, fingerprintGroupBytes) {
		groups = append(groups, hex.EncodeToString(group))
	}
	return strings.Join(groups, separator)
}

// NewEndorsement returns the statement that the owner signs to grant the request.
func (r *JoinRequest) NewEndorsement(salt Salt) *Endorsement {
	return &Endorsement{Keys: r.Keys, Vessel: salt.DeriveVessel(r.Hardware), Creatura: r.Creatura}
}

// JoinResponse contains everything that a new cell needs to start reading and writing.
type JoinResponse struct {
	// Owner is the fleet's first owner key, from which its id derives.
	Owner PublicKey `cbor:"1,keyasint"`
	// Salt is zero for a reporter and a guest.
	Salt    Salt     `cbor:"2,keyasint"`
	Records []Record `cbor:"3,keyasint"`
	// Wraps are bodies of key wrap entries, addressed to the new cell.
	Wraps [][]byte `cbor:"4,keyasint,omitempty"`
	// Peers and Hubs are multiaddrs that end in a peer id.
	Peers []string `cbor:"5,keyasint,omitempty"`
	Hubs  []string `cbor:"6,keyasint,omitempty"`
	// Name replaces the one in the request, which another computer may have.
	Name string `cbor:"7,keyasint,omitempty"`
	// RotatedOwner, if set, is the key that has replaced Owner.
	RotatedOwner PublicKey `cbor:"8,keyasint,omitzero"`
}

// GetOwnerKeys returns the keys that the response's records are verified against.
func (r *JoinResponse) GetOwnerKeys() OwnerKeys {
	return OwnerKeys{First: r.Owner, Rotated: r.RotatedOwner}
}

// FindMember returns what the response's records state about cell. It does not verify their signatures.
func (r *JoinResponse) FindMember(cell id.Cell) (*Member, error) {
	trust, err := NewTrust(r.GetOwnerKeys()).RestoreRecords(r.Records)
	if err != nil {
		return nil, err
	}
	member := trust.Member(cell)
	if member == nil {
		return nil, ErrOtherKey
	}
	return member, nil
}

// Seal encrypts the response to the requesting cell, so that it can be sent over an untrusted channel.
func (r *JoinResponse) Seal(recipient PublicKeys) ([]byte, error) {
	ciphertext, err := recipient.Encryption.Encrypt(joinResponseLabel, codec.Encode(r))
	if err != nil {
		return nil, err
	}
	cell := recipient.Signing.Cell()
	return slices.Concat([]byte{joinVersion}, cell[:], ciphertext), nil
}

// OpenJoinResponse decrypts a response with keys, and verifies that it endorses exactly the cell of request.
func OpenJoinResponse(sealed []byte, keys *Keys, request *JoinRequest) (*JoinResponse, error) {
	if err := checkJoinHeader("endorsement", sealed, joinResponseHeaderBytes); err != nil {
		return nil, err
	}
	if id.Cell(sealed[1:]) != keys.Cell() {
		return nil, ErrOtherKey
	}
	plaintext, err := keys.Decrypt(joinResponseLabel, sealed[joinResponseHeaderBytes:])
	if err != nil {
		return nil, fmt.Errorf("the endorsement was modified in transit: %w", err)
	}
	response := new(JoinResponse)
	if err := codec.Decode(plaintext, response); err != nil {
		return nil, err
	}
	if err := response.verifyEndorsement(keys, request); err != nil {
		return nil, err
	}
	return response, nil
}

func (r *JoinResponse) verifyEndorsement(keys *Keys, request *JoinRequest) error {
	trust, _, err := NewTrust(r.GetOwnerKeys()).WithRecords(r.Records...)
	if err != nil {
		return err
	}
	member := trust.Member(keys.Cell())
	switch {
	case member == nil || member.Keys != keys.Public:
		return ErrOtherKey
	case member.Delegation == nil && member.Creatura != request.Creatura:
		return ErrOtherKey
	case member.Role == RoleMember && member.Vessel != r.Salt.DeriveVessel(request.Hardware):
		return ErrOtherVessel
	case member.IsRevoked():
		return fmt.Errorf("the owner has revoked the endorsed cell %s", keys.Cell().Short())
	case member.Departure != nil:
		return fmt.Errorf("the endorsed cell %s has left the fleet", keys.Cell().Short())
	}
	return nil
}
