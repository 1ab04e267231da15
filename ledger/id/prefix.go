package id

import (
	"encoding/hex"
	"fmt"
	"strings"
)

const hashDigitCount = 2 * len(Hash{})

// Prefix is the leading digits of a hash, in lower-case hexadecimal.
type Prefix string

// ParsePrefix parses a full or abbreviated hash, ignoring case and surrounding white space.
func ParsePrefix(text string) (Prefix, error) {
	digits := strings.ToLower(strings.TrimSpace(text))
	if digits == "" || len(digits) > hashDigitCount || strings.Trim(digits, "0123456789abcdef") != "" {
		return "", fmt.Errorf("invalid id %.80q: expected 1 to %d hex digits", text, hashDigitCount)
	}
	return Prefix(digits), nil
}

// Bytes decodes the prefix, dropping the last digit if their count is odd.
func (p Prefix) Bytes() []byte {
	decoded, _ := hex.DecodeString(string(p[:len(p)&^1]))
	return decoded
}

// Matches reports whether hash starts with the prefix.
func (p Prefix) Matches(hash Hash) bool {
	var digits [hashDigitCount]byte
	hex.Encode(digits[:], hash[:])
	return string(digits[:len(p)]) == string(p)
}
