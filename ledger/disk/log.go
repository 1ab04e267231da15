package disk

import "os"

// MaxLogBytes is the size at which a Log is rotated.
const MaxLogBytes = 4 << 20

// Log is an append-only file of limited size. Rotation keeps the previous content in a file with the suffix ".1".
// A Log is not safe for concurrent use.
type Log struct{ *os.File }

// OpenLog opens the log at path, and creates it if it does not exist.
func OpenLog(path string) (Log, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return Log{file}, err
}

// Write appends data, and first rotates the log if it would exceed MaxLogBytes.
func (l Log) Write(data []byte) (int, error) {
	info, err := l.Stat()
	if err == nil && info.Size()+int64(len(data)) > MaxLogBytes {
		l.rotate()
	}
	return l.File.Write(data)
}

// rotate copies the log and truncates it. A rename would fail on Windows, and would take along the process's stderr,
// which is the same file so that it captures a crash.
func (l Log) rotate() {
	if content, err := os.ReadFile(l.Name()); err == nil {
		_ = os.WriteFile(l.Name()+".1", content, 0o600) // the log is truncated even if the disk is full
	}
	_ = os.Truncate(l.Name(), 0)
}
