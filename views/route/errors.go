package route

import (
	"errors"
	"fmt"
)

// The failures of a path itself. Any other error comes from a source or a scan.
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

// BadArgument returns an ErrArgument that reads as its cause.
func BadArgument(cause error) error { return &pathError{ErrArgument, cause} }

// NotFound returns an ErrNotFound that reads as its cause.
func NotFound(cause error) error { return &pathError{ErrNotFound, cause} }

// UnknownNameError is the ErrNotFound of a segment that is neither a real entry nor a word.
type UnknownNameError struct {
	View *View // what the segment follows
	Name string
}

func (e *UnknownNameError) Unwrap() error { return ErrNotFound }

func (e *UnknownNameError) Error() string {
	what, node := "step or file", e.View.Node
	if len(e.View.Steps) == 0 && (len(node.Path) == 0 || !node.IsTable()) {
		what = "table, " + what
	}
	return fmt.Sprintf("no %s %q in %s", what, e.Name, node.Title())
}
