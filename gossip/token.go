package gossip

import (
	"bytes"
	"context"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"

	"creatura/ledger/codec"
	"creatura/ledger/entry"
	"creatura/ledger/id"
	"creatura/ledger/identity"
)

const (
	tokenPrefix   = "creatura1"
	checksumBytes = 4
	maxTokenBytes = 8 << 10
)

var errCorruptToken = errors.New("the invite is truncated or mistyped; copy all of it again")

// Token is the content of an invite: what a joining cell needs to reach and authenticate the inviter.
type Token struct {
	_         struct{} `cbor:",toarray"`
	Fleet     id.Fleet
	Secret    [16]byte
	ExpiresAt entry.Time
	// Creatura, if set, is the existing identity that the joining cell may use.
	Creatura *id.Creatura
	// InviterID is a binary peer ID.
	InviterID []byte
	// InviterAddrs and HubAddrs are binary multiaddrs. Only HubAddrs include peer IDs.
	InviterAddrs [][]byte
	HubAddrs     [][]byte
}

// newTokenEncoding uses only letters and digits, so that a double click selects a token and no shell needs it quoted.
func newTokenEncoding() *base32.Encoding {
	return base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
}

func computeTokenChecksum(payload []byte) []byte {
	hash := id.Sum("token", payload)
	return hash[:checksumBytes]
}

// Invite is a parsed token: a *Token or a *DelegatedToken.
type Invite interface {
	fmt.Stringer
	GetTerms() InviteTerms
	// Redeem sends signedRequest of the cell with keys to the fleet, and returns the sealed join response.
	Redeem(ctx context.Context, keys *identity.Keys, signedRequest []byte) ([]byte, error)
	// CheckResponse fails unless response is from the fleet that the invite names.
	CheckResponse(response *identity.JoinResponse) error
}

// InviteTerms is what an invite offers.
type InviteTerms struct {
	ID    id.Hash
	Fleet id.Fleet
	Role  identity.Role
	// Creatura, if set, is the existing identity that the joining cell may use.
	Creatura *id.Creatura
}

// GetTerms implements Invite.
func (t *Token) GetTerms() InviteTerms {
	return InviteTerms{ID: t.Hash(), Fleet: t.Fleet, Role: identity.RoleMember, Creatura: t.Creatura}
}

// CheckResponse implements Invite.
func (t *Token) CheckResponse(response *identity.JoinResponse) error {
	if response.Owner.Fleet() != t.Fleet {
		return errors.New("the response is from another owner than the invite names; ask for a new invite")
	}
	return nil
}

// String returns the text that ParseToken reads.
func (t *Token) String() string { return formatToken(tokenPrefix, t) }

func formatToken(prefix string, token Invite) string {
	payload := codec.Encode(token)
	return prefix + newTokenEncoding().EncodeToString(append(payload, computeTokenChecksum(payload)...))
}

// ParseToken decodes a token. It ignores case, whitespace, enclosing quotes and any text before the token.
func ParseToken(text string) (Invite, error) {
	normalized := strings.ToLower(strings.Trim(codec.StripWhitespace(text), "\"'`"))
	var token Invite = new(Token)
	_, encoded, hasPrefix := strings.Cut(normalized, tokenPrefix)
	if !hasPrefix { // The encoding has no digit 1, so a delegated token cannot contain the other prefix.
		token = new(DelegatedToken)
		_, encoded, hasPrefix = strings.Cut(normalized, delegatedTokenPrefix)
	}
	if !hasPrefix || len(encoded) > maxTokenBytes {
		const format = "the text is not an invite: expected a token that starts with %s or %s"
		return nil, fmt.Errorf(format, tokenPrefix, delegatedTokenPrefix)
	}
	decoded, err := newTokenEncoding().DecodeString(encoded)
	if err != nil || len(decoded) <= checksumBytes {
		return nil, errCorruptToken
	}
	payloadBytes := len(decoded) - checksumBytes
	payload, checksum := decoded[:payloadBytes], decoded[payloadBytes:]
	if !bytes.Equal(checksum, computeTokenChecksum(payload)) {
		return nil, errCorruptToken
	}
	if err := codec.Decode(payload, token); err != nil {
		return nil, errCorruptToken
	}
	return token, nil
}

// Hash identifies the invite to the inviter and its hubs. A hub receives only the hash, which lets a joining cell dial
// the inviter through it. Only the inviter receives the secret.
func (t *Token) Hash() id.Hash { return hashInviteSecret(t.Secret[:]) }

func hashInviteSecret(secret []byte) id.Hash { return id.Sum("ticket", secret) }
