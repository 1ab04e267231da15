package memory

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Size limits of names and addresses.
const (
	MaxNameBytes    = 64
	MaxAddressBytes = 256
)

// ValidateName returns an error unless name is valid as a memory's name or as a segment of an address. Names appear
// in prompts and command lines, so they are restricted to a single word.
func ValidateName(name string) error {
	for offset, character := range name {
		if !isNameCharacter(character, offset == 0) {
			return fmt.Errorf(
				"invalid character %q in a name; use letters, digits and _, and after the first also . and -",
				character,
			)
		}
	}
	if name == "" {
		return errors.New("a name is empty")
	}
	if len(name) > MaxNameBytes {
		return fmt.Errorf("a name is longer than %d bytes", MaxNameBytes)
	}
	return nil
}

func isNameCharacter(character rune, isFirst bool) bool {
	if unicode.In(character, unicode.Letter, unicode.Digit) || character == '_' {
		return true
	}
	return !isFirst && (character == '.' || character == '-' || unicode.IsMark(character))
}

// Address is a path within a memory: names separated by colons. The empty address is the root.
type Address string

// Validate returns an error unless a note or a channel can have this address. The root is not valid.
func (a Address) Validate() error {
	if len(a) > MaxAddressBytes {
		return fmt.Errorf("the address is longer than %d bytes", MaxAddressBytes)
	}
	for segment := range strings.SplitSeq(string(a), ":") {
		if err := ValidateName(segment); err != nil {
			return err
		}
	}
	return nil
}

// Contains reports whether other is a or one of its descendants.
func (a Address) Contains(other Address) bool {
	rest, ok := strings.CutPrefix(string(other), string(a))
	return ok && (a == "" || rest == "" || rest[0] == ':')
}

// Parent returns the address without its last segment.
func (a Address) Parent() Address { return a[:max(0, strings.LastIndexByte(string(a), ':'))] }
