package codec

import (
	"bytes"
	"testing"
	"testing/iotest"
)

func FuzzFrameReencodesToItsInput(f *testing.F) {
	f.Add([]byte("a\x00\x00\x00\x02hib\x00\x00\x00\x00c\x00\x00\x00\x09cut"), uint16(9))
	f.Add([]byte("a\xff\xff\xff\xff"), uint16(100))
	f.Fuzz(func(t *testing.T, input []byte, maxBytes uint16) {
		reader := iotest.OneByteReader(bytes.NewReader(input))
		var output bytes.Buffer
		var buffer []byte
		for {
			tag, payload, err := ReadFrameInto(buffer, reader, int(maxBytes))
			if err != nil {
				break
			}
			if len(payload) > int(maxBytes) {
				t.Fatalf("a payload has %d bytes, expected at most %d", len(payload), maxBytes)
			}
			if err := WriteFrame(&output, tag, payload); err != nil {
				t.Fatal(err)
			}
			buffer = payload
		}
		if !bytes.HasPrefix(input, output.Bytes()) {
			t.Errorf("the frames encode to %q", &output)
		}
		output.Reset()
		_ = WriteFrame(&output, 'a', input)
		_, payload, err := ReadFrame(&output, int(maxBytes))
		if isAllowed := len(input) <= int(maxBytes); isAllowed != (err == nil && bytes.Equal(payload, input)) {
			t.Errorf("the payload is %q with error %v", payload, err)
		}
	})
}

func FuzzDearmorIgnoresWhitespace(f *testing.F) {
	f.Add([]byte("data"), uint16(7))
	f.Add([]byte("Hello,\n"+Armor("JOIN REQUEST", []byte("data"))), uint16(40))
	f.Fuzz(func(t *testing.T, data []byte, offset uint16) {
		const label = "JOIN REQUEST"
		assertRoundTrip := func(expected []byte) {
			armored := Armor(label, expected)
			index := int(offset) % len(armored)
			actual, err := Dearmor(label, "Hello,\n"+armored[:index]+"\r\n\u00a0 "+armored[index:]+"Bye")
			if err != nil || !bytes.Equal(actual, expected) {
				t.Errorf("decoded %q with error %v, expected %q", actual, err, expected)
			}
		}
		assertRoundTrip(data)
		if decoded, err := Dearmor(label, string(data)); err == nil {
			assertRoundTrip(decoded)
		}
	})
}
