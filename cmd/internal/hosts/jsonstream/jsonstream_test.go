package jsonstream

import (
	"encoding/json"
	"io"
	"maps"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

// blockedReader simulates a pipe that its writer leaves open.
type blockedReader struct{}

func (blockedReader) Read([]byte) (int, error) { panic("read past the end of the object") }

// readStringMembers reads the string members whose names have an even length, and skips all others.
func readStringMembers(input io.Reader) (map[string]string, error) {
	members := map[string]string{}
	decoder := NewDecoder(input)
	err := decoder.ReadObject(func(name string) error {
		if len(name)%2 == 1 {
			return decoder.Skip()
		}
		var text string
		err := decoder.ReadText(&text)
		members[name] = text
		return err
	})
	return members, err
}

func FuzzDecoderMatchesEncodingJSON(f *testing.F) {
	f.Add(`{"a": ["\\", "\"]", {"b": "\\\""}], "id" : "x\n\u00e9\ud83d\ude00\/", "n": -1.5e3 , "ok": true}`)
	f.Add(`{"aa": "\ud83d\u0041\ude00", "bb": [[]], "c": null, "dd": "\ud83d\n", "ee": "\ud83d"}`)
	f.Add(`{"a": "` + strings.Repeat(`\\\"`, 3000) + `", "bb": "` + strings.Repeat(`\u20ac.`, 1000) + `"}`)
	f.Add(`{"aa": "\u12`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = readStringMembers(strings.NewReader(text)) // Invalid input must not panic or hang.
		var object map[string]any
		err := json.Unmarshal([]byte(text), &object)
		if err != nil || object == nil || !utf8.ValidString(text) || len(text) > MaxTextBytes {
			return
		}
		expected := map[string]string{}
		for name, value := range object {
			if len(name)%2 == 0 {
				expected[name], _ = value.(string)
			}
		}
		for _, input := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			members, err := readStringMembers(io.MultiReader(input, blockedReader{}))
			if err != nil || !maps.Equal(members, expected) {
				t.Fatalf("members = %q, error %v; expected %q", members, err, expected)
			}
		}
	})
}
