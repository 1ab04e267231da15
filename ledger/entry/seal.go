package entry

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"
)

const saltBytes = 8

// ErrDecrypt means that a ciphertext was modified, or sealed with another secret.
var ErrDecrypt = errors.New("decryption failed: wrong key or modified ciphertext")

// Secret is a symmetric key from which a separate key is derived for each label.
type Secret [32]byte

// NewSecret returns a random secret.
func NewSecret() Secret {
	var secret Secret
	rand.Read(secret[:])
	return secret
}

// getProcessSalt returns a salt that is constant within the process, so that a reader of a log derives few keys.
var getProcessSalt = sync.OnceValue(func() []byte {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	return salt
})

// Seal encrypts plaintext with the key derived for label. The salt and the nonce are random, because a restored backup
// or a cloned machine would repeat a counter.
func (s *Secret) Seal(label string, plaintext []byte) []byte {
	salt := getProcessSalt()
	aead := must(cipher.NewGCMWithRandomNonce(s.deriveBlock(label, salt)))
	return aead.Seal(slices.Clip(salt), nil, plaintext, nil) //nolint:gosec // The AEAD generates the nonce.
}

// Open decrypts the result of Seal.
func (s *Secret) Open(label string, sealed []byte) ([]byte, error) {
	return new(Opener).decrypt(s, label, sealed)
}

// Cipher returns the AEAD for a secret that encrypts a single message in chunks. The caller chooses the nonces.
func (s *Secret) Cipher(label string) cipher.AEAD {
	return must(cipher.NewGCM(s.deriveBlock(label, nil)))
}

func (s *Secret) deriveBlock(label string, salt []byte) cipher.Block {
	mac := hmac.New(sha256.New, s[:])
	mac.Write(append([]byte("creatura/1/"+label+"\x00"), salt...))
	return must(aes.NewCipher(mac.Sum(nil)))
}

// Opener decrypts bodies and caches the last derived key. The zero value is ready for use, with one label and by one
// goroutine at a time.
type Opener struct {
	secret *Secret
	salt   [saltBytes]byte
	aead   cipher.AEAD
}

func (o *Opener) decrypt(secret *Secret, label string, sealed []byte) ([]byte, error) {
	if len(sealed) < saltBytes {
		return nil, ErrDecrypt
	}
	if o.secret != secret || !bytes.HasPrefix(sealed, o.salt[:]) {
		o.secret = secret
		o.salt = [saltBytes]byte(sealed)
		o.aead = must(cipher.NewGCMWithRandomNonce(secret.deriveBlock(label, o.salt[:])))
	}
	plaintext, err := o.aead.Open(nil, nil, sealed[saltBytes:], nil)
	if err != nil {
		return nil, ErrDecrypt
	}
	return plaintext, nil
}

// must unwraps the result of a cipher constructor. Those fail only on invalid sizes, which are constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
