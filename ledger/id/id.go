// Package id defines creatura's identifiers. They are raw bytes in signed records and hexadecimal in text.
package id

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

type (
	// Hash is the SHA-256 hash that identifies an entry, a trust record or a memory.
	Hash [sha256.Size]byte
	// Fleet identifies the cells that one owner endorsed.
	Fleet [16]byte
	// Cell identifies one creatura on one vessel.
	Cell [16]byte
	// Key identifies a sealing key.
	Key [16]byte
	// Vessel identifies one computer within one fleet.
	Vessel [12]byte
	// Creatura identifies an agent across vessels.
	Creatura [12]byte
)

// Ref identifies one entry within a cell's log.
type Ref struct {
	_    struct{} `cbor:",toarray"`
	Seq  uint64   `json:"seq"`
	Hash Hash     `json:"id"`
}

// Compare orders refs by descending sequence number and then by ascending hash, which puts an entry before those
// that it displaced.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(other.Seq, r.Seq), r.Hash.Compare(other.Hash))
}

// Sum hashes parts with label as the domain separator. Parts are not delimited, so label must determine the length
// of all but the last.
func Sum(label string, parts ...[]byte) Hash {
	hasher := sha256.New()
	hasher.Write([]byte("creatura/1/" + label + "\x00"))
	for _, part := range parts {
		hasher.Write(part)
	}
	return Hash(hasher.Sum(nil))
}

// Compare orders hashes as big-endian numbers.
func (h Hash) Compare(other Hash) int { return bytes.Compare(h[:], other[:]) }

// Compare orders cells as big-endian numbers.
func (c Cell) Compare(other Cell) int { return bytes.Compare(c[:], other[:]) }

// Short returns the abbreviated form for display.
func (h Hash) Short() string { return hex.EncodeToString(h[:5]) }

// Short returns the abbreviated form for display.
func (c Cell) Short() string { return "c-" + hex.EncodeToString(c[:4]) }

func (h Hash) String() string     { return hex.EncodeToString(h[:]) }
func (k Key) String() string      { return hex.EncodeToString(k[:]) }
func (f Fleet) String() string    { return "f-" + hex.EncodeToString(f[:]) }
func (c Cell) String() string     { return "c-" + hex.EncodeToString(c[:]) }
func (v Vessel) String() string   { return "v-" + hex.EncodeToString(v[:]) }
func (c Creatura) String() string { return "cr-" + hex.EncodeToString(c[:]) }

func (h Hash) MarshalText() ([]byte, error)     { return []byte(h.String()), nil }
func (f Fleet) MarshalText() ([]byte, error)    { return []byte(f.String()), nil }
func (c Cell) MarshalText() ([]byte, error)     { return []byte(c.String()), nil }
func (v Vessel) MarshalText() ([]byte, error)   { return []byte(v.String()), nil }
func (c Creatura) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

func (h *Hash) UnmarshalText(text []byte) error     { return parseHex(h[:], "", text) }
func (f *Fleet) UnmarshalText(text []byte) error    { return parseHex(f[:], "f-", text) }
func (c *Cell) UnmarshalText(text []byte) error     { return parseHex(c[:], "c-", text) }
func (v *Vessel) UnmarshalText(text []byte) error   { return parseHex(v[:], "v-", text) }
func (c *Creatura) UnmarshalText(text []byte) error { return parseHex(c[:], "cr-", text) }

// UnmarshalBinary avoids the codec's reflection, which is several times slower. Nearly every entry contains hashes.
func (h *Hash) UnmarshalBinary(data []byte) error {
	if len(data) != len(h) {
		return fmt.Errorf("invalid hash length %d: expected %d bytes", len(data), len(h))
	}
	*h = Hash(data)
	return nil
}

// Hashes is a list that is encoded as a single concatenated byte string.
type Hashes []Hash

func (hs Hashes) MarshalBinary() ([]byte, error) {
	var data []byte
	for _, hash := range hs {
		data = append(data, hash[:]...)
	}
	return data, nil
}

func (hs *Hashes) UnmarshalBinary(data []byte) error {
	if len(data)%sha256.Size != 0 {
		return fmt.Errorf("invalid hash list length %d: expected a multiple of %d bytes", len(data), sha256.Size)
	}
	for chunk := range slices.Chunk(data, sha256.Size) {
		*hs = append(*hs, Hash(chunk))
	}
	return nil
}

func parseHex(dst []byte, prefix string, text []byte) error {
	digits, ok := strings.CutPrefix(string(text), prefix)
	if ok && len(digits) == 2*len(dst) {
		if _, err := hex.Decode(dst, []byte(digits)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("invalid id %.80q: expected %s<%d hex digits>", text, prefix, 2*len(dst))
}
