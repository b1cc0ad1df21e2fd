// Package lazyregexp keeps the compiling of regular expressions out of the program's start,
// where a command that runs for a few milliseconds would pay for dozens that it never uses.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that compiles a pattern when first called, and panics if it is bad.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
