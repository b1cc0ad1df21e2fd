package expr

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Op is a comparison, as the set of outcomes that satisfy it.
type Op uint8

// The comparisons.
const (
	Lt = Op(simd.Less)
	Eq = Op(simd.Equal)
	Gt = Op(simd.Greater)
	Le = Lt | Eq
	Ge = Gt | Eq
	Ne = Lt | Gt

	anyOutcome = Lt | Eq | Gt
)

func (op Op) String() string { return [...]string{"", "<", "=", "<=", ">", "<>", ">=", ""}[op] }

// holds returns 1 if op accepts the result of a three-way comparison, or else 0.
func (op Op) holds(order int) int { return int(op>>(uint(order+1)&3)) & 1 }

// mirror returns the comparison with its sides exchanged.
func (op Op) mirror() Op { return op&Eq | op&Lt<<2 | op&Gt>>2 }

// Compare returns a op b. A constant is compared exactly with an integer, a
// decimal or a time, even if that type could not hold it.
func Compare(op Op, a, b Expr) (Expr, error) {
	if isNull(a) || isNull(b) {
		return null(vector.BoolType), nil
	}
	_, quoted := quotedText(a)
	if _, varies := dependence(b); quoted || varies {
		if _, constant := Constant(a); constant {
			op, a, b = op.mirror(), b, a
		}
	}
	if ticks, ok, err := ticksIn(a.Type(), b); err != nil {
		return nil, fmt.Errorf("%s is of type %s: %w", a, a.Type(), err)
	} else if ok {
		return build(test{exactComparison(op, a.Type(), ticks, spellAs(a.Type(), b))}, vector.BoolType, a), nil
	}
	sides, err := Comparable(a, b)
	if err != nil {
		return nil, err
	}
	if value, constant := Constant(sides[1]); constant {
		c := comparison{op: op, value: value, written: op, spelled: spellAs(a.Type(), b)}
		return build(test{c}, vector.BoolType, sides[0]), nil
	}
	f := &function{name: op.String(), level: testLevel, kernel: op.kernel(sides[0].Type())}
	return f.call(vector.BoolType, sides...), nil
}

// spellAs spells a constant that is compared with a value of type t.
func spellAs(t *vector.Type, e Expr) string {
	if s, quoted := quotedText(e); quoted && (t.IsNumber() || t.Kind == vector.Bool) {
		return strings.TrimSpace(s)
	}
	return e.String()
}

// Comparable brings expressions to one type whose stored order is SQL's.
func Comparable(sides ...Expr) ([]Expr, error) {
	t, ok := commonType(sides, vector.MaxDecimalDigits)
	if !ok || t.Storage() == vector.Nested {
		a, b := sides[0], sides[len(sides)-1]
		return nil, fmt.Errorf("cannot compare %s, of type %s, with %s, of type %s", a, a.Type(), b, b.Type())
	}
	cast, err := castAll(sides, t)
	if err != nil {
		return nil, fmt.Errorf("%s is of type %s: %w", sides[0], sides[0].Type(), err)
	}
	for i := range cast {
		cast[i] = Sortable(cast[i])
	}
	return cast, nil
}

// ticksIn returns a constant as the number that type t would store for it, if both
// are exact and measure the same thing.
func ticksIn(t *vector.Type, e Expr) (ticks *big.Rat, ok bool, err error) {
	value, constant := Constant(e)
	if !constant || measureOf(t) == inexact {
		return nil, false, nil
	}
	if s, quoted := quotedText(e); quoted {
		ticks, err = text.ParseTicks(t, s)
		return ticks, err == nil, err
	}
	if measureOf(t) != measureOf(e.Type()) {
		return nil, false, nil
	}
	ticks = new(big.Rat).SetInt(vector.Unscaled(e.Type(), value))
	return ticks.Mul(ticks, tickRatio(e.Type(), t)), true, nil
}

// exactComparison restates a comparison with any number as one with a value of type t:
// for an integer, > 4.5 becomes > 4, and = 4.5 is never true.
func exactComparison(op Op, t *vector.Type, ticks *big.Rat, spelled string) comparison {
	c := comparison{op: op, written: op, spelled: spelled}
	below, above := Op(vector.Bit(op&Lt != 0)), Op(vector.Bit(op&Gt != 0))
	floor := new(big.Int).Div(ticks.Num(), ticks.Denom())
	switch {
	case !canHold(t, floor) && floor.Sign() < 0:
		c.op, floor = above*anyOutcome, new(big.Int)
	case !canHold(t, floor):
		c.op, floor = below*anyOutcome, new(big.Int)
	case !ticks.IsInt():
		c.op = below*Le | above*Gt
	}
	c.value = vector.FromUnscaled(t, floor)
	return c
}

// canHold reports whether a column of type t may hold a number. Some writers store
// decimals with more digits than they declare, so for those the storage decides.
func canHold(t *vector.Type, ticks *big.Int) bool {
	if t.Kind != vector.Decimal {
		return inRange(t, ticks)
	}
	bits := map[vector.Storage]int{vector.Ints: 64, vector.Wides: 128, vector.Strings: 8 * vector.HugeDecimalSize}
	return ticks.BitLen() < bits[t.Storage()]
}

// A comparison is the criterion "op value".
type comparison struct {
	op    Op
	value vector.Value
	// The comparison before it was restated, for explain.
	written Op
	spelled string
}

func (c comparison) suffix() string { return c.written.String() + " " + c.spelled }

func (c comparison) negate() criterion {
	c.op ^= anyOutcome
	c.written ^= anyOutcome
	return c
}

func (c comparison) match(v *vector.Vector, out []int32) []int32 {
	switch v.Type.Storage() {
	case vector.Ints:
		return simd.Compare(out, v.Ints[:v.Len], c.value.Int, simd.Outcomes(c.op))
	case vector.Floats:
		if math.IsNaN(c.value.Float) {
			return matchOrdered(v.Floats[:v.Len], c.op, c.value.Float, out, vector.CompareFloats)
		}
		return simd.Compare(out, v.Floats[:v.Len], c.value.Float, simd.Outcomes(c.op))
	case vector.Wides:
		return matchWides(v.Wides[:v.Len], c.op, c.value.Wide, out)
	}
	if c.op == Eq || c.op == Ne {
		return matching(v.Strings[:v.Len], out, c.op == Eq, func(s string) bool { return s == c.value.Text })
	}
	return matchOrdered(v.Strings[:v.Len], c.op, c.value.Text, out, strings.Compare)
}

func matchOrdered[T any](values []T, op Op, constant T, out []int32, compare func(a, b T) int) []int32 {
	n := 0
	for i, value := range values {
		out[n] = int32(i)
		n += op.holds(compare(value, constant))
	}
	return out[:n]
}

// matchWides is matchOrdered written out, so that the comparison is inlined.
func matchWides(values []vector.Int128, op Op, constant vector.Int128, out []int32) []int32 {
	n := 0
	for i, value := range values {
		if op != Eq || value.Lo == constant.Lo {
			out[n] = int32(i)
			n += op.holds(value.Cmp(constant))
		}
	}
	return out[:n]
}

func (c comparison) prune(t *vector.Type, b *Bounds) PruneResult {
	possible := anyOutcome
	if b.HasMin {
		possible &= [...]Op{anyOutcome, Ge, Gt}[1+vector.Compare(t, b.Min, c.value)]
	}
	if b.HasMax {
		possible &= [...]Op{Lt, Le, anyOutcome}[1+vector.Compare(t, b.Max, c.value)]
	}
	if t.Kind == vector.Float && !b.NoNaN {
		possible |= Lt << (1 + vector.CompareFloats(math.NaN(), c.value.Float))
	}
	if possible&c.op == Eq && b.lacks(t, c.value) {
		return None
	}
	return proven(possible&c.op == 0, possible&^c.op == 0)
}

// kernel compares two vectors of type t.
func (op Op) kernel(t *vector.Type) kernel {
	switch t.Storage() {
	case vector.Floats:
		return op.floatKernel
	case vector.Wides:
		return comparing(op, vector.Int128.Cmp)
	case vector.Strings:
		return comparing(op, strings.Compare)
	}
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, b := args[0].Ints[:out.Len], args[1].Ints[:out.Len]
		for i := range a {
			out.Ints[i] = int64(op.holds(vector.Bit(a[i] > b[i]) - vector.Bit(a[i] < b[i])))
		}
		return nil
	}
}

// floatKernel is comparing for floats, in a form into which the compiler inlines the comparison.
func (op Op) floatKernel(out *vector.Vector, args []*vector.Vector) error {
	results := out.Ints[:out.Len]
	a, b := args[0].Floats[:len(results)], args[1].Floats[:len(results)]
	for i := range results {
		results[i] = int64(op.holds(vector.CompareFloats(a[i], b[i])))
	}
	return nil
}

func comparing[T stored](op Op, compare func(a, b T) int) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, b := values[T](args[0]), values[T](args[1])
		for i := range out.Ints {
			out.Ints[i] = int64(op.holds(compare(a[i], b[i])))
		}
		return nil
	}
}

// Sortable returns an expression that is stored in the order that SQL gives e.
// Only an interval needs one: it is ordered by length, with 30 days to a month.
func Sortable(e Expr) Expr {
	if e.Type().Kind != vector.Interval {
		return e
	}
	length := map1(func(interval vector.Int128) vector.Int128 {
		months, days, micros := vector.SplitInterval(interval)
		total, _ := vector.Widen(30*int64(months) + int64(days)).Mul(vector.Widen(microsPerDay))
		total, _ = total.Add(vector.Widen(micros))
		return total
	})
	return (&function{kernel: length}).call(hugeIntType, e)
}
