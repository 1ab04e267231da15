// Package controlkey creates, unlocks and pins the person's control key, and signs and verifies commands with it. The
// private key exists unencrypted only in the memory of a client; a node has only the public key.
package controlkey

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"filippo.io/age"
	passwordvalidator "github.com/wagslane/go-password-validator"

	"creatura/ledger/codec"
	"creatura/ledger/id"
	"creatura/ledger/identity"
	"creatura/node/api"
)

const (
	// workFactor is age's default for scrypt. A ciphertext comes from another cell, which must not choose a higher one.
	workFactor = 18
	// Every member holds the ciphertext, so a passphrase must withstand an offline search.
	minPassphraseRuneCount = 19
	minDistinctRuneCount   = 9
	minEntropyBits         = 70
	minRepeatRuneCount     = 4
)

// ErrWrongPassphrase means that a passphrase unlocks none of the keys that were tried.
var ErrWrongPassphrase = errors.New("the passphrase is wrong")

// GeneratePassphrase returns 80 random bits, in groups that are easy to type.
func GeneratePassphrase() string {
	const groupCount, groupLength = 4, 4
	for {
		var groups []string
		for group := range slices.Chunk([]byte(strings.ToLower(rand.Text()))[:groupCount*groupLength], groupLength) {
			groups = append(groups, string(group))
		}
		if passphrase := strings.Join(groups, "-"); checkStrength(passphrase) == nil {
			return passphrase
		}
	}
}

func checkStrength(passphrase string) error {
	runes := removeRepeats([]rune(passphrase))
	distinctCount := len(slices.Compact(slices.Sorted(slices.Values(runes))))
	if len(runes) < minPassphraseRuneCount || distinctCount < minDistinctRuneCount ||
		passwordvalidator.GetEntropy(string(runes)) < minEntropyBits {
		const format = "the passphrase is too weak, because every member can try guesses offline: it needs at least %d " +
			"characters, without repeats or sequences. Use six random words, or let creatura generate one"
		return api.Errorf(api.Usage, format, minPassphraseRuneCount)
	}
	return nil
}

// removeRepeats omits each run of at least minRepeatRuneCount runes that has occurred before. The validator discounts
// only repeats of a single character.
func removeRepeats(runes []rune) []rune {
	isSeen := map[string]bool{}
	var remaining []rune
	repeatEnd := 0
	for index, character := range runes {
		if end := index + minRepeatRuneCount; end <= len(runes) {
			window := string(runes[index:end])
			if isSeen[window] {
				repeatEnd = end
			}
			isSeen[window] = true
		}
		if index >= repeatEnd {
			remaining = append(remaining, character)
		}
	}
	return remaining
}

// Create returns a new key that passphrase unlocks.
func Create(passphrase string) (api.ControlKey, error) {
	if err := checkStrength(passphrase); err != nil {
		return api.ControlKey{}, err
	}
	secrets, err := identity.NewSecrets()
	if err != nil {
		return api.ControlKey{}, err
	}
	keys, err := secrets.ParseKeys()
	if err != nil {
		return api.ControlKey{}, err
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return api.ControlKey{}, err
	}
	recipient.SetWorkFactor(workFactor)
	encrypted, err := age.EncryptReader(bytes.NewReader(codec.Encode(secrets)), recipient)
	if err != nil {
		return api.ControlKey{}, err
	}
	ciphertext, err := io.ReadAll(encrypted)
	return api.ControlKey{PublicKey: keys.Public.Signing[:], Ciphertext: ciphertext}, err
}

// Unlocked is a decrypted control key.
type Unlocked struct{ keys *identity.Keys }

// Unlock decrypts key, which takes about a second. It verifies that the private key belongs to key.PublicKey.
func Unlock(key api.ControlKey, passphrase string) (*Unlocked, error) {
	scryptIdentity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	scryptIdentity.SetMaxWorkFactor(workFactor)
	decrypted, err := age.Decrypt(bytes.NewReader(key.Ciphertext), scryptIdentity)
	if _, isMismatch := errors.AsType[*age.NoIdentityMatchError](err); isMismatch {
		return nil, ErrWrongPassphrase
	}
	if err != nil {
		return nil, fmt.Errorf("the control key is corrupt: %w", err)
	}
	plaintext, err := io.ReadAll(decrypted)
	var secrets identity.Secrets
	if err = errors.Join(err, codec.Decode(plaintext, &secrets)); err != nil {
		return nil, fmt.Errorf("the control key is corrupt: %w", err)
	}
	keys, err := secrets.ParseKeys()
	if err != nil {
		return nil, fmt.Errorf("the control key is corrupt: %w", err)
	}
	unlocked := &Unlocked{keys: keys}
	if !unlocked.Matches(key) {
		return nil, errors.New("the control key's public half does not belong to its private half")
	}
	return unlocked, nil
}

// Matches reports whether u, which may be nil, is the private half of key.
func (u *Unlocked) Matches(key api.ControlKey) bool {
	return u != nil && bytes.Equal(u.keys.Public.Signing[:], key.PublicKey)
}

// FormatFingerprint identifies key to a person.
func FormatFingerprint(key api.ControlKey) string {
	return id.Sum("control key", key.PublicKey).Short()
}
