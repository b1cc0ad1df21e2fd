package filescan

import (
	"slices"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// virtualFields follow a table's own in the plan that Read returns.
var virtualFields = []vector.Field{
	{Name: "filename", Type: vector.StringType},
	{Name: "file_row_number", Type: vector.Int64Type},
}

// tableScan reads a table. Its outputs and filters refer to the table's fields.
type tableScan struct {
	snapshot *table.Snapshot
	fields   []vector.Field
	outputs  []*expr.Column
	filters  []scan.Predicate
	limited  bool // a limit may end the scan early
}

// Read returns the plan of a table's columns, then filename and file_row_number.
func Read(snapshot *table.Snapshot) scan.Plan {
	fields := slices.Concat(snapshot.Fields, virtualFields)
	return &tableScan{snapshot: snapshot, fields: fields, outputs: scan.ColumnsOf(fields)}
}

func (s *tableScan) Fields() []vector.Field { return s.fields }

func (s *tableScan) Project(columns []int) scan.Plan {
	kept := *s
	kept.fields, kept.outputs = vector.Pick(nil, s.fields, columns), vector.Pick(nil, s.outputs, columns)
	return &kept
}

// source returns the table's column behind a reference to an output.
func (s *tableScan) source(c *expr.Column) *expr.Column {
	return scan.Descend(s.outputs[c.Index], c.Path)
}

func (s *tableScan) Choose(fields []vector.Field, columns []*expr.Column) scan.Plan {
	chosen := *s
	chosen.fields, chosen.outputs = fields, nil
	for _, c := range columns {
		chosen.outputs = append(chosen.outputs, s.source(c))
	}
	return &chosen
}

func (s *tableScan) Filter(p scan.Predicate) scan.Plan {
	filtered := *s
	filtered.filters = slices.Clip(s.filters)
	for _, term := range expr.Conjuncts(expr.Replace(p.Expr, func(c *expr.Column) expr.Expr { return s.source(c) })) {
		filtered.filters = append(filtered.filters, scan.Predicate{Expr: term, Prune: p.Prune && !s.snapshot.IgnoreStatistics})
	}
	return &filtered
}

// layout is a scan with each column that it reads given a slot, once.
type layout struct {
	snapshot   *table.Snapshot
	slots      []*expr.Column
	outputs    []int
	filters    []*filter
	limited    bool  // a limit may end the scan early
	fetchWhole int64 // see worthFetchingWhole; 0 unless rows will be read
	backlogs   budget.Pool[backlog]
}

// filter is a term of the scan's predicate, over slots.
type filter struct {
	scan.Predicate
	slots []int
	// evaluators are kept from split to split, since a small one would spend much of its time growing their memory.
	evaluators budget.Pool[expr.Evaluator]
}

func (f *filter) takeEvaluator() *expr.Evaluator {
	if e := f.evaluators.Take(); e != nil {
		return e
	}
	return expr.NewEvaluator(f.Expr)
}

func (s *tableScan) layout() *layout {
	l := &layout{snapshot: s.snapshot, limited: s.limited}
	// Only a column's fields share its index, so this keeps wide tables linear.
	byIndex := map[int][]int{}
	slotOf := func(c *expr.Column) int {
		for _, slot := range byIndex[c.Index] {
			if l.slots[slot].Same(c) {
				return slot
			}
		}
		byIndex[c.Index] = append(byIndex[c.Index], len(l.slots))
		l.slots = append(l.slots, c)
		return len(l.slots) - 1
	}
	for _, output := range s.outputs {
		l.outputs = append(l.outputs, slotOf(output))
	}
	for _, p := range s.filters {
		p.Expr = expr.Replace(p.Expr, func(c *expr.Column) expr.Expr { return &expr.Column{Index: slotOf(c), Field: c.Field} })
		l.filters = append(l.filters, &filter{Predicate: p, slots: scan.IndexesOf(expr.Columns(p.Expr))})
	}
	return l
}

func (l *layout) isFilename(slot int) bool { return l.slots[slot].Index == len(l.snapshot.Fields) }

func (l *layout) isRowNumber(slot int) bool { return l.slots[slot].Index == len(l.snapshot.Fields)+1 }

// path returns the table's fields that lead to a slot's column.
func (l *layout) path(slot int) []vector.Field {
	c := l.slots[slot]
	path := []vector.Field{l.snapshot.Fields[c.Index]}
	for depth, i := range c.Path {
		path = append(path, path[depth].Type.Fields[i])
	}
	return path
}

// prune tries filters on the bounds of some rows. It returns those that must still be applied
// to each row, and false if no row can pass.
func prune(filters []*filter, boundsOf func(slot int) expr.Bounds) (open []*filter, possible bool) {
	byColumn := func(c *expr.Column) expr.Bounds { return boundsOf(c.Index) }
	for _, f := range filters {
		result := expr.Maybe
		if f.Prune {
			result = expr.Prune(f.Expr, byColumn)
		}
		switch result {
		case expr.None:
			return nil, false
		case expr.Maybe:
			open = append(open, f)
		}
	}
	return open, true
}

func (s *tableScan) Limited() scan.Plan {
	limited := *s
	limited.limited = true
	return &limited
}
