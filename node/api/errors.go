package api

import (
	"errors"
	"fmt"
)

// Code classifies an error for programs.
type Code string

// The error codes.
const (
	Failed    Code = "failed"
	Usage     Code = "usage"
	Conflict  Code = "conflict"
	NotFound  Code = "not_found"
	Ambiguous Code = "ambiguous"
	// NoCell means that the home has not been initialized.
	NoCell Code = "no_cell"
	// OtherHardware means that the home was created on another computer, and cannot sign entries on this one.
	OtherHardware Code = "other_hardware"
	// NeedsConfirmation means that the request will succeed if it is repeated with its confirmation field set.
	NeedsConfirmation Code = "needs_confirmation"
	Unreachable       Code = "unreachable"
	// Expired and Corrupt are the reasons why a file could not be fetched.
	Expired Code = "expired"
	Corrupt Code = "corrupt"
	// NotWritable means that the cell may read a memory, but lacks permission for this change to it.
	NotWritable Code = "not_writable"
	// Protected and OverlapsChannel are conflicts with a channel's address.
	Protected       Code = "LOC_PROTECTED"
	OverlapsChannel Code = "LOC_OVERLAPS_CHANNEL"
	TimedOut        Code = "timed_out"
	// Canceled means that the client canceled the call, and that nothing was written afterwards.
	Canceled Code = "canceled"
)

// Error is the failure of an operation.
type Error struct {
	Code Code `json:"code"`
	// Message states the cause. It names no command, flag or tool, because every interface shows it.
	Message string `json:"message"`
	// Hint is the next step, if there is one.
	Hint Hint `json:"hint,omitzero"`
	// IsInterrupted is set if the node is stopping and cannot determine whether the write took effect.
	IsInterrupted bool `json:"interrupted,omitempty"`
}

// Hint is a next step in a form that each interface words in its own terms. An interface omits a hint whose action it
// does not know.
type Hint struct {
	Action Action `json:"action"`
	// Args holds the values that the action's documentation lists, in that order.
	Args []string `json:"args,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error with the given code and a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint returns an *Error with the code and message of err, whose next step is action.
func WithHint(err error, action Action, args ...string) error {
	hinted := AsError(err)
	hinted.Hint = Hint{Action: action, Args: args}
	return hinted
}

// AsError returns a new Error with the message of err. It has the code and hint of the Error that err wraps, or else
// the code Failed.
func AsError(err error) *Error {
	if wrapped, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: wrapped.Code, Message: err.Error(), Hint: wrapped.Hint}
	}
	return &Error{Code: Failed, Message: err.Error()}
}

// HasCode reports whether err is non-nil and has the given code.
func HasCode(err error, code Code) bool { return err != nil && AsError(err).Code == code }
