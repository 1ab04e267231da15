package codec

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// Armor encodes data as a PEM block of the type "CREATURA <label>".
func Armor(label string, data []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CREATURA " + label, Bytes: data}))
}

// Dearmor decodes the output of Armor. Unlike a PEM parser it ignores all white space, because mail and chat programs
// indent, join and wrap lines. It also ignores any text around the block.
func Dearmor(label, text string) ([]byte, error) {
	_, rest, ok := strings.Cut(StripWhitespace(text), "-----BEGINCREATURA")
	if !ok {
		return nil, fmt.Errorf("missing line -----BEGIN CREATURA %s-----", label)
	}
	actualLabel, rest, _ := strings.Cut(rest, "-----")
	if actualLabel != StripWhitespace(label) {
		return nil, fmt.Errorf("file type is %.20q, expected %q", strings.ToLower(actualLabel), strings.ToLower(label))
	}
	body, _, ok := strings.Cut(rest, "-----ENDCREATURA")
	if !ok {
		return nil, errors.New("input is truncated: missing END line")
	}
	data, err := base64.StdEncoding.DecodeString(body)
	if err != nil {
		return nil, fmt.Errorf("invalid text between the BEGIN and END lines: %w", err)
	}
	return data, nil
}
