package expr

import (
	"math"
	"slices"

	"prunefs/scan/vector"
)

// Equal reports whether two expressions over one input are the same computation, and
// so give the same value for every row. Columns are compared by position, never by
// name. It does no algebra: a + b is not Equal to b + a.
func Equal(a, b Expr) bool {
	if a == b {
		return true
	}
	switch a := a.(type) {
	case *Column:
		b, ok := b.(*Column)
		return ok && a.Same(b)
	case *literal:
		b, ok := b.(*literal)
		return ok && a.typ.Equal(b.typ) && sameValue(a.value, b.value)
	case *operation:
		b, ok := b.(*operation)
		return ok && a.typ.Equal(b.typ) && sameOperator(a.operator, b.operator) && slices.EqualFunc(a.args, b.args, Equal)
	}
	return false
}

// sameOperator is for operators whose arguments and result types are equal too.
func sameOperator(a, b operator) bool {
	switch a := a.(type) {
	case *function:
		b, ok := b.(*function)
		return ok && a.name == b.name && a.level == b.level && a.zone == b.zone
	case test:
		b, ok := b.(test)
		return ok && a.equal(b.criterion)
	}
	return a == b
}

// sameValue compares floats by their bits, since 0.0 and -0.0 print differently.
func sameValue(a, b vector.Value) bool {
	return a.Null == b.Null && a.Int == b.Int && a.Wide == b.Wide && a.Text == b.Text &&
		math.Float64bits(a.Float) == math.Float64bits(b.Float)
}

func (c comparison) equal(other criterion) bool {
	o, ok := other.(comparison)
	return ok && c.op == o.op && sameValue(c.value, o.value)
}

func (p pattern) equal(other criterion) bool {
	o, ok := other.(pattern)
	return ok && p.source == o.source && p.escape == o.escape && p.negated == o.negated
}

func (s set) equal(other criterion) bool {
	o, ok := other.(set)
	if !ok || s.negated != o.negated || s.members.Len != o.members.Len {
		return false
	}
	for i := range s.members.Len {
		if !sameValue(s.members.Value(i), o.members.Value(i)) {
			return false
		}
	}
	return true
}
