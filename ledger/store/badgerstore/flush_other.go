//go:build !linux && !windows

package badgerstore

import "creatura/ledger/disk"

// flushDirectory makes a commit durable. On macOS msync leaves data in the drive's cache, which os.File.Sync on any
// file of that drive flushes.
func flushDirectory(dir string) error { return disk.SyncDir(dir) }
