package views

import (
	"errors"
	"fmt"

	"prunefs/views/grammar"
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

// didYouMean returns a hint to put at the end of a message, or nothing.
func didYouMean(word string, known []string) string {
	if nearest, ok := grammar.Nearest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
