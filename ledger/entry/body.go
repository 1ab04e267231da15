package entry

import (
	"encoding/binary"
	"fmt"
	"time"

	"creatura/ledger/codec"
	"creatura/ledger/id"
)

const bodyLabel = "body"

// The plaintext of a body is its kind, its time and its content.
const (
	bodyTimeOffset    = 2
	bodyContentOffset = bodyTimeOffset + 8
)

// Time is microseconds since 1970 on the writer's clock. It is displayed, and it orders concurrent entries. It never
// affects validity.
type Time int64

// maxTime is the last day that RFC 3339 can represent in every time zone.
const maxTime Time = 253402128000e6

// NewTime converts t, clamped to the representable range.
func NewTime(t time.Time) Time { return Time(t.UnixMicro()).clamp() }

func (t Time) clamp() Time { return min(max(t, 0), maxTime) }

// Std returns t as a time.Time in UTC.
func (t Time) Std() time.Time { return time.UnixMicro(int64(t.clamp())).UTC() }

// Content is the kind-specific part of a body.
type Content interface{ Kind() Kind }

// Body is the plaintext of an entry's body.
type Body struct {
	Kind    Kind
	Time    Time
	Content []byte // CBOR
}

// NewBody encodes content with its timestamp.
func NewBody(content Content, timestamp Time) Body {
	return Body{Kind: content.Kind(), Time: timestamp, Content: codec.Encode(content)}
}

// Seal encrypts the body with secret, for Sign.
func (b Body) Seal(secret *Secret) []byte {
	plaintext := make([]byte, 0, bodyContentOffset+len(b.Content))
	plaintext = binary.BigEndian.AppendUint16(plaintext, uint16(b.Kind))
	plaintext = binary.BigEndian.AppendUint64(plaintext, uint64(b.Time))
	plaintext = append(plaintext, b.Content...)
	return secret.Seal(bodyLabel, plaintext)
}

// Open decrypts the result of Body.Seal.
func (o *Opener) Open(sealed []byte, secret *Secret) (Body, error) {
	plaintext, err := o.decrypt(secret, bodyLabel, sealed)
	if err != nil {
		return Body{}, err
	}
	if len(plaintext) < bodyContentOffset {
		return Body{}, fmt.Errorf("%w: body of %d bytes has no kind and time", ErrMalformed, len(plaintext))
	}
	return Body{
		Kind:    Kind(binary.BigEndian.Uint16(plaintext)),
		Time:    Time(binary.BigEndian.Uint64(plaintext[bodyTimeOffset:])).clamp(),
		Content: plaintext[bodyContentOffset:],
	}, nil
}

// Opened is a decrypted entry.
type Opened struct {
	Body
	Cell id.Cell
	id.Ref
	// Key is the key that sealed the body, and Memory the memory that the key belongs to.
	Key    id.Key
	Memory id.Hash
	// Value is the decoded content. It is nil if the kind is unknown or the content is invalid for it.
	Value Content
}
