package scan

import (
	"context"
	"iter"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// filtered tests each row that its input gives.
type filtered struct {
	input     Plan
	predicate expr.Expr
}

// Where returns the rows of a plan for which a condition is true. It skips no data.
func Where(input Plan, condition expr.Expr) Plan { return &filtered{input, condition} }

// Filter is Where, but hands the predicate to the table's scan if the columns that it
// tests come straight from there. Package logical has placed the filters that users
// write; this is also for those that an operator finds while it runs.
func Filter(input Plan, predicate Predicate) Plan {
	switch input := input.(type) {
	case TableScan:
		return input.Filter(predicate)
	case *projection:
		isComputed := func(c *expr.Column) bool {
			_, plain := input.exprs[c.Index].(*expr.Column)
			return !plain
		}
		if !slices.ContainsFunc(expr.Columns(predicate.Expr), isComputed) {
			predicate.Expr = expr.Replace(predicate.Expr, func(c *expr.Column) expr.Expr {
				return Descend(input.exprs[c.Index].(*expr.Column), c.Path)
			})
			return &projection{Filter(input.input, predicate), input.fields, input.exprs}
		}
	}
	return Where(input, predicate.Expr)
}

func (f *filtered) Fields() []vector.Field { return f.input.Fields() }

func (f *filtered) Project(columns []int) Plan {
	needed := slices.Clone(columns)
	predicate := expr.Replace(f.predicate, func(c *expr.Column) expr.Expr {
		if !slices.Contains(needed, c.Index) {
			needed = append(needed, c.Index)
		}
		return &expr.Column{Index: slices.Index(needed, c.Index), Path: c.Path, Field: c.Field}
	})
	narrowed := &filtered{f.input.Project(needed), predicate}
	if len(needed) == len(columns) {
		return narrowed
	}
	return keepAfter(narrowed, IndexesOf(ColumnsOf(narrowed.Fields()[:len(columns)])))
}

func (f *filtered) Explain(ctx context.Context, run *Run, report *Report) error {
	err := f.input.Explain(ctx, run, report)
	report.Add("later filter", f.predicate.String())
	return err
}

func (f *filtered) Parts(ctx context.Context, run *Run, grain Grain) iter.Seq2[Part, error] {
	// Sorting late moves the cuts, which Parquet and parts/ show, and tests rows that a limit might have spared.
	if input, ok := f.input.(Presorted); ok && grain == Slices && !expr.CanFail(f.predicate) {
		if late := input.SortedLate(f); late != nil {
			return late.Parts(ctx, run, grain)
		}
	}
	return MapParts(f.input.Parts(ctx, run, grain), func(in Part) Part {
		return subsetOf(in, Unknown, func(ctx context.Context, emit func(*vector.Batch) error) error {
			evaluator := expr.NewEvaluator(f.predicate)
			var out gatherer
			return in.Produce(ctx, func(batch *vector.Batch) error {
				passed, err := evaluator.Select(batch)
				if err != nil {
					return err
				}
				return out.emit(batch, passed, emit)
			})
		})
	})
}

// gatherer holds the memory for some of the rows of each batch.
type gatherer struct{ vector.Batch }

// emit hands on the given rows of a batch, unless there are none.
func (g *gatherer) emit(batch *vector.Batch, rows []int32, emit func(*vector.Batch) error) error {
	if len(rows) == 0 {
		return nil
	}
	for len(g.Columns) < len(batch.Columns) {
		g.Columns = append(g.Columns, new(vector.Vector))
	}
	g.Rows = len(rows)
	for i, column := range batch.Columns {
		g.Columns[i].Gather(column, rows)
	}
	return emit(&g.Batch)
}

// subsetOf returns a part of some of the rows of another.
func subsetOf(in Part, rows int64, produce func(context.Context, func(*vector.Batch) error) error) Part {
	out := Part{Rows: rows, Produce: produce}
	if in.Bounds != nil {
		out.Bounds = func(column int) expr.Bounds { return OfSubset(in.Bounds(column)) }
	}
	if in.Origin != nil {
		out.Origin = in.Origin.Subset()
	}
	return out
}
