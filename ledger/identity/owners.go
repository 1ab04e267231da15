package identity

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"creatura/ledger/codec"
)

// A key in a trust file is one of these prefixes, which are equally long, followed by hexadecimal digits.
const (
	firstKeyPrefix   = "creatura-owner-"
	rotatedKeyPrefix = "creatura-newer-"

	ownerKeyTextBytes = len(firstKeyPrefix) + 2*len(PublicKey{})
)

// FormatOwner returns the lines of a hub's trust file for one fleet, without the last line break.
func FormatOwner(keys OwnerKeys) string {
	text := firstKeyPrefix + hex.EncodeToString(keys.First[:])
	if keys.IsRotated() {
		text += "\n" + rotatedKeyPrefix + hex.EncodeToString(keys.Rotated[:])
	}
	return text
}

// ParseOwners parses a trust file, which may contain only owners' public keys and white space. A key may span lines.
// Of several rotated keys for one fleet, the last applies. An error never quotes text, which may be a secret that was
// pasted by mistake.
func ParseOwners(text string) ([]OwnerKeys, error) {
	upperText := strings.ToUpper(text)
	if strings.Contains(upperText, "PRIVATE KEY") || strings.Contains(upperText, "SECRET-KEY") {
		return nil, errors.New("found a private key, which a hub must never have")
	}
	parser := ownersParser{ownerIndex: -1}
	unparsed := ""
	startLine := 0
	for i, line := range strings.Split(text, "\n") {
		if unparsed == "" {
			startLine = i + 1
		}
		// Concatenated files keep each one's byte order mark.
		unparsed += codec.StripWhitespace(strings.ReplaceAll(line, "\ufeff", ""))
		for len(unparsed) >= ownerKeyTextBytes {
			if !parser.addKey(unparsed[:ownerKeyTextBytes]) {
				return nil, newInvalidLineError(startLine)
			}
			unparsed = unparsed[ownerKeyTextBytes:]
		}
	}
	if unparsed != "" {
		return nil, newInvalidLineError(startLine)
	}
	if len(parser.owners) == 0 {
		return nil, errors.New("found no key")
	}
	return parser.owners, nil
}

type ownersParser struct {
	owners []OwnerKeys
	// ownerIndex is that of the most recent first key, to which a rotated key belongs.
	ownerIndex int
}

// addKey reports whether text, which must be ownerKeyTextBytes long, is a key that is valid at this position.
func (p *ownersParser) addKey(text string) bool {
	prefix, digits := text[:len(firstKeyPrefix)], text[len(firstKeyPrefix):]
	point, err := hex.DecodeString(digits)
	if err != nil {
		return false
	}
	key := PublicKey(point)
	if _, err := key.ECDSA(); err != nil {
		return false
	}
	switch {
	case prefix == firstKeyPrefix:
		p.ownerIndex = slices.IndexFunc(p.owners, func(owner OwnerKeys) bool { return owner.First == key })
		if p.ownerIndex < 0 {
			p.ownerIndex = len(p.owners)
			p.owners = append(p.owners, OwnerKeys{First: key})
		}
	case prefix == rotatedKeyPrefix && p.ownerIndex >= 0:
		p.owners[p.ownerIndex].Rotated = key
	default:
		return false
	}
	return true
}

func newInvalidLineError(lineNumber int) error {
	return fmt.Errorf("line %d is not an owner's public key", lineNumber)
}
