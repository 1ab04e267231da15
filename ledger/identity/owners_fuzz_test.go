package identity

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParseOwnersRoundTrip(f *testing.F) {
	var publicKeys []PublicKey
	for range 2 {
		secrets, err := NewSecrets()
		if err != nil {
			f.Fatal(err)
		}
		keys, err := secrets.ParseKeys()
		if err != nil {
			f.Fatal(err)
		}
		publicKeys = append(publicKeys, keys.Public.Signing)
	}
	rotated := FormatOwner(OwnerKeys{First: publicKeys[0], Rotated: publicKeys[1]})
	f.Add("\ufeff" + rotated + "\r\n" + FormatOwner(OwnerKeys{First: publicKeys[1]}))
	f.Add(rotated[:30] + "\n " + rotated[30:] + rotated)
	f.Fuzz(func(t *testing.T, text string) {
		owners, err := ParseOwners(text)
		if err != nil {
			return
		}
		var lines []string
		for _, owner := range owners {
			lines = append(lines, FormatOwner(owner))
		}
		if again, err := ParseOwners(strings.Join(lines, "\n")); err != nil || !slices.Equal(again, owners) {
			t.Errorf("parsed %v with error %v, expected %v", again, err, owners)
		}
	})
}
