package expr

import "prunefs/scan/vector"

// A test checks one operand against constants, and is null where the operand is.
type test struct{ criterion }

// A criterion is a property of non-null values. Each also has a method prune, which
// says whether none or all of the values within some bounds have it.
type criterion interface {
	// match puts in out the rows of a flat vector that have it. Null rows may be among them.
	match(v *vector.Vector, out []int32) []int32
	negate() criterion
	equal(other criterion) bool
	// suffix is the SQL that follows the operand.
	suffix() string
}

func (t test) spell(args []Expr) (string, precedence) {
	return spellAt(args[0], concatLevel) + " " + t.suffix(), testLevel
}

func (t test) compile(_ *operation, args []step) step {
	return &testStep{criterion: t.criterion, operand: operand{step: args[0]}}
}

type testStep struct {
	criterion criterion
	operand   operand
	matched   []int32
	out       vector.Vector
}

func (s *testStep) eval(in input) (*vector.Vector, error) {
	v, err := s.operand.flat(in)
	if err != nil {
		return nil, err
	}
	out := s.out.Reset(vector.BoolType, in.n)
	out.Nulls = append(out.Nulls, v.Nulls...)
	clear(out.Ints)
	s.matched = vector.Resize(s.matched, in.n)
	for _, row := range s.match(v, s.matched) {
		out.Ints[row] = 1
	}
	return out, nil
}

func (s *testStep) selectRows(in input, out []int32) ([]int32, error) {
	v, err := s.operand.flat(in)
	if err != nil {
		return nil, err
	}
	return s.match(v, out), nil
}

func (s *testStep) match(v *vector.Vector, out []int32) []int32 {
	rows := s.criterion.match(v, out)
	if len(v.Nulls) == 0 {
		return rows
	}
	n := 0
	for _, row := range rows {
		rows[n] = row
		n += vector.Bit(!v.Nulls[row])
	}
	return rows[:n]
}

// matching puts in out the positions of the values for which has gives wanted.
func matching[T any](values []T, out []int32, wanted bool, has func(T) bool) []int32 {
	n := 0
	for i, value := range values {
		out[n] = int32(i)
		n += vector.Bit(has(value) == wanted)
	}
	return out[:n]
}
