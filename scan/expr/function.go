package expr

import (
	"errors"
	"fmt"
	"slices"

	"prunefs/scan/vector"
)

// A function is an operator computed by a kernel. Unless it seesNulls, it is null
// wherever an argument is.
type function struct {
	// name and level say how a call is spelled: as name(…) if level is zero, as a CAST to name
	// at atomLevel, and else as an operator. A conversion that the user did not write has no name.
	name   string
	level  precedence
	kernel kernel

	canFail    bool
	problem    string // what a failure is, if not an overflow
	makesNulls bool
	// seesNulls says that the kernel itself decides which results are null.
	seesNulls bool
	// monotonic says that, with its other arguments fixed, the result never falls,
	// or never rises, as one argument rises, and is NaN only if that one is.
	monotonic bool
	// margin, if set, weakens monotonic for a function of a timestamp that steps back when
	// clocks are changed. No result for a range of arguments lies further outside the
	// results for its two ends than the greater of their margins.
	margin func(ticks int64) int64
	// zone names the time zone that the kernel works in, if it works in one.
	zone string
}

// A kernel fills in the values of out, whose length and nulls are set, from flat
// vectors. It may compute anything for a null row, but not fail on one.
type kernel func(out *vector.Vector, args []*vector.Vector) error

// A rowFailure is a kernel's report of the row that it could not compute.
type rowFailure int

func (rowFailure) Error() string { return "a row could not be computed" }

// A locatedError is a kernel's failure that names the file and line at fault, and so needs no
// mention of the expression.
type locatedError struct{ error }

// call returns f applied to arguments of the types that its kernel takes.
func (f *function) call(t *vector.Type, args ...Expr) Expr {
	if !f.seesNulls && slices.ContainsFunc(args, isNull) {
		return null(t)
	}
	return build(f, t, args...)
}

func (f *function) spell(args []Expr) (string, precedence) {
	switch {
	case f.name == "":
		if o, ok := args[0].(*operation); ok {
			return o.operator.spell(o.args)
		}
		return args[0].String(), atomLevel
	case f.level == orLevel:
		return spellCall(f.name, args)
	case f.level == atomLevel:
		return "CAST(" + args[0].String() + " AS " + f.name + ")", atomLevel
	case len(args) == 1:
		return f.name + spellAt(args[0], atomLevel), f.level
	}
	return spellAt(args[0], max(f.level, concatLevel)) + " " + f.name + " " + spellAt(args[1], f.level+1), f.level
}

func (f *function) compile(o *operation, args []step) step {
	s := &functionStep{function: f, operation: o, args: make([]*vector.Vector, len(args))}
	for _, arg := range args {
		s.operands = append(s.operands, operand{step: arg})
	}
	return s
}

type functionStep struct {
	*function
	operation *operation
	operands  []operand
	args      []*vector.Vector
	out       vector.Vector
}

func (s *functionStep) eval(in input) (*vector.Vector, error) {
	out := s.out.Reset(s.operation.typ, in.n)
	for i := range s.operands {
		v, err := s.operands[i].flat(in)
		if err != nil {
			return nil, err
		}
		s.args[i] = v
		if s.seesNulls {
			continue
		}
		if len(out.Nulls) == 0 {
			out.Nulls = append(out.Nulls, v.Nulls...)
			continue
		}
		for row, isNull := range v.Nulls {
			out.Nulls[row] = out.Nulls[row] || isNull
		}
	}
	if err := s.kernel(out, s.args); err != nil {
		return nil, s.explain(err)
	}
	zeroNulls(out)
	return out, nil
}

// explain adds the expression, and the values at fault, to a kernel's failure.
func (s *functionStep) explain(err error) error {
	if errors.As(err, new(locatedError)) {
		return err
	}
	row, ok := err.(rowFailure) //nolint:errorlint // kernels return it bare
	if !ok {
		return fmt.Errorf("in %s: %w", s.operation, err)
	}
	values := make([]Expr, len(s.args))
	for i, arg := range s.args {
		values[i] = Literal(arg.Type, arg.Value(int(row)))
	}
	spelled, _ := s.spell(values)
	if s.problem != "" {
		return fmt.Errorf("in %s: %s: %s", s.operation, s.problem, spelled)
	}
	return fmt.Errorf("overflow in %s: %s does not fit in %s", s.operation, spelled, s.operation.typ)
}

// stored is the Go types of the four flat storages.
type stored interface {
	int64 | float64 | vector.Int128 | string
}

// values returns the rows of a flat vector whose storage is T.
func values[T stored](v *vector.Vector) []T {
	var slice any
	switch any((*T)(nil)).(type) {
	case *int64:
		slice = &v.Ints
	case *float64:
		slice = &v.Floats
	case *string:
		slice = &v.Strings
	default:
		slice = &v.Wides
	}
	return (*slice.(*[]T))[:v.Len]
}

// setValue sets a row of a flat vector, which must not be null already.
func setValue(v *vector.Vector, row int, value vector.Value) {
	if value.Null {
		setNull(v, row)
	}
	switch v.Type.Storage() {
	case vector.Ints:
		v.Ints[row] = value.Int
	case vector.Floats:
		v.Floats[row] = value.Float
	case vector.Wides:
		v.Wides[row] = value.Wide
	case vector.Strings:
		v.Strings[row] = value.Text
	}
}

// map1 makes a kernel of a function that always succeeds.
func map1[A, R stored](f func(A) R) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		results := values[R](out)
		for i, a := range values[A](args[0]) {
			results[i] = f(a)
		}
		return nil
	}
}

func map2[A, B, R stored](f func(A, B) R) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		results, b := values[R](out), values[B](args[1])
		for i, a := range values[A](args[0]) {
			results[i] = f(a, b[i])
		}
		return nil
	}
}

// try1 makes a kernel of a function that says whether it succeeded.
func try1[A, R stored](f func(A) (R, bool)) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		results := values[R](out)
		for i, a := range values[A](args[0]) {
			var ok bool
			results[i], ok = f(a)
			if !ok && !out.IsNull(i) {
				return rowFailure(i)
			}
		}
		return nil
	}
}

func try2[A, B, R stored](f func(A, B) (R, bool)) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		results, b := values[R](out), values[B](args[1])
		for i, a := range values[A](args[0]) {
			var ok bool
			results[i], ok = f(a, b[i])
			if !ok && !out.IsNull(i) {
				return rowFailure(i)
			}
		}
		return nil
	}
}

// eachValue makes a kernel for the rare cases that are not worth a typed loop.
func eachValue(f func(args []*vector.Vector, row int) (vector.Value, error)) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		for row := range out.Len {
			if out.IsNull(row) {
				continue
			}
			value, err := f(args, row)
			if err != nil {
				return err
			}
			setValue(out, row, value)
		}
		return nil
	}
}

// afterFirst adapts a kernel to a call whose first argument, a constant, it does not read.
func afterFirst(k kernel) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error { return k(out, args[1:]) }
}
