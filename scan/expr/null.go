package expr

import (
	"cmp"
	"slices"

	"prunefs/scan/vector"
)

// A nullTest is IS NULL if true, and IS NOT NULL if false.
type nullTest bool

// IsNull returns whether e, of any type, is null.
func IsNull(e Expr) Expr { return build(nullTest(true), vector.BoolType, e) }

func (t nullTest) spell(args []Expr) (string, precedence) {
	return spellAt(args[0], concatLevel) + " IS " + notIf(!bool(t)) + "NULL", testLevel
}

func (t nullTest) compile(_ *operation, args []step) step {
	return &nullStep{wanted: bool(t), operand: operand{step: args[0]}}
}

type nullStep struct {
	wanted  bool
	operand operand
	out     vector.Vector
}

func (s *nullStep) eval(in input) (*vector.Vector, error) {
	v, err := s.operand.flat(in)
	if err != nil {
		return nil, err
	}
	out := s.out.Reset(vector.BoolType, in.n)
	vector.Fill(out.Ints, int64(vector.Bit(!s.wanted)))
	for i, null := range v.Nulls {
		out.Ints[i] ^= int64(vector.Bit(null))
	}
	return out, nil
}

func (s *nullStep) selectRows(in input, out []int32) ([]int32, error) {
	v, err := s.operand.step.eval(in)
	if err != nil {
		return nil, err
	}
	entries := cmp.Or(v.Dict, v)
	switch {
	case len(entries.Nulls) > 0:
		return matching(v.Flat(&s.operand.scratch).Nulls[:in.n], out, s.wanted, func(null bool) bool { return null }), nil
	case s.wanted:
		return out[:0], nil
	}
	return positions(out, in.n), nil
}

// setNull marks a row of a flat vector as null.
func setNull(v *vector.Vector, row int) {
	if len(v.Nulls) == 0 {
		v.Nulls = vector.Resize(v.Nulls, v.Len)
		clear(v.Nulls)
	}
	v.Nulls[row] = true
}

// zeroNulls gives the null rows of a flat vector the zero that they must hold.
func zeroNulls(v *vector.Vector) {
	if !slices.Contains(v.Nulls, true) {
		v.Nulls = v.Nulls[:0]
		return
	}
	switch v.Type.Storage() {
	case vector.Ints:
		zeroWordsWhere(v.Ints, v.Nulls)
	case vector.Floats:
		zeroWordsWhere(vector.Cast[int64](v.Floats), v.Nulls)
	case vector.Wides:
		zeroWhere(v.Wides, v.Nulls)
	case vector.Strings:
		zeroWhere(v.Strings, v.Nulls)
	}
}

// zeroWordsWhere is zeroWhere with no branch to mispredict.
func zeroWordsWhere(words []int64, nulls []bool) {
	for i, isNull := range nulls {
		words[i] &= int64(vector.Bit(isNull)) - 1
	}
}

func zeroWhere[T any](values []T, nulls []bool) {
	var zero T
	for i, isNull := range nulls {
		if isNull {
			values[i] = zero
		}
	}
}
