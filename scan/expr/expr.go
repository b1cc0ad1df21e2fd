// Package expr holds typed expressions, and evaluates them on rows and on
// statistics.
package expr

import "prunefs/scan/vector"

// Expr is a typed expression over the columns of a batch. It never changes and
// may be shared between goroutines.
type Expr interface {
	Type() *vector.Type
	// String spells the expression as SQL, for explain.
	String() string
}

// Column is a column of the input or, with a Path, a struct field inside it.
type Column struct {
	Index int
	Path  []int        // positions of the fields that lead to it
	Field vector.Field // named with dots; nullable if any struct above it is
}

// Type implements Expr.
func (c *Column) Type() *vector.Type { return c.Field.Type }

func (c *Column) String() string { return c.Field.Name }
