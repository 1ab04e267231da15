package home

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"filippo.io/age/armor"
)

// The reference is age's own armor.
func FuzzDecodeAgeArmorMatchesAge(f *testing.F) {
	f.Add([]byte(armor.Header + "\nZGF0YQ==\n" + armor.Footer + "\n"))
	f.Add(bytes.Repeat([]byte("data"), 24))
	f.Fuzz(func(t *testing.T, data []byte) {
		actual, err := decodeAgeArmor(string(data))
		expected, referenceErr := io.ReadAll(armor.NewReader(bytes.NewReader(data)))
		if referenceErr == nil && (err != nil || !bytes.Equal(actual, expected)) {
			t.Errorf("decoded %q with error %v, expected %q", actual, err, expected)
		}
		var armored strings.Builder
		writer := armor.NewWriter(&armored)
		_, _ = writer.Write(data) // A strings.Builder does not fail.
		_ = writer.Close()
		actual, err = decodeAgeArmor(strings.ReplaceAll(armored.String(), "\n", " "))
		if err != nil || !bytes.Equal(actual, data) {
			t.Errorf("decoded %q from one line with error %v, expected %q", actual, err, data)
		}
	})
}
