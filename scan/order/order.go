// Package order sorts the rows of a plan: stably, with nulls last in both
// directions and NaN above every number.
//
// Each part of the input is sorted by itself, by keys of plain bytes (package
// sortkey), into runs that are kept in memory or on disk. Each part of the output
// merges its own stretch of them (package runs), so both halves are parallel.
//
// With a limit, the last of the best rows so far is a cutoff: rows behind it are
// dropped as they come, and parts whose bounds are behind it are never read.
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
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// PartRows is the number of rows in each part of a sort or an aggregate but the last.
const PartRows = 60 * vector.BatchRows

const noLimit = math.MaxInt64

// Key is something to sort by.
type Key struct {
	Expr       expr.Expr
	Descending bool
}

// Sort returns the rows of input in the order of keys.
func Sort(input scan.Plan, keys []Key) (scan.Plan, error) {
	if len(keys) == 0 {
		return nil, errors.New("a sort needs a column to sort by, as in order/a,b.desc")
	}
	for _, key := range keys {
		if !sortkey.Supports(expr.Sortable(key.Expr).Type()) {
			return nil, fmt.Errorf("sorting by %s is not supported, since there are intervals inside it", key.Expr)
		}
	}
	columns := make([]*expr.Column, len(input.Fields()))
	for i, field := range input.Fields() {
		columns[i] = &expr.Column{Index: i, Field: field}
	}
	return sorted{input: input, keys: keys, columns: columns, end: noLimit}, nil
}

// Top returns the rows of Sort from rank offset on, and at most limit of them unless that is
// scan.Unknown. It holds no more rows than that needs. With useStatistics, parts of the input
// whose bounds rule them out are not read.
func Top(input scan.Plan, keys []Key, offset, limit int64, _ bool) (scan.Plan, error) {
	plan, err := Sort(input, keys)
	if err != nil {
		return nil, err
	}
	return plan.(sorted).Slice(offset, limit), nil
}

// sorted is the rows of a sort from rank offset up to rank end.
type sorted struct {
	input       scan.Plan
	keys        []Key
	columns     []*expr.Column
	offset, end int64
}

func (s sorted) Fields() []vector.Field {
	fields := make([]vector.Field, len(s.columns))
	for i, column := range s.columns {
		fields[i] = column.Field
	}
	return fields
}

func (s sorted) Project(columns []int) scan.Plan {
	if len(columns) == 0 { // rows without columns are in every order
		return s.slice(s.input.Project(nil))
	}
	all := s.columns
	s.columns = make([]*expr.Column, len(columns))
	for i, column := range columns {
		s.columns[i] = all[column]
	}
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

func (s sorted) Filter(predicate scan.Predicate) scan.Plan {
	if s.offset > 0 || s.end != noLimit {
		return nil
	}
	predicate.Expr = expr.Replace(predicate.Expr, func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: s.columns[c.Index].Index, Path: c.Path, Field: c.Field}
	})
	s.input = scan.Filter(s.input, predicate)
	return s
}

func (s sorted) Slice(offset, limit int64) scan.Plan {
	s.offset += min(offset, s.end-s.offset)
	if limit != scan.Unknown {
		s.end = s.offset + min(limit, s.end-s.offset)
	}
	return s
}

func (s sorted) Explain(ctx context.Context, run *scan.Run, report *scan.Report) error {
	if err := s.layOut().rows.Explain(ctx, run, report); err != nil {
		return err
	}
	spelled := make([]string, len(s.keys))
	for i, key := range s.keys {
		if spelled[i] = key.Expr.String(); key.Descending {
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

func (s sorted) Parts(ctx context.Context, run *scan.Run, _ scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		if s.offset == s.end {
			return
		}
		set, err := s.sort(ctx, run)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		run.OnClose(set.Close)
		for rank, end := s.offset, min(s.end, set.Rows()); rank < end; rank += PartRows {
			if !yield(partOf(set, rank, min(PartRows, end-rank)), nil) {
				return
			}
		}
	}
}

func partOf(set *runs.Set, rank, rows int64) scan.Part {
	return scan.Part{Rows: rows, Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		return set.Read(ctx, rank, rows, emit)
	}}
}

// layout is the rows that a sort reads: its output columns, then any other keys.
type layout struct {
	rows       scan.Plan
	types      []*vector.Type // of the output columns
	keys       []int
	descending []bool
}

func (s sorted) layOut() (l layout) {
	var names []string
	var values []expr.Expr
	for _, column := range s.columns {
		names, values, l.types = append(names, column.Field.Name), append(values, column), append(l.types, column.Type())
	}
	for _, key := range s.keys {
		position, value := -1, expr.Sortable(key.Expr)
		if c, ok := value.(*expr.Column); ok && len(c.Path) == 0 {
			position = slices.IndexFunc(s.columns, func(o *expr.Column) bool { return o.Index == c.Index })
		}
		if position < 0 {
			position = len(values)
			names, values = append(names, key.Expr.String()), append(values, value)
		}
		l.keys, l.descending = append(l.keys, position), append(l.descending, key.Descending)
	}
	l.rows = scan.Project(s.input, names, values)
	return l
}
