package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

// This file is a model of the functions that shares no code with them.

func naiveGroup(table *rowtest.Table, keyCount int, calls []Call) (result [][]any) {
	rows := slices.Concat(table.Parts...)
	byKey := func(a, b []any) int { return rowtest.Compare(a[:keyCount], b[:keyCount]) }
	slices.SortStableFunc(rows, byKey)
	for len(rows) > 0 || keyCount == 0 && result == nil {
		size := 0
		for size < len(rows) && byKey(rows[0], rows[size]) == 0 {
			size++
		}
		var row []any
		if size > 0 {
			row = slices.Clone(rows[0][:keyCount])
		}
		for _, call := range calls {
			row = append(row, naiveCall(call, rows[:size]))
		}
		result, rows = append(result, row), rows[size:]
	}
	return result
}

func columnOf(e expr.Expr) int { return e.(*expr.Column).Index }

func withoutNulls(rows [][]any, e expr.Expr) [][]any {
	return slices.DeleteFunc(slices.Clone(rows), func(row []any) bool { return row[columnOf(e)] == nil })
}

func naiveCall(call Call, rows [][]any) any {
	if call.Filter != nil { // always IS NOT NULL
		rows = withoutNulls(rows, expr.Columns(call.Filter)[0])
	}
	if call.Func == CountAll {
		return int64(len(rows))
	}
	if call.Func != First && call.Func != Last {
		rows = withoutNulls(rows, call.Arg)
	}
	if call.Second != nil {
		rows = withoutNulls(rows, call.Second)
	}
	values := rowtest.Column(rows, columnOf(call.Arg))
	if len(values) == 0 && call.Func != Count && call.Func != CountDistinct {
		return nil
	}
	bySecond := func(a, b []any) int { return rowtest.Compare(a[columnOf(call.Second)], b[columnOf(call.Second)]) }
	switch call.Func {
	case First, AnyValue:
		return values[0]
	case Last:
		return values[len(values)-1]
	case ArgMin:
		return slices.MinFunc(rows, bySecond)[columnOf(call.Arg)]
	case ArgMax:
		return slices.MaxFunc(rows, bySecond)[columnOf(call.Arg)]
	case StringAgg:
		var texts []string
		for _, value := range values {
			texts = append(texts, value.(string))
		}
		return strings.Join(texts, call.Separator)
	case StddevSamp, StddevPop, VarSamp, VarPop:
		return naiveSpread(call.Func, values)
	case Corr:
		others := rowtest.Column(rows, columnOf(call.Second))
		return comoment(values, others) / math.Sqrt(comoment(values, values)*comoment(others, others))
	}
	slices.SortFunc(values, rowtest.Compare)
	return naiveOfSorted(call, values)
}

func naiveSpread(f Func, values []any) any {
	n := float64(len(values))
	if f == VarSamp || f == StddevSamp {
		n--
	}
	switch {
	case n == 0:
		return nil
	case len(values) == 1:
		return 0.0
	case f == VarSamp || f == VarPop:
		return comoment(values, values) / n
	}
	return math.Sqrt(comoment(values, values) / n)
}

// comoment adds the products of the deviations from the means, with far more bits than a float has.
func comoment(xs, ys []any) float64 {
	precise := func() *big.Float { return new(big.Float).SetPrec(400) }
	var deviations [2][]*big.Float
	for side, values := range [][]any{xs, ys} {
		mean := precise()
		for _, value := range values {
			f := asFloat(value)
			if math.IsNaN(f) || math.IsInf(f, 0) {
				return math.NaN()
			}
			deviations[side] = append(deviations[side], precise().SetFloat64(f))
			mean.Add(mean, big.NewFloat(f))
		}
		mean.Quo(mean, big.NewFloat(float64(len(values))))
		for _, deviation := range deviations[side] {
			deviation.Sub(deviation, mean)
		}
	}
	sum := precise()
	for i, x := range deviations[0] {
		sum.Add(sum, x.Mul(x, deviations[1][i]))
	}
	f, _ := sum.Float64()
	return f
}

func asFloat(value any) float64 {
	if n, ok := value.(int64); ok {
		return float64(n)
	}
	return value.(float64)
}

func naiveQuantile(call Call, sorted []any) any {
	fraction := math.Abs(call.Fraction)
	if call.Func == Median {
		fraction = 0.5
	}
	if call.Fraction < 0 {
		slices.Reverse(sorted)
	}
	if call.Func == QuantileDisc || !call.Arg.Type().IsNumber() {
		return sorted[max(int(math.Ceil(float64(len(sorted))*fraction))-1, 0)]
	}
	at, weight := math.Modf(float64(len(sorted)-1) * fraction)
	if weight == 0 {
		return asFloat(sorted[int(at)])
	}
	return asFloat(sorted[int(at)])*(1-weight) + asFloat(sorted[int(at)+1])*weight
}

func naiveOfSorted(call Call, values []any) any {
	switch {
	case call.Func == Count:
		return int64(len(values))
	case call.Func == CountDistinct:
		return int64(len(slices.CompactFunc(values, func(a, b any) bool { return rowtest.Compare(a, b) == 0 })))
	case call.Func == Median || call.Func == QuantileCont || call.Func == QuantileDisc:
		return naiveQuantile(call, values)
	case call.Func == Min:
		return values[0]
	case call.Func == Max:
		return values[len(values)-1]
	case call.Arg.Type().Kind == vector.Float && call.Func == Sum:
		return trueSum(values)
	case call.Arg.Type().Kind == vector.Float:
		return trueSum(values) / float64(len(values))
	}
	sum := new(big.Int)
	for _, value := range values {
		term, _ := new(big.Int).SetString(fmt.Sprint(value), 10)
		sum.Add(sum, term)
	}
	if call.Func == Sum {
		return sum
	}
	mean, _ := new(big.Rat).SetFrac(sum, big.NewInt(int64(len(values))*int64(math.Pow10(call.Arg.Type().Scale)))).Float64()
	return mean
}

// trueSum adds floats without error and rounds once.
func trueSum(values []any) float64 {
	sum, special := new(big.Float).SetPrec(2200), 0.0
	for _, value := range values {
		if f := value.(float64); math.IsNaN(f) || math.IsInf(f, 0) {
			special += f
		} else {
			sum.Add(sum, big.NewFloat(f))
		}
	}
	rounded, _ := sum.Float64()
	return rounded + special
}
