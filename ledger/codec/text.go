package codec

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTextBytes limits the decoded size of a text file that a user supplies.
const MaxTextBytes = 16 << 20

// NewTextReader decodes text that was saved by an editor or a shell: UTF-8, unless a byte order mark indicates UTF-16.
func NewTextReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText reads all of NewTextReader(r), and fails if that exceeds MaxTextBytes.
func ReadText(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(NewTextReader(r), MaxTextBytes+1))
	if len(text) > MaxTextBytes {
		return "", fmt.Errorf("input is larger than %d MiB", MaxTextBytes>>20)
	}
	return string(text), err
}

// ReadTextFile is ReadText on the file at path.
func ReadTextFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadText(file)
}

// StripWhitespace removes all Unicode white space from text.
func StripWhitespace(text string) string { return strings.Join(strings.Fields(text), "") }
