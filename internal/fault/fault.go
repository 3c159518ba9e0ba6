// Package fault holds the error that farm shows to its user: a cause, and
// what to do about it.
package fault

import (
	"errors"
	"fmt"
)

// Error is a refusal that the user can act on.
type Error struct {
	Message string `json:"error"`
	Hint    string `json:"hint"`
	cause   error
}

// New returns an Error whose message names the cause. It wraps as fmt.Errorf does.
func New(format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Message: cause.Error(), cause: cause}
}

// WithHint adds the fix, or the command to type next.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// From flattens a chain of errors into its whole message and its hint, if it
// has one.
func From(err error) *Error {
	flat := &Error{Message: err.Error()}
	if inner, ok := errors.AsType[*Error](err); ok {
		flat.Hint = inner.Hint
	}
	return flat
}
