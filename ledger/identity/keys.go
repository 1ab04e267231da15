// Package identity defines who may write to a ledger: the owner at the root of trust, the cells that the owner
// endorsed, and the signed records that endorse and revoke them. It also defines the messages by which a cell joins a
// fleet.
package identity

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hpke"
	"crypto/rand"
	"errors"
	"fmt"

	"creatura/ledger/id"
)

// PublicKey is an uncompressed P-256 point, for ECDSA or for ECDH.
type PublicKey [65]byte

// Cell returns the id of the cell that signs with this key.
func (p PublicKey) Cell() id.Cell {
	hash := id.Sum("cell", p[:])
	return id.Cell(hash[:])
}

// Fleet returns the id of the fleet whose owner signs with this key.
func (p PublicKey) Fleet() id.Fleet {
	hash := id.Sum("fleet", p[:])
	return id.Fleet(hash[:])
}

// ECDSA converts the key to the standard library's type. It fails if the key is not a point on the curve.
func (p PublicKey) ECDSA() (*ecdsa.PublicKey, error) {
	return ecdsa.ParseUncompressedPublicKey(elliptic.P256(), p[:])
}

// FromECDSA is the inverse of [PublicKey.ECDSA].
func FromECDSA(key crypto.PublicKey) (PublicKey, error) {
	ecdsaKey, ok := key.(*ecdsa.PublicKey)
	if !ok || ecdsaKey.Curve != elliptic.P256() {
		return PublicKey{}, errors.New("public key is not an ECDSA P-256 key")
	}
	point, err := ecdsaKey.Bytes()
	if err != nil {
		return PublicKey{}, err
	}
	return PublicKey(point), nil
}

// Encrypt encrypts plaintext to this ECDH key with HPKE, with label as the domain separator.
func (p PublicKey) Encrypt(label string, plaintext []byte) ([]byte, error) {
	key, err := hpke.DHKEM(ecdh.P256()).NewPublicKey(p[:])
	if err != nil {
		return nil, fmt.Errorf("encrypting %s: %w", label, err)
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), makeHPKEInfo(label), plaintext)
}

func makeHPKEInfo(label string) []byte { return []byte("creatura/1/box/" + label) }

// Keys are a signing key and a decryption key. Each cell has such a pair, and so has the owner, whose decryption key
// is the fleet's recovery key.
type Keys struct {
	Signer crypto.Signer
	Public PublicKeys

	decryptionKey hpke.PrivateKey
}

// Cell returns the id of the cell that has these keys.
func (k *Keys) Cell() id.Cell { return k.Public.Signing.Cell() }

// Decrypt decrypts the output of [PublicKey.Encrypt] for the same label.
func (k *Keys) Decrypt(label string, ciphertext []byte) ([]byte, error) {
	return hpke.Open(k.decryptionKey, hpke.HKDFSHA256(), hpke.AES256GCM(), makeHPKEInfo(label), ciphertext)
}

// PublicKeys are the public keys of a [Keys].
type PublicKeys struct {
	_          struct{} `cbor:",toarray"`
	Signing    PublicKey
	Encryption PublicKey
}

// Secrets is the stored form of [Keys]: two P-256 scalars.
type Secrets struct {
	_          struct{} `cbor:",toarray"`
	Signing    []byte
	Encryption []byte
}

// NewSecrets generates a random pair of keys.
func NewSecrets() (Secrets, error) {
	signingKey, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return Secrets{}, err
	}
	decryptionKey, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return Secrets{}, err
	}
	return Secrets{Signing: signingKey.Bytes(), Encryption: decryptionKey.Bytes()}, nil
}

// ParseKeys parses the scalars and derives their public keys.
func (s Secrets) ParseKeys() (*Keys, error) {
	signer, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), s.Signing)
	if err != nil {
		return nil, fmt.Errorf("parsing the signing key: %w", err)
	}
	verificationKey, err := FromECDSA(signer.Public())
	if err != nil {
		return nil, err
	}
	decryptionKey, err := hpke.DHKEM(ecdh.P256()).NewPrivateKey(s.Encryption)
	if err != nil {
		return nil, fmt.Errorf("parsing the decryption key: %w", err)
	}
	publicKeys := PublicKeys{Signing: verificationKey, Encryption: PublicKey(decryptionKey.PublicKey().Bytes())}
	return &Keys{Signer: signer, Public: publicKeys, decryptionKey: decryptionKey}, nil
}
