package identity

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"

	"creatura/ledger/id"
)

const (
	scalarBytes = 32
	// SignatureBytes is the length of a signature: the scalars r and s, big-endian.
	SignatureBytes = 2 * scalarBytes
)

// ErrBadSignature means that a signature was not made by its claimed signer.
var ErrBadSignature = errors.New("invalid signature")

var (
	curveOrder     = elliptic.P256().Params().N
	halfCurveOrder = new(big.Int).Rsh(curveOrder, 1)
)

// Sign signs message, with label as the domain separator. Of the two signatures that ECDSA allows it returns the one
// with the low s, the only one that [PublicKey.Verify] accepts.
func Sign(signer crypto.Signer, label string, message []byte) ([]byte, error) {
	digest := computeDigest(label, message)
	der, err := signer.Sign(nil, digest[:], crypto.SHA256) // a nil random source selects the nonce of RFC 6979
	if err != nil {
		return nil, fmt.Errorf("signing %s: %w", label, err)
	}
	var scalars struct{ R, S *big.Int }
	if _, err := asn1.Unmarshal(der, &scalars); err != nil {
		return nil, fmt.Errorf("signing %s: %w", label, err)
	}
	if isHighS(scalars.S) {
		scalars.S.Sub(curveOrder, scalars.S)
	}
	signature := make([]byte, SignatureBytes)
	scalars.R.FillBytes(signature[:scalarBytes])
	scalars.S.FillBytes(signature[scalarBytes:])
	return signature, nil
}

// AppendSignature appends the signature of message to it, which gives the input of [PublicKey.Verify].
func AppendSignature(signer crypto.Signer, label string, message []byte) ([]byte, error) {
	signature, err := Sign(signer, label, message)
	if err != nil {
		return nil, err
	}
	return append(message, signature...), nil
}

// Verify returns ErrBadSignature unless signed is a message followed by this key's signature of it under label.
func (p PublicKey) Verify(label string, signed []byte) error {
	key, err := p.ECDSA()
	if err != nil || len(signed) < SignatureBytes {
		return ErrBadSignature
	}
	message := signed[:len(signed)-SignatureBytes]
	signature := signed[len(message):]
	r := new(big.Int).SetBytes(signature[:scalarBytes])
	s := new(big.Int).SetBytes(signature[scalarBytes:])
	digest := computeDigest(label, message)
	if isHighS(s) || !ecdsa.Verify(key, digest[:], r, s) {
		return ErrBadSignature
	}
	return nil
}

func computeDigest(label string, message []byte) id.Hash { return id.Sum("sign/"+label, message) }

func isHighS(s *big.Int) bool { return s.Cmp(halfCurveOrder) > 0 }
