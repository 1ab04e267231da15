package disk

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestLogRotatesAtSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := OpenLog(path)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	const recordBytes = MaxLogBytes / 16
	for i := range 50 {
		if _, err := log.Write(bytes.Repeat([]byte{byte(i)}, recordBytes)); err != nil {
			t.Fatal(err)
		}
	}
	assertRecords(t, path+".1", 32, MaxLogBytes)
	assertRecords(t, path, 48, 2*recordBytes)
}

func assertRecords(t *testing.T, path string, expectedFirstRecord byte, expectedBytes int) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if len(content) != expectedBytes {
		t.Fatalf("%s has %d bytes, expected %d", path, len(content), expectedBytes)
	}
	if content[0] != expectedFirstRecord {
		t.Errorf("%s starts with record %d, expected %d", path, content[0], expectedFirstRecord)
	}
}
