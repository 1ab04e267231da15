package id

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzParsedIDMatchesItsText(f *testing.F) {
	f.Add(" 3FA ")
	f.Add(Sum("seed", nil).String())
	f.Add(Cell{1}.String())
	f.Fuzz(func(t *testing.T, text string) {
		var cell Cell
		if cell.UnmarshalText([]byte(text)) == nil && !strings.EqualFold(cell.String(), text) {
			t.Errorf("the cell is %s", cell)
		}
		prefix, err := ParsePrefix(text)
		if err != nil {
			return
		}
		var hash Hash
		padded := string(prefix) + strings.Repeat("0", hashDigitCount-len(prefix))
		if err := hash.UnmarshalText([]byte(padded)); err != nil {
			t.Fatal(err)
		}
		if !prefix.Matches(hash) || !bytes.HasPrefix(hash[:], prefix.Bytes()) {
			t.Errorf("%q does not match %s", prefix, hash)
		}
		if hash[0] ^= 0x10; prefix.Matches(hash) {
			t.Errorf("%q matches %s", prefix, hash)
		}
	})
}
