package turns

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"time"

	"creatura/ledger/entry"
	"creatura/ledger/id"
)

const (
	intervalMicroseconds = entry.Time(Interval / time.Microsecond)
	dayMicroseconds      = entry.Time(24 * time.Hour / time.Microsecond)
	dayKeyBytes          = 4
)

var errCorruptBlock = errors.New("a block of usage counts is truncated")

// TruncateToInterval returns the start of the Interval that contains t.
func TruncateToInterval(t entry.Time) entry.Time { return t - t%intervalMicroseconds }

// encodeDay returns the key part of the UTC day that contains t.
func encodeDay(t entry.Time) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(max(t, 0)/dayMicroseconds))
}

func decodeDay(key []byte) entry.Time {
	return entry.Time(binary.BigEndian.Uint32(key)) * dayMicroseconds
}

// encodeLabel returns a key part that is not a prefix of another label's.
func encodeLabel(label string) []byte {
	label = label[:min(len(label), MaxLabelBytes)]
	return append([]byte{byte(len(label))}, label...)
}

func decodeLabel(key []byte) (label string, rest []byte) {
	end := 1 + int(key[0])
	return string(key[1:end]), key[end:]
}

// Group is what the samples of a Block have in common.
type Group struct {
	Cell              id.Cell
	Tool, Repo, Model string
	// HasCost is set if the host tool priced the samples.
	HasCost bool
}

func (g Group) encode() []byte {
	hasCost := []byte{0}
	if g.HasCost {
		hasCost[0] = 1
	}
	return slices.Concat(g.Cell[:], encodeLabel(g.Tool), encodeLabel(g.Repo), encodeLabel(g.Model), hasCost)
}

func decodeGroup(key []byte) Group {
	group := Group{Cell: id.Cell(key)}
	key = key[len(group.Cell):]
	group.Tool, key = decodeLabel(key)
	group.Repo, key = decodeLabel(key)
	group.Model, key = decodeLabel(key)
	group.HasCost = key[0] == 1
	return group
}

// Block is the usage of one Group in one UTC day. It is valid only during the scan that yields it.
type Block struct {
	Group
	dayStart entry.Time
	counts   *intervalCounts
}

// ScanIntervals yields the start and the counts of each Interval with any usage.
func (b Block) ScanIntervals() iter.Seq2[entry.Time, Counts] {
	return func(yield func(entry.Time, Counts) bool) {
		for _, interval := range *b.counts {
			if !yield(b.dayStart+entry.Time(interval.index)*intervalMicroseconds, interval.counts) {
				return
			}
		}
	}
}

// intervalCounts is sorted by index, and has no zero counts. It is stored as varints, because a year's report decodes
// over 100,000 of them, and CBOR's reflection would take most of its time.
type intervalCounts []indexedCounts

type indexedCounts struct {
	// index numbers the intervals of a day.
	index  byte
	counts Counts
}

func (c *intervalCounts) add(t entry.Time, counts Counts) {
	index := byte(max(t, 0) % dayMicroseconds / intervalMicroseconds)
	position, found := slices.BinarySearchFunc(*c, index, func(interval indexedCounts, target byte) int {
		return int(interval.index) - int(target)
	})
	if !found {
		*c = slices.Insert(*c, position, indexedCounts{index: index})
	}
	(*c)[position].counts.Add(counts)
	if (*c)[position].counts == (Counts{}) {
		*c = slices.Delete(*c, position, position+1)
	}
}

func (c *intervalCounts) MarshalBinary() ([]byte, error) {
	encoded := []byte{}
	for _, interval := range *c {
		encoded = append(encoded, interval.index)
		for _, field := range interval.counts.ListFields() {
			encoded = binary.AppendUvarint(encoded, *field)
		}
	}
	return encoded, nil
}

func (c *intervalCounts) UnmarshalBinary(encoded []byte) error {
	*c = (*c)[:0]
	for len(encoded) > 0 {
		*c = append(*c, indexedCounts{index: encoded[0]})
		encoded = encoded[1:]
		for _, field := range (*c)[len(*c)-1].counts.ListFields() {
			value, byteCount := binary.Uvarint(encoded)
			if byteCount <= 0 {
				return errCorruptBlock
			}
			*field = value
			encoded = encoded[byteCount:]
		}
	}
	return nil
}
