package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// A caseOperator is CASE. Its arguments are conditions and results by turns, and
// last the result for the remaining rows.
type caseOperator struct{}

// A coalesceOperator takes the first of its arguments that is not null.
type coalesceOperator struct{}

// Case returns the result for the first condition that is true, or else the one
// result that follows those of the conditions.
func Case(conditions, results []Expr) (Expr, error) {
	results, t, err := unify("CASE", results)
	if err != nil {
		return nil, err
	}
	var args []Expr
	for i, condition := range conditions {
		condition, err = Condition(condition)
		if err != nil {
			return nil, err
		}
		args = append(args, condition, results[i])
	}
	return build(caseOperator{}, t, append(args, results[len(conditions)])...), nil
}

func coalesce(name string, args []Expr) (Expr, error) {
	args, t, err := unify(name, args)
	if err != nil {
		return nil, err
	}
	return build(coalesceOperator{}, t, args...), nil
}

// unify casts the alternatives of some construct to their common type.
func unify(construct string, args []Expr) ([]Expr, *vector.Type, error) {
	t, ok := commonType(args, vector.MaxWideDigits)
	if !ok {
		types := make([]string, len(args))
		for i, arg := range args {
			types[i] = arg.Type().String()
		}
		return nil, nil, fmt.Errorf("%s cannot mix the types %s; add a CAST", construct, strings.Join(types, ", "))
	}
	args, err := castAll(args, t)
	return args, t, err
}

func (caseOperator) spell(args []Expr) (string, precedence) {
	var s strings.Builder
	for ; len(args) > 1; args = args[2:] {
		fmt.Fprintf(&s, " WHEN %s THEN %s", args[0], args[1])
	}
	return fmt.Sprintf("CASE%s ELSE %s END", &s, args[0]), atomLevel
}

func (coalesceOperator) spell(args []Expr) (string, precedence) { return spellCall("coalesce", args) }

func (caseOperator) compile(o *operation, args []step) step {
	return &caseStep{branches: branches{typ: o.typ}, args: args}
}

func (coalesceOperator) compile(o *operation, args []step) step {
	return &coalesceStep{branches: branches{typ: o.typ}, args: args}
}

// branches assembles a vector whose rows come from several others.
type branches struct {
	typ *vector.Type

	open, chosen, taken, rows []int32 // open is the positions not yet filled
	out, scratch, picked      vector.Vector

	// Nested rows cannot be written out of order, so they are appended as they come
	// and gathered at the end: row i is row order[i] of nested.
	nested *vector.Builder
	order  []int32
}

func (b *branches) start(n int) {
	b.open, b.chosen = positions(b.open, n), vector.Resize(b.chosen, n)
	b.out.Reset(b.typ, n)
	if b.typ.Storage() != vector.Nested {
		return
	}
	if b.nested == nil {
		b.nested = vector.NewBuilder(b.typ)
	}
	b.nested.Rewind()
	b.order = vector.Resize(b.order, n)
}

// fill puts the rows of v at the given positions.
func (b *branches) fill(at []int32, v *vector.Vector) {
	if v.Dict != nil && v.Dict.Len == 1 && len(at) > 0 { // a constant
		v = v.Dict
	}
	v = v.Flat(&b.scratch)
	switch b.typ.Storage() {
	case vector.Ints:
		scatter(b.out.Ints, at, v.Ints)
	case vector.Floats:
		scatter(b.out.Floats, at, v.Floats)
	case vector.Wides:
		scatter(b.out.Wides, at, v.Wides)
	case vector.Strings:
		scatter(b.out.Strings, at, v.Strings)
	case vector.Nested:
		for i, position := range at {
			b.order[position] = int32(b.nested.Vector().Len + i)
		}
		b.nested.Append(v)
	}
	if first := slices.Index(v.Nulls, true); first >= 0 {
		setNull(&b.out, int(at[first])) // which gives every row a flag
		scatter(b.out.Nulls, at, v.Nulls)
	}
}

// scatter puts each of src at its position, or its only value at them all.
func scatter[T any](dst []T, at []int32, src []T) {
	if len(src) == 1 {
		only := src[0]
		for _, position := range at {
			dst[position] = only
		}
		return
	}
	for i, position := range at {
		dst[position] = src[i]
	}
}

// finish fills the open positions from the last alternative.
func (b *branches) finish(in input, last step) (*vector.Vector, error) {
	v, err := last.eval(in.narrow(b.open, &b.rows))
	if err != nil {
		return nil, err
	}
	b.fill(b.open, v)
	if b.nested != nil {
		return b.out.Gather(b.nested.Vector(), b.order), nil
	}
	return &b.out, nil
}

type caseStep struct {
	branches
	args []step
}

func (s *caseStep) eval(in input) (*vector.Vector, error) {
	s.start(in.n)
	args := s.args
	for ; len(args) > 1; args = args[2:] {
		open := in
		if len(s.open) < in.n {
			open = in.narrow(s.open, &s.rows)
		}
		chosen, err := selectRows(args[0], open, s.chosen)
		if err != nil {
			return nil, err
		}
		if len(chosen) == in.n {
			return args[1].eval(in)
		}
		s.taken = vector.Pick(s.taken, s.open, chosen)
		v, err := args[1].eval(in.narrow(s.taken, &s.rows))
		if err != nil {
			return nil, err
		}
		s.fill(s.taken, v)
		s.open = without(s.open, chosen)
	}
	return s.finish(in, args[0])
}

type coalesceStep struct {
	branches
	args []step
}

func (s *coalesceStep) eval(in input) (*vector.Vector, error) {
	s.start(in.n)
	for _, arg := range s.args[:len(s.args)-1] {
		v, err := arg.eval(in.narrow(s.open, &s.rows))
		if err != nil {
			return nil, err
		}
		n := 0
		for i := range v.Len {
			s.chosen[n] = int32(i)
			n += vector.Bit(!v.IsNull(i))
		}
		s.taken = vector.Pick(s.taken, s.open, s.chosen[:n])
		s.fill(s.taken, s.picked.Gather(v, s.chosen[:n]))
		s.open = without(s.open, s.chosen[:n])
	}
	return s.finish(in, s.args[len(s.args)-1])
}

func (z Zone) nullIf(name string, args []Expr) (Expr, error) {
	sides := z.Align(args...)
	equal, err := Compare(Eq, sides[0], sides[1])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return Case([]Expr{equal}, []Expr{null(args[0].Type()), args[0]})
}

// greatestOrLeast makes greatest and least, which pass over nulls.
func greatestOrLeast(name string, args []Expr) (Expr, error) {
	args, t, err := unify(name, args)
	if err != nil {
		return nil, err
	}
	if t.Storage() == vector.Nested || t.Kind == vector.Interval {
		return nil, wrongType(name, "numbers, text or times", args[0])
	}
	better := 2*vector.Bit(name == "greatest") - 1
	f := &function{name: name, seesNulls: true}
	switch t.Storage() {
	case vector.Ints:
		f.kernel = extreme(cmp.Compare[int64], better)
	case vector.Floats:
		f.kernel = extreme(vector.CompareFloats, better)
	case vector.Wides:
		f.kernel = extreme(vector.Int128.Cmp, better)
	default:
		f.kernel = extreme(strings.Compare, better)
	}
	return f.call(t, args...), nil
}

// extreme makes a kernel that takes an argument over those before it if compare gives better.
func extreme[T stored](compare func(a, b T) int, better int) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		best := values[T](out)
		copy(best, values[T](args[0]))
		out.Nulls = append(out.Nulls, args[0].Nulls...)
		for _, arg := range args[1:] {
			for row, value := range values[T](arg) {
				switch {
				case len(arg.Nulls) > 0 && arg.Nulls[row]:
				case len(out.Nulls) > 0 && out.Nulls[row]:
					best[row], out.Nulls[row] = value, false
				case compare(value, best[row]) == better:
					best[row] = value
				}
			}
		}
		return nil
	}
}
