package transport

import (
	stdcrypto "crypto"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/crypto/pb"
	"github.com/libp2p/go-libp2p/core/peer"

	"creatura/ledger/identity"
)

// NewHostKey adapts a cell's signer to a libp2p host key, so that the TLS handshake authenticates the cell.
func NewHostKey(keys *identity.Keys) (crypto.PrivKey, error) {
	publicKey, err := toLibp2pKey(keys.Public.Signing)
	if err != nil {
		return nil, err
	}
	return &signerKey{signer: keys.Signer, publicKey: publicKey}, nil
}

// PeerID returns the peer ID of the cell that has signingKey.
func PeerID(signingKey identity.PublicKey) (peer.ID, error) {
	publicKey, err := toLibp2pKey(signingKey)
	if err != nil {
		return "", err
	}
	return peer.IDFromPublicKey(publicKey)
}

func toLibp2pKey(signingKey identity.PublicKey) (crypto.PubKey, error) {
	ecdsaKey, err := signingKey.ECDSA()
	if err != nil {
		return nil, err
	}
	return crypto.ECDSAPublicKeyFromPubKey(*ecdsaKey)
}

// signerKey implements crypto.PrivKey without access to the private key's bytes.
type signerKey struct {
	signer    stdcrypto.Signer
	publicKey crypto.PubKey
}

func (k *signerKey) Type() pb.KeyType             { return pb.KeyType_ECDSA }
func (k *signerKey) GetPublic() crypto.PubKey     { return k.publicKey }
func (k *signerKey) Equals(other crypto.Key) bool { return other == crypto.Key(k) }
func (k *signerKey) Raw() ([]byte, error)         { return nil, errors.ErrUnsupported }

func (k *signerKey) Sign(message []byte) ([]byte, error) {
	digest := sha256.Sum256(message)
	return k.signer.Sign(rand.Reader, digest[:], stdcrypto.SHA256)
}

// GetRemoteKey returns the signing key with which the other end of conn has authenticated itself. It fails unless that
// is of the type that cells use.
func GetRemoteKey(conn network.Conn) (identity.PublicKey, error) {
	key, err := crypto.PubKeyToStdKey(conn.RemotePublicKey())
	if err != nil {
		return identity.PublicKey{}, err
	}
	return identity.FromECDSA(key)
}
