package disk

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestWriteFileWaitsForReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(200*time.Millisecond, func() { _ = reader.Close() })
	if err := WriteFile(path, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}
	if content, err := os.ReadFile(path); string(content) != "new" {
		t.Fatalf("the file contains %q (%v), expected \"new\"", content, err)
	}
}
