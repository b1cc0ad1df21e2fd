package views

import (
	"errors"
)

// The failures of a path itself. Any other error comes from a source or a scan, and
// may wrap store.ErrDenied or store.ErrChanged.
var (
	// ErrNotFound marks an unknown table, step or file.
	ErrNotFound = errors.New("no such table, step or file")
	// ErrArgument marks a step whose argument or place is wrong.
	ErrArgument = errors.New("bad argument")
)

// pathError is one of the errors above, with only the user's message as its text.
type pathError struct{ kind, cause error }

func (e *pathError) Error() string   { return e.cause.Error() }
func (e *pathError) Unwrap() []error { return []error{e.kind, e.cause} }

func badArgument(cause error) error { return &pathError{ErrArgument, cause} }
func notFound(cause error) error    { return &pathError{ErrNotFound, cause} }
