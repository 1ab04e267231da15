package outbound

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"

	"creatura/ledger/codec"
)

const (
	// inspectedBytes is how much of a file is searched at once.
	inspectedBytes = 256 << 10
	// overlapBytes is how much of one chunk is searched again with the next, so that no credential is split.
	overlapBytes = 4 << 10
	// binaryProbeBytes is how much of a file must be free of NUL bytes for it to be text. git uses the same number.
	binaryProbeBytes = 8000
	// maxDERKeyBytes exceeds the size of a 16384-bit RSA key.
	maxDERKeyBytes = 16 << 10
)

// passphraseAgePrefix starts the body of an armored age file that a passphrase protects, as an owner's backup is.
// Files for a public key, which sops and agenix commit to repositories, start differently.
var passphraseAgePrefix = []byte(base64.StdEncoding.EncodeToString([]byte("age-encryption.org/v1\n-> scryp")))

// searchContent reports whether file contains a credential. It reads all of a text file if isWhole is set, and
// otherwise only the start. It returns a *HomeError for name if what it reads contains a creatura private key.
func (c *Checker) searchContent(name string, file io.Reader, isWhole bool) (bool, error) {
	if c.buffer == nil {
		c.buffer = make([]byte, inspectedBytes)
	}
	source := NewReader(name, codec.NewTextReader(file)) // A user may have saved a credential as UTF-16.
	chunk, isLast, err := c.readChunk(source, nil)
	if err != nil || !isWhole {
		return false, err
	}
	if isDERPrivateKey(chunk) {
		return true, nil
	}
	if bytes.IndexByte(chunk[:min(len(chunk), binaryProbeBytes)], 0) >= 0 {
		return false, nil
	}
	for !c.hasCredential(chunk, isLast) {
		if isLast {
			return false, nil
		}
		chunk, isLast, err = c.readChunk(source, selectOverlap(chunk))
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// readChunk returns overlap followed by the next bytes of source. The chunk is valid until the next call.
func (c *Checker) readChunk(source io.Reader, overlap []byte) (chunk []byte, isLast bool, err error) {
	offset := copy(c.buffer, overlap)
	count, err := io.ReadFull(source, c.buffer[offset:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return c.buffer[:offset+count], true, nil
	}
	return c.buffer, false, err
}

// selectOverlap returns the end of a full chunk. It starts at a line if it can, so that a value keeps its label.
func selectOverlap(chunk []byte) []byte {
	tail := chunk[len(chunk)-overlapBytes:]
	return tail[bytes.IndexByte(tail[:overlapBytes/2], '\n')+1:]
}

func (c *Checker) hasCredential(chunk []byte, isLast bool) bool {
	if !isLast {
		// A truncated line is searched with the next chunk.
		offset := len(chunk) - overlapBytes/2
		if index := bytes.LastIndexByte(chunk[offset:], '\n'); index >= 0 {
			chunk = chunk[:offset+index]
		}
	}
	return bytes.Contains(chunk, passphraseAgePrefix) || c.hasSecret(string(chunk))
}

func isDERPrivateKey(content []byte) bool {
	const sequenceTag = 0x30
	if len(content) == 0 || len(content) > maxDERKeyBytes || content[0] != sequenceTag {
		return false
	}
	if _, err := x509.ParsePKCS8PrivateKey(content); err == nil {
		return true
	}
	if _, err := x509.ParseECPrivateKey(content); err == nil {
		return true
	}
	_, err := x509.ParsePKCS1PrivateKey(content)
	return err == nil
}
