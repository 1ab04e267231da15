//go:build !linux

package process

// FindLockHolder returns the zero ID, because only Linux reports which process holds a flock.
func FindLockHolder(string, ...string) ID { return ID{} }
