package rpc

import (
	"errors"
	"fmt"
	"time"
)

// UnresponsiveError means that a peer sent nothing while a request was waiting for it. The peer may still execute the
// request later.
type UnresponsiveError struct {
	Silence time.Duration
}

func (e *UnresponsiveError) Error() string {
	return fmt.Sprintf("no response for %v", e.Silence.Round(100*time.Millisecond))
}

// IsUnresponsive reports whether err is or wraps an UnresponsiveError.
func IsUnresponsive(err error) bool {
	_, ok := errors.AsType[*UnresponsiveError](err)
	return ok
}
