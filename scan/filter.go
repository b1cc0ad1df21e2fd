package scan

import (
	"context"
	"iter"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// filtered applies a predicate that its input could not take, such as one after a
// limit or an aggregate.
type filtered struct {
	input     Plan
	predicate expr.Expr
}

// Filter returns a plan of the rows of another that pass a predicate.
func Filter(input Plan, predicate Predicate) Plan {
	if filterer, ok := input.(Filterer); ok {
		if pushed := filterer.Filter(predicate); pushed != nil {
			return pushed
		}
	}
	return &filtered{input, predicate.Expr}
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
	return mapParts(f.input.Parts(ctx, run, grain), func(in Part) Part {
		return subsetOf(in, Unknown, func(ctx context.Context, emit func(*vector.Batch) error) error {
			evaluator := expr.NewEvaluator(f.predicate)
			out := vector.Batch{Columns: make([]*vector.Vector, len(f.Fields()))}
			for i := range out.Columns {
				out.Columns[i] = new(vector.Vector)
			}
			return in.Produce(ctx, func(batch *vector.Batch) error {
				passed, err := evaluator.Select(batch)
				if out.Rows = len(passed); err != nil || out.Rows == 0 {
					return err
				}
				for i, column := range batch.Columns {
					out.Columns[i].Gather(column, passed)
				}
				return emit(&out)
			})
		})
	})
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
