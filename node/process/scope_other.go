//go:build !linux

package process

import "time"

// getPIDScope returns empty values, because start times are wall-clock times here, and so unique across boots.
func getPIDScope() (bootID, namespace string) { return "", "" }

// getBootTime returns the zero time. An ID with a boot ID is from a Linux container, which has its own kernel.
func getBootTime() time.Time { return time.Time{} }
