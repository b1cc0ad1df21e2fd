// Package order sorts the rows of a plan: stably, with nulls last in both
// directions and NaN above every number.
//
// Each part of the input is sorted by itself, by keys of plain bytes (package
// sortkey), into runs that are kept in memory or on disk. Each part of the output
// merges its own stretch of them (package runs), so both halves are parallel.
//
// With a limit, the last of the best rows so far is a cutoff: rows after it are
// dropped as they come, and parts whose bounds are after it are never read.
package order

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// PartRows is the number of rows in each part of a sort or an aggregate but the last, unless it is in scan.Slices.
const PartRows = 60 * vector.BatchRows

const noLimit = math.MaxInt64

// Key is something to sort by.
type Key struct {
	Expr       expr.Expr
	Descending bool
}

// Restore returns the rows of scan.Unordered(input), put back in their order.
func Restore(input scan.Plan) scan.Plan {
	return sorted{input: input, columns: scan.ColumnsOf(input.Fields()), end: noLimit}
}

// Sort returns the rows of input in the order of keys.
func Sort(input scan.Plan, keys []Key) (scan.Plan, error) {
	return Top(input, keys, 0, scan.Unknown, true)
}

// Top returns the rows of Sort from rank offset on, and at most limit of them unless that is
// scan.Unknown. It holds no more rows than that needs. With useStatistics, parts of the input
// whose bounds rule them out are not read.
func Top(input scan.Plan, keys []Key, offset, limit int64, useStatistics bool) (scan.Plan, error) {
	if len(keys) == 0 {
		return nil, errors.New("a sort needs a column to sort by, as in order/a,b.desc")
	}
	for _, key := range keys {
		if !sortkey.Supports(expr.Sortable(key.Expr).Type()) {
			return nil, fmt.Errorf("sorting by %s is not supported, since there are intervals inside it", key.Expr)
		}
	}
	s := sorted{input: input, keys: keys, columns: scan.ColumnsOf(input.Fields()), offset: offset, end: noLimit, useStatistics: useStatistics}
	if limit != scan.Unknown {
		s.end = offset + min(limit, noLimit-offset)
	}
	return s, nil
}

// sorted is the rows of a sort from rank offset up to rank end.
type sorted struct {
	input         scan.Plan
	keys          []Key
	columns       []*expr.Column
	offset, end   int64
	useStatistics bool
}

func (s sorted) Fields() []vector.Field { return fieldsOf(s.columns) }

func fieldsOf(columns []*expr.Column) []vector.Field {
	fields := make([]vector.Field, len(columns))
	for i, column := range columns {
		fields[i] = column.Field
	}
	return fields
}

func (s sorted) Project(columns []int) scan.Plan {
	if len(columns) == 0 { // rows without columns are in every order
		return s.slice(s.input.Project(nil))
	}
	s.columns = vector.Pick(nil, s.columns, columns)
	return s
}

func (s sorted) slice(rows scan.Plan) scan.Plan {
	switch {
	case s.end != noLimit:
		return scan.Slice(rows, s.offset, s.end-s.offset)
	case s.offset > 0:
		return scan.Slice(rows, s.offset, scan.Unknown)
	}
	return rows
}

func (s sorted) Explain(ctx context.Context, run *scan.Run, report *scan.Report) error {
	if err := s.layOut().rows.Explain(ctx, run, report); err != nil {
		return err
	}
	spelled := make([]string, len(s.keys))
	for i, key := range s.keys {
		spelled[i] = key.Expr.String()
		if key.Descending {
			spelled[i] += " desc"
		}
	}
	report.Add("order", strings.Join(spelled, ", "))
	if s.offset > 0 {
		report.Add("offset", fmt.Sprint(s.offset))
	}
	if s.end != noLimit {
		report.Add("limit", fmt.Sprint(s.end-s.offset))
	}
	report.EstimatedRows = max(min(report.EstimatedRows, s.end)-s.offset, 0)
	return nil
}

func (s sorted) Parts(ctx context.Context, run *scan.Run, grain scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		if s.offset == s.end {
			return
		}
		job, err := s.sort(ctx, run)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		run.OnClose(job.set.Close)
		end, step := min(s.end, job.set.Rows()), int64(PartRows)
		if grain == scan.Slices && end > s.offset {
			step = job.sliceRows(end - s.offset)
		}
		for rank := s.offset; rank < end; rank += step {
			if !yield(job.part(rank, min(step, end-rank)), nil) {
				return
			}
		}
	}
}

// layout is the rows that a sort reads: its output columns, then any other keys.
type layout struct {
	rows       scan.Plan
	types      []*vector.Type // of the output columns
	stored     []int          // those of them that runs hold beside their keys
	byRow      bool           // these are stored as one string; see maxColumnarLeaves
	inKeys     int            // so many of the first keys are output columns that are not stored
	keys       []int          // positions among the columns of rows
	descending []bool
}

func (s sorted) layOut() layout { return newLayout(s.input, s.columns, s.keys) }

func newLayout(input scan.Plan, columns []*expr.Column, keys []Key) (l layout) {
	var names []string
	var values []expr.Expr
	for _, column := range columns {
		names, values, l.types = append(names, column.Field.Name), append(values, column), append(l.types, column.Type())
	}
	for _, key := range keys {
		value := expr.Sortable(key.Expr)
		position := slices.IndexFunc(values, func(e expr.Expr) bool { return expr.Equal(e, value) })
		if position < 0 {
			position = len(values)
			names, values = append(names, key.Expr.String()), append(values, value)
		}
		l.keys, l.descending = append(l.keys, position), append(l.descending, key.Descending)
	}
	l.rows = scan.Project(input, names, values)
	for l.inKeys < len(keys) && l.canReadBack(l.inKeys) {
		l.inKeys++
	}
	for column := range columns {
		if !slices.Contains(l.keys[:l.inKeys], column) {
			l.stored = append(l.stored, column)
		}
	}
	l.byRow = countLeaves(vector.Pick(nil, l.types, l.stored)...) > maxColumnarLeaves
	return l
}

// storedTypes returns the types of the columns that runs hold beside their keys.
func (l *layout) storedTypes() []*vector.Type {
	if l.byRow {
		return []*vector.Type{vector.BinaryType}
	}
	return vector.Pick(nil, l.types, l.stored)
}

// canReadBack reports whether a key is an output column that its sort key spells exactly and
// plainly. That of a float does not, since it has one zero and one NaN.
func (l *layout) canReadBack(key int) bool {
	column := l.keys[key]
	if column >= len(l.types) || l.descending[key] {
		return false
	}
	storage := l.types[column].Storage()
	return storage == vector.Ints || storage == vector.Strings
}
