package codec

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const testLabel = "JOIN REQUEST"

var testData = bytes.Repeat([]byte("creatura"), 30)

func TestDearmorAcceptsReformattedText(t *testing.T) {
	armored := Armor(testLabel, testData)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(armored)
	if err != nil {
		t.Fatal(err)
	}
	for name, input := range map[string]string{
		"CRLF":             strings.ReplaceAll(armored, "\n", "\r\n"),
		"BOM":              "\ufeff" + armored,
		"UTF-16":           utf16,
		"one line":         strings.ReplaceAll(armored, "\n", " "),
		"blank lines":      strings.ReplaceAll(armored, "\n", "\n\n\u00a0  "),
		"surrounding text": "Here it is:\n```\n" + armored + "```\nThanks",
	} {
		text, err := ReadText(strings.NewReader(input))
		if err != nil {
			t.Fatal(err)
		}
		actual, err := Dearmor(testLabel, text)
		if err != nil || !bytes.Equal(actual, testData) {
			t.Errorf("%s: Dearmor returned %q, %v", name, actual, err)
		}
	}
}

func TestDearmorErrorNamesTheCause(t *testing.T) {
	armored := Armor(testLabel, testData)
	for expected, input := range map[string]string{
		"missing line": "hello",
		"truncated":    armored[:100],
		"invalid text": strings.Replace(armored, "\n", "\n*", 1),
		"endorsement":  Armor("ENDORSEMENT", testData),
	} {
		_, err := Dearmor(testLabel, input)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Dearmor returned %v, expected an error containing %q", err, expected)
		}
	}
}
