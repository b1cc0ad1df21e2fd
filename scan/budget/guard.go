package budget

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// ErrInternal marks a panic that Guard turned into an error. It is always a bug.
var ErrInternal = errors.New("internal error")

// Guard runs f and turns a panic into an error, so that a bug fails one view and
// not the daemon. Every goroutine that touches source data runs under it.
func Guard(f func() error) (err error) {
	// A mapped file faults if its disk fails.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("%w: %v", ErrInternal, cause)
		}
	}()
	return f()
}
