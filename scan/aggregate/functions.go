package aggregate

import (
	"fmt"
	"slices"

	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// finished is some groups to which every row has been added.
type finished struct {
	table *hashagg.Table[accumulator]
	span
}

// finisher makes one output column, which is lent like the table.
type finisher func(finished) (*vector.Vector, error)

// planCall adds the measures that a call needs, and returns how they become its result, of type t.
//
// A filter needs no accumulator of its own. It makes the argument null, which functions leave out.
func (l *layout) planCall(call Call, t *vector.Type) finisher {
	passes := l.where(call.Filter, expr.Bool(true))
	if call.Func == CountAll {
		return countColumn(l.planCount(passes))
	}
	arg := l.where(call.Filter, call.Arg)
	switch call.Func {
	case Count:
		return countColumn(l.planCount(arg))
	case CountDistinct:
		return countColumn(countsOf(l.keep(distinctCount, arg)))
	case Sum, Avg:
		return l.planSum(call, arg, t)
	case Min, BoolAnd:
		return l.planExtreme(least, l.cast(arg, t))
	case Max, BoolOr:
		return l.planExtreme(greatest, l.cast(arg, t))
	case Median, QuantileCont, QuantileDisc:
		return l.planQuantile(call, arg, t)
	case Corr:
		return l.planCorrelation(arg, l.where(call.Filter, call.Second))
	case AnyValue:
		return l.planChoice(rowOfLeast, arg, l.whereKnown(arg, expr.Bool(true)))
	case First:
		return l.planChoice(rowOfLeast, arg, passes)
	case Last:
		return l.planChoice(lastRow, arg, passes)
	case ArgMin:
		return l.planChoice(rowOfLeast, arg, l.whereKnown(arg, call.Second))
	case ArgMax:
		return l.planChoice(rowOfGreatest, arg, l.whereKnown(arg, call.Second))
	case StringAgg:
		return l.planJoin(l.cast(arg, vector.StringType), call.Separator)
	default:
		return l.planSpread(call.Func, arg)
	}
}

// counting gives a count for each group.
type counting func(finished) []int64

func countsOf(measure int) counting {
	return func(f finished) []int64 { return f.table.Accumulators[measure].(*counter).counts(f.span) }
}

// planCount counts the rows in which arg is not null.
func (l *layout) planCount(arg expr.Expr) counting {
	rows := countsOf(l.keep(rowCount))
	if value, constant := expr.Constant(arg); constant && !value.Null {
		return rows
	}
	nulls := l.keep(nullCount, arg)
	return func(f finished) []int64 {
		if !f.table.Accumulators[nulls].(*counter).used() {
			return rows(f)
		}
		counts := rows(f)
		for i, n := range countsOf(nulls)(f) {
			counts[i] -= n
		}
		return counts
	}
}

func countColumn(counts counting) finisher {
	return func(f finished) (*vector.Vector, error) {
		return &vector.Vector{Type: vector.Int64Type, Len: f.len(), Ints: counts(f)}, nil
	}
}

// nullWhereEmpty returns a flat column of zeros, null for the groups that had no values.
func nullWhereEmpty(t *vector.Type, groups span, counts []int64) *vector.Vector {
	v := groups.newColumn(t)
	if slices.Contains(counts, 0) {
		v.Nulls = vector.Resize(v.Nulls, len(counts))
		for i, count := range counts {
			v.Nulls[i] = count == 0
		}
	}
	return v
}

// perGroup returns a column of a flat type that is null for the groups that had no values.
func perGroup(t *vector.Type, groups span, counts []int64, value func(group int, count int64) vector.Value) *vector.Vector {
	v, storage := nullWhereEmpty(t, groups, counts), t.Storage()
	for i, count := range counts {
		if count == 0 {
			continue
		}
		switch value := value(groups.from+i, count); {
		case value.Null:
			v.Nulls = resized(v.Nulls, v.Len)
			v.Nulls[i] = true
		case storage == vector.Floats:
			v.Floats[i] = value.Float
		case storage == vector.Wides:
			v.Wides[i] = value.Wide
		case storage == vector.Ints:
			v.Ints[i] = value.Int
		default:
			v.Strings[i] = value.Text
		}
	}
	return v
}

func (l *layout) planSum(call Call, arg expr.Expr, t *vector.Type) finisher {
	if arg.Type().Kind != vector.Float {
		return l.planExactSum(call, arg, t)
	}
	counts, sums := l.planCount(arg), l.keep(total, arg)
	return func(f finished) (*vector.Vector, error) {
		counts := counts(f)
		v := nullWhereEmpty(t, f.span, counts)
		f.table.Accumulators[sums].(*floatSum).round(v.Floats, f.span)
		if call.Func == Avg {
			for i, count := range counts {
				v.Floats[i] /= float64(max(count, 1))
			}
		}
		return v, nil
	}
}

func (l *layout) planExactSum(call Call, arg expr.Expr, t *vector.Type) finisher {
	offset := l.sharedOffset(arg)
	counts, measure, scale := l.planCount(offset.Base), l.keep(total, offset.Base), arg.Type().Scale
	checkRange := l.planRangeCheck(offset)
	return func(f finished) (*vector.Vector, error) {
		err := checkRange(f)
		sums := f.table.Accumulators[measure].(*exactSum)
		if call.Func == Sum && offset.Added == 0 && !sums.large.used() && t.Storage() == vector.Wides {
			return sums.smallTotals(t, f.span, counts(f)), nil
		}
		v := perGroup(t, f.span, counts(f), func(group int, count int64) vector.Value {
			sum := sums.total(group)
			if offset.Added != 0 {
				added, _ := vector.Widen(offset.Added).Mul(vector.Widen(count))
				sum = sum.plus(fromWide(added))
			}
			if call.Func == Avg {
				return vector.Value{Float: sum.mean(count, scale)}
			}
			value, fits := sum.as(t)
			if !fits {
				err = fmt.Errorf("sum(%s) overflows %s; for a rounded total use sum(cast(%[1]s as double))", call.Arg, t)
			}
			return value
		})
		return v, err
	}
}

// sharedOffset splits arg into x and a constant if another call also adds one to x, since one
// sum of x then serves them all. Otherwise the base is arg itself.
func (l *layout) sharedOffset(arg expr.Expr) expr.Offset {
	offset, ok := expr.SplitOffset(arg)
	sharesBase := func(call Call) bool {
		other, ok := expr.SplitOffset(call.Arg)
		return ok && other.Added != offset.Added && expr.Equal(other.Base, offset.Base)
	}
	if !ok || !slices.ContainsFunc(l.calls, sharesBase) {
		return expr.Offset{Base: arg}
	}
	return offset
}

// planRangeCheck returns the error that adding the offset to each row would have given. If it
// overflows for any value, it does for the least or the greatest.
func (l *layout) planRangeCheck(offset expr.Offset) func(finished) error {
	if offset.Added == 0 {
		return func(finished) error { return nil }
	}
	kind := greatest
	if offset.Added < 0 {
		kind = least
	}
	extremes := l.planExtreme(kind, offset.Base)
	return func(f finished) error {
		values, err := extremes(f)
		if err == nil {
			_, err = expr.NewEvaluator(offset.OfColumn).Eval(&vector.Batch{Rows: values.Len, Columns: []*vector.Vector{values}})
		}
		return err
	}
}

func (l *layout) planExtreme(kind measureKind, arg expr.Expr) finisher {
	counts, measure := l.planCount(arg), l.keep(kind, arg)
	return func(f finished) (*vector.Vector, error) {
		return f.table.Accumulators[measure].(extreme).values(f.span, counts(f)), nil
	}
}

func (l *layout) planQuantile(call Call, arg expr.Expr, t *vector.Type) finisher {
	if !arg.Type().IsInteger() || arg.Type().Storage() != vector.Ints { // those become floats only at the end
		arg = l.cast(arg, t)
	}
	measure, q := l.keep(allValues, arg), newQuantile(call, arg.Type(), t)
	return func(f finished) (*vector.Vector, error) {
		return q.column(f.table.Accumulators[measure].(*valueLog), f.span)
	}
}

// planMoment adds up one number, or the products of two. Integers are
// added as integers where their products cannot overflow, which is faster and as exact.
func (l *layout) planMoment(factors ...expr.Expr) func(finished) moment {
	needsFloat := func(e expr.Expr) bool {
		t := e.Type()
		return !t.IsInteger() || t.Bits > 32 || t.Kind == vector.Uint && t.Bits == 32
	}
	as := vector.Int64Type
	if slices.ContainsFunc(factors, needsFloat) {
		as = vector.Float64Type
	}
	terms := make([]expr.Expr, len(factors))
	for i, factor := range factors {
		terms[i] = l.cast(factor, as)
	}
	measure := l.keep(total, terms...)
	return func(f finished) moment { return f.table.Accumulators[measure].(moment) }
}

func (l *layout) planSpread(function Func, x expr.Expr) finisher {
	counts, sums, squares := l.planCount(x), l.planMoment(x), l.planMoment(x, x)
	return func(f finished) (*vector.Vector, error) {
		m, sums, squares := new(moments), sums(f), squares(f)
		return perGroup(vector.Float64Type, f.span, counts(f), func(group int, count int64) vector.Value {
			return m.spread(function, group, count, sums, squares)
		}), nil
	}
}

func (l *layout) planCorrelation(x, y expr.Expr) finisher {
	x, y = l.whereKnown(y, x), l.whereKnown(x, y)
	counts, xs, ys := l.planCount(x), l.planMoment(x), l.planMoment(y)
	xx, yy, xy := l.planMoment(x, x), l.planMoment(y, y), l.planMoment(x, y)
	return func(f finished) (*vector.Vector, error) {
		m, sums := new(moments), pairSums{xs(f), ys(f), xx(f), yy(f), xy(f)}
		return perGroup(vector.Float64Type, f.span, counts(f), func(group int, count int64) vector.Value {
			return vector.Value{Float: m.correlation(group, count, &sums)}
		}), nil
	}
}

func (l *layout) planChoice(kind measureKind, value, key expr.Expr) finisher {
	measure := l.keep(kind, value, key)
	return func(f finished) (*vector.Vector, error) {
		return f.table.Accumulators[measure].(chooser).values(f.span), nil
	}
}

func (l *layout) planJoin(text expr.Expr, separator string) finisher {
	counts, measure := l.planCount(text), l.keep(allTexts, text, expr.Literal(vector.StringType, vector.Value{Text: separator}))
	return func(f finished) (*vector.Vector, error) {
		texts := f.table.Accumulators[measure].(*textLog)
		return perGroup(vector.StringType, f.span, counts(f), func(group int, _ int64) vector.Value {
			return vector.Value{Text: texts.result(group)}
		}), nil
	}
}
