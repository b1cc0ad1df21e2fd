package aggregate

import (
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// layout says what to read and what to keep for each group. Calls share what they
// can: sum(x) and avg(x) read x once and keep one sum.
type layout struct {
	grouped
	rows      scan.Plan   // has a column for each of values
	values    []expr.Expr // the keys, then the arguments
	measures  []measure
	finishers []finisher // for each output column

	err error // the first failure to make an expression
}

// measure is one state of each group.
type measure struct {
	kind          measureKind
	first, second int // columns of layout.rows, or none
}

const none = -1

type measureKind uint8

const (
	rowCount measureKind = iota
	nullCount
	least
	greatest
	// The kinds from here on can never be taken from statistics.
	distinctCount
	total // of the first argument, or of the products of two
	allValues
	// The kinds from here on depend on the order of the rows.
	allTexts // whose second argument is the separator
	rowOfLeast
	rowOfGreatest
	lastRow
)

func (g grouped) layOut() (*layout, error) {
	l := &layout{grouped: g, values: slices.Clone(g.keys)}
	for _, column := range g.columns {
		if call := column - len(g.keys); call >= 0 {
			l.finishers = append(l.finishers, l.planCall(g.calls[call], g.fields[column].Type))
		} else {
			l.finishers = append(l.finishers, func(f finished) (*vector.Vector, error) { return f.table.Key(column, f.from, f.to), nil })
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	input := g.input
	if !slices.ContainsFunc(l.measures, func(m measure) bool { return m.kind >= allTexts }) {
		input, _ = scan.Unordered(input)
	}
	names := make([]string, len(l.values))
	for i, value := range l.values {
		names[i] = value.String()
	}
	l.rows = scan.Project(input, names, l.values)
	return l, nil
}

// keep returns the number of a measure of some arguments, which it adds if need be.
func (l *layout) keep(kind measureKind, args ...expr.Expr) int {
	columns := [2]int{none, none}
	for i, arg := range args {
		columns[i] = slices.IndexFunc(l.values, func(e expr.Expr) bool { return expr.Equal(e, arg) })
		if columns[i] < 0 {
			columns[i], l.values = len(l.values), append(l.values, arg)
		}
	}
	m := measure{kind, columns[0], columns[1]}
	if !slices.Contains(l.measures, m) {
		l.measures = append(l.measures, m)
	}
	return slices.Index(l.measures, m)
}

// check notes a failure to make an expression, and lets planning go on with a stand-in.
func (l *layout) check(e expr.Expr, err error) expr.Expr {
	if err == nil {
		return e
	}
	if l.err == nil {
		l.err = err
	}
	return expr.Bool(true)
}

func (l *layout) cast(e expr.Expr, t *vector.Type) expr.Expr { return l.check(expr.Cast(e, t)) }

// where returns e in the rows that pass a condition, if there is one, and null in the others.
func (l *layout) where(condition, e expr.Expr) expr.Expr {
	if condition == nil {
		return e
	}
	return l.check(expr.Case([]expr.Expr{condition}, []expr.Expr{e, expr.Literal(e.Type(), vector.Value{Null: true})}))
}

// whereKnown returns e, or null in the rows where other is null.
func (l *layout) whereKnown(other, e expr.Expr) expr.Expr {
	if !expr.Nullable(other) {
		return e
	}
	return l.where(expr.Not(expr.IsNull(other)), e)
}

// newAccumulators returns one for each measure.
func (l *layout) newAccumulators() []accumulator {
	all, _ := l.placeAccumulators()
	return all
}

// placeAccumulators also returns the rows that they share.
func (l *layout) placeAccumulators() ([]accumulator, *stateRows) {
	all := make([]accumulator, len(l.measures))
	rows := new(stateRows)
	for i, m := range l.measures {
		all[i] = l.newAccumulator(m)
		// Most rows add to neither of these two counts.
		if a, ok := all[i].(interface{ placeIn(*stateRows) }); ok && m.kind != nullCount && m.kind != distinctCount {
			a.placeIn(rows)
		}
	}
	return all, rows
}

func (l *layout) newAccumulator(m measure) accumulator {
	if m.kind == rowCount || m.kind == nullCount || m.kind == distinctCount {
		return &counter{nullsOnly: m.kind == nullCount}
	}
	switch t := l.values[m.first].Type(); {
	case m.kind == total && t.Kind == vector.Float:
		return new(floatSum)
	case m.kind == total:
		return new(exactSum)
	case m.kind == least || m.kind == greatest:
		return newExtreme(t, m.kind == greatest)
	case m.kind == allValues:
		return newValueLog(t)
	case m.kind == allTexts:
		separator, _ := expr.Constant(l.values[m.second])
		return newTextLog(separator.Text)
	case isWord(l.values[m.second].Type()):
		return newChosenByNumber(t, m.kind)
	default:
		return newChosenRow(t, m.kind)
	}
}

// arguments returns what a batch of layout.rows gives to the measure.
func (m measure) arguments(batch *vector.Batch, position int64) arguments {
	in := arguments{rows: batch.Rows, position: position}
	if m.first != none {
		in.first = batch.Columns[m.first]
	}
	if m.second != none {
		in.second = batch.Columns[m.second]
	}
	return in
}
