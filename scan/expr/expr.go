// Package expr holds typed expressions, and evaluates them on rows and on
// statistics. The meaning is SQL's, as DuckDB has it.
//
// The constructors work once, before any row is read. They check types, insert casts,
// compute whatever is constant, move NOT down to the leaves, and restate a
// comparison with a constant in the column's own type. What is left is a tree of
// columns, literals and operations, of which there are five kinds:
//
//	test         one operand against constants: comparison, IN, LIKE
//	nullTest     IS NULL
//	junction     AND, OR
//	conditional  CASE, coalesce
//	function     all else, each a loop over flat vectors
//
// An Evaluator turns the tree into steps that own their buffers and work a vector
// at a time. A junction or a conditional shows an operand only the rows that are
// still undecided, so a guard such as x <> 0 AND … does guard. A subtree over one
// dictionary-coded column is computed once for each entry, and a subtree that occurs
// several times is computed once for each batch.
//
// A time zone is no part of a type. The methods of Zone put conversions to and from
// its wall clock around functions that know nothing of zones.
//
// Prune walks the same tree with Bounds in place of rows. Since no NOT is left
// above a leaf, it need only prove "never true" or "always true", and false and
// null are alike to it.
package expr

import (
	"slices"
	"sync"

	"prunefs/scan/vector"
)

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

// Child returns the field at position i of a struct column.
func (c *Column) Child(i int) *Column {
	field := c.Field.Type.Fields[i]
	field.Name = c.Field.Name + "." + field.Name
	field.Nullable = field.Nullable || c.Field.Nullable
	return &Column{Index: c.Index, Path: append(slices.Clone(c.Path), i), Field: field}
}

// Same reports whether two references are to one column or field.
func (c *Column) Same(o *Column) bool { return c.Index == o.Index && slices.Equal(c.Path, o.Path) }

// An operator is what an operation does with its arguments.
type operator interface {
	spell(args []Expr) (string, precedence)
	// compile makes the step that computes o from the steps of its arguments.
	compile(o *operation, args []step) step
}

// An operation is an inner node. It caches what Prune would otherwise have to
// find out again for every file.
type operation struct {
	operator operator
	typ      *vector.Type
	args     []Expr

	onlyColumn *Column // the one column that it depends on, if there is just one
	varies     bool    // it depends on some column
	canFail    bool

	columnEvaluators, argumentEvaluators sync.Pool // of *valueEvaluator, for Prune
}

func newOperation(op operator, t *vector.Type, args ...Expr) *operation {
	o := &operation{operator: op, typ: t, args: args}
	if f, ok := op.(*function); ok {
		o.canFail = f.canFail
	}
	for _, arg := range args {
		o.canFail = o.canFail || CanFail(arg)
		switch column, varies := dependence(arg); {
		case !varies:
		case !o.varies:
			o.onlyColumn, o.varies = column, true
		case o.onlyColumn != nil && (column == nil || !column.Same(o.onlyColumn)):
			o.onlyColumn = nil
		}
	}
	return o
}

func dependence(e Expr) (onlyColumn *Column, varies bool) {
	switch e := e.(type) {
	case *Column:
		return e, true
	case *operation:
		return e.onlyColumn, e.varies
	}
	return nil, false
}

// build returns an operation, or its value if that is constant. One that fails is
// kept, since a CASE may never reach it.
func build(op operator, t *vector.Type, args ...Expr) Expr {
	o := newOperation(op, t, args...)
	if o.varies || t.Storage() == vector.Nested {
		return o
	}
	v, err := NewEvaluator(o).Eval(&vector.Batch{Rows: 1})
	if err != nil {
		return o
	}
	return Literal(t, v.Value(0))
}

func (o *operation) Type() *vector.Type { return o.typ }

func (o *operation) String() string {
	s, _ := o.operator.spell(o.args)
	return s
}

// Replace returns e with each column changed to an expression of the same type.
func Replace(e Expr, replacement func(*Column) Expr) Expr {
	switch e := e.(type) {
	case *Column:
		return replacement(e)
	case *operation:
		args := make([]Expr, len(e.args))
		for i, arg := range e.args {
			args[i] = Replace(arg, replacement)
		}
		return build(e.operator, e.typ, args...)
	}
	return e
}

// Columns returns the distinct columns and fields that e reads, from left to right.
func Columns(e Expr) []*Column { return appendColumns(nil, e) }

func appendColumns(columns []*Column, e Expr) []*Column {
	switch e := e.(type) {
	case *Column:
		if !slices.ContainsFunc(columns, e.Same) {
			columns = append(columns, e)
		}
	case *operation:
		for _, arg := range e.args {
			columns = appendColumns(columns, arg)
		}
	}
	return columns
}

// CanFail reports whether some row could make e an error, as by an overflow. Such
// an expression must not be moved ahead of a filter that was written before it.
func CanFail(e Expr) bool {
	o, ok := e.(*operation)
	return ok && o.canFail
}

// Nullable reports whether e may be null.
func Nullable(e Expr) bool {
	switch e := e.(type) {
	case *Column:
		return e.Field.Nullable
	case *literal:
		return e.value.Null
	case *operation:
		switch op := e.operator.(type) {
		case nullTest:
			return false
		case coalesceOperator:
			return !slices.ContainsFunc(e.args, func(arg Expr) bool { return !Nullable(arg) })
		case *function:
			if op.makesNulls {
				return true
			}
		}
		return slices.ContainsFunc(e.args, Nullable)
	}
	return true
}
