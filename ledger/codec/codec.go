// Package codec converts values to bytes: deterministic CBOR, length-prefixed frames for streams, and PEM armor for
// files that people copy by hand.
//
// Structs use small integer keys. A key is never reused or given another type, and readers skip unknown keys, so
// fields can be added freely.
package codec

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

const (
	maxNestingDepth = 16
	// maxElementCount limits the length of an array or map in untrusted data.
	maxElementCount = 1 << 17
)

var (
	encoder        = must(cbor.CoreDetEncOptions().EncMode())
	decoder        = newDecoder(maxElementCount)
	trustedDecoder = newDecoder(math.MaxInt32)
)

func newDecoder(elementLimit int) cbor.DecMode {
	return must(cbor.DecOptions{
		DupMapKey:        cbor.DupMapKeyEnforcedAPF,
		IndefLength:      cbor.IndefLengthForbidden,
		TagsMd:           cbor.TagsForbidden,
		NaN:              cbor.NaNDecodeForbidden,
		Inf:              cbor.InfDecodeForbidden,
		UTF8:             cbor.UTF8DecodeInvalid, // a path need not be UTF-8
		MaxNestedLevels:  maxNestingDepth,
		MaxArrayElements: elementLimit,
		MaxMapPairs:      elementLimit,
	}.DecMode())
}

// Encode returns the encoding of value. It panics on a type that CBOR cannot represent, which no input can cause.
func Encode(value any) []byte { return must(encoder.Marshal(value)) }

// Decode decodes data, which must contain exactly one value, into target. It retains no reference to data.
func Decode(data []byte, target any) error {
	if err := decoder.Unmarshal(data, target); err != nil {
		return fmt.Errorf("malformed data: %w", err)
	}
	return nil
}

// DecodeTrusted is Decode without the limit on lengths, for data that this program encoded itself.
func DecodeTrusted(data []byte, target any) error { return trustedDecoder.Unmarshal(data, target) }

// MeasureFirstValue returns the size in bytes of the value at the start of data, or zero if it is malformed.
func MeasureFirstValue(data []byte) int {
	rest, err := decoder.UnmarshalFirst(data, new(Skipped))
	if err != nil {
		return 0
	}
	return len(data) - len(rest)
}

// Skipped is the type of a field whose value Decode discards.
type Skipped struct{}

func (*Skipped) UnmarshalCBOR([]byte) error { return nil }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
