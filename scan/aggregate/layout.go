package aggregate

import (
	"reflect"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// layout says what to read and what to keep for each group. Calls share what they
// can: sum(x) and avg(x) read x once and keep one sum.
type layout struct {
	grouped
	rows     scan.Plan // the keys, then the arguments
	values   []expr.Expr
	measures []measure // the first counts rows
	distinct []int     // the columns of rows whose distinct values are counted
	args     []int     // for each call, its column of rows
}

// measure is one state of each group.
type measure struct {
	kind   measureKind
	column int
}

type measureKind uint8

const (
	rowCount measureKind = iota
	nullCount
	total
	least
	greatest
)

var measureOf = map[Func]measureKind{Count: nullCount, Sum: total, Avg: total, Min: least, Max: greatest}

func (g grouped) layOut() *layout {
	l := &layout{grouped: g, values: slices.Clone(g.keys), measures: []measure{{kind: rowCount}}, args: make([]int, len(g.calls))}
	for i, call := range g.calls {
		if call.Func == CountAll || !slices.Contains(g.columns, len(g.keys)+i) {
			continue
		}
		column := slices.IndexFunc(l.values, func(e expr.Expr) bool { return reflect.DeepEqual(e, call.Arg) })
		if column < 0 {
			column, l.values = len(l.values), append(l.values, call.Arg)
		}
		l.args[i], l.measures = column, include(l.measures, measure{nullCount, column})
		if call.Func == CountDistinct {
			l.distinct = include(l.distinct, column)
		} else {
			l.measures = include(l.measures, measure{measureOf[call.Func], column})
		}
	}
	names := make([]string, len(l.values))
	for i, value := range l.values {
		names[i] = value.String()
	}
	l.rows = scan.Project(g.input, names, l.values)
	return l
}

func include[T comparable](set []T, member T) []T {
	if slices.Contains(set, member) {
		return set
	}
	return append(set, member)
}

// newAccumulators returns one for each measure.
func (l *layout) newAccumulators() []accumulator {
	all := make([]accumulator, len(l.measures))
	for i, m := range l.measures {
		switch m.kind {
		case rowCount, nullCount:
			all[i] = &counter{nullsOnly: m.kind == nullCount}
		case total:
			if all[i] = new(exactSum); l.values[m.column].Type().Kind == vector.Float {
				all[i] = new(floatSum)
			}
		case least, greatest:
			all[i] = newExtreme(l.values[m.column].Type(), m.kind == greatest)
		}
	}
	return all
}
