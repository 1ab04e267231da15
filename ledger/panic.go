package ledger

import (
	"fmt"
	"runtime/debug"
)

// PanicError is a panic that RecoverPanic converted to the error of one operation.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprint("internal error: ", e.Value) }

// RecoverPanic, when deferred, recovers from a panic and stores it in *err as a *PanicError.
func RecoverPanic(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{Value: value, Stack: debug.Stack()}
	}
}
