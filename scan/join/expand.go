// Package join holds the operators that repeat each row of their input any number of
// times, with more columns: the hash join, and unnest, which joins a row to its own list.
//
// Both keep the order of their input and its parts, so their output streams, and can be
// produced again piece by piece, as a scan's can.
package join

import (
	"context"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// layout says which columns an operator gives, out of its input's and those that it adds.
type layout struct {
	inputs  int            // how many of the fields are the input's; the added ones follow
	fields  []vector.Field // all that it could give
	columns []int          // the positions in fields of those that it does give
}

func newLayout(input scan.Plan, added ...vector.Field) layout {
	fields := slices.Concat(input.Fields(), added)
	return layout{inputs: len(input.Fields()), fields: fields, columns: scan.IndexesOf(scan.ColumnsOf(fields))}
}

func (l layout) Fields() []vector.Field { return vector.Pick(nil, l.fields, l.columns) }

func (l layout) project(columns []int) layout {
	l.columns = vector.Pick(nil, l.columns, columns)
	return l
}

// split returns the distinct input columns and added columns that the output has.
func (l layout) split() (passed, added []int) {
	sorted := slices.Compact(slices.Sorted(slices.Values(l.columns)))
	n, _ := slices.BinarySearch(sorted, l.inputs)
	for _, column := range sorted[n:] {
		added = append(added, column-l.inputs)
	}
	return sorted[:n], added
}

// read returns the plan of what the operator needs of its input: the values that it works
// from, and then the columns that it passes on.
func (l layout) read(input scan.Plan, values ...expr.Expr) scan.Plan {
	passed, _ := l.split()
	for _, c := range vector.Pick(nil, scan.ColumnsOf(l.fields), passed) {
		values = append(slices.Clip(values), c)
	}
	return scan.Project(input, make([]string, len(values)), values)
}

// An expander makes the output for each batch of one part, and is given the batch's columns
// as read returns them. It calls give any number of times, with the input row of each
// output row and the added columns that split names. Nil rows mean each input row once.
type expander func(values, passed []*vector.Vector, give func(rows []int32, added []*vector.Vector) error) error

// An expanderScope calls produce once, with the expander for one part.
type expanderScope func(ctx context.Context, produce func(context.Context, expander) error) error

// parts expands each part of a plan that read returned.
func (l layout) parts(ctx context.Context, run *scan.Run, grain scan.Grain, input scan.Plan, withExpander expanderScope) iter.Seq2[scan.Part, error] {
	passed, _ := l.split()
	values := len(input.Fields()) - len(passed)
	sorted := slices.Compact(slices.Sorted(slices.Values(l.columns)))
	// order has the position of each output column among the passed and added ones.
	order := make([]int, len(l.columns))
	for i, column := range l.columns {
		order[i], _ = slices.BinarySearch(sorted, column)
	}
	return scan.MapParts(input.Parts(ctx, run, grain), func(in scan.Part) scan.Part {
		out := scan.Part{Rows: scan.Unknown}
		if in.Origin != nil {
			out.Origin = in.Origin.Subset()
		}
		produce := func(ctx context.Context, expand expander, emit func(*vector.Batch) error) error {
			gathered := make([]vector.Vector, len(passed))
			var all []*vector.Vector
			var output vector.Batch
			return in.Produce(ctx, func(batch *vector.Batch) error {
				return expand(batch.Columns[:values], batch.Columns[values:], func(rows []int32, added []*vector.Vector) error {
					output.Rows, all = batch.Rows, append(all[:0], batch.Columns[values:]...)
					if rows != nil {
						output.Rows = len(rows)
						for i := range gathered {
							all[i] = gathered[i].Gather(all[i], rows)
						}
					}
					all = append(all, added...)
					output.Columns = vector.Pick(output.Columns, all, order)
					// One batch may expand into very many.
					if err := run.Env.Budget.Yield(ctx); err != nil {
						return err
					}
					return output.EachWithin(vector.BatchBytes, emit) // repeating long strings makes it large
				})
			})
		}
		out.Produce = func(ctx context.Context, emit func(*vector.Batch) error) error {
			return withExpander(budget.InTask(ctx), func(ctx context.Context, expand expander) error { return produce(ctx, expand, emit) })
		}
		return out
	})
}

// pairs gathers output rows, each from a row of the input and a row of something else.
type pairs struct {
	input, other []int32
	weight       int
}

// maxWeight bounds the list elements that one output batch copies, unless one row has more.
const maxWeight = 64 * vector.BatchRows

// add reports whether the pairs now make a full batch.
func (p *pairs) add(input, other int32, weight int) (full bool) {
	p.input, p.other, p.weight = append(p.input, input), append(p.other, other), p.weight+weight
	return len(p.input) == vector.BatchRows || p.weight >= maxWeight
}

func (p *pairs) reset() { p.input, p.other, p.weight = p.input[:0], p.other[:0], 0 }

// weigh returns the list elements in some rows of some columns, which are copied each time
// that the rows are repeated. Flat values weigh nothing.
func weigh(columns []*vector.Vector, from, to int32) (elements int) {
	for _, v := range columns {
		switch {
		case v.Type.Storage() != vector.Nested:
		case v.Type.Kind == vector.Struct:
			elements += weigh(v.Children, from, to)
		default:
			first, last := v.Offsets[from], v.Offsets[to]
			elements += int(last-first) + weigh(v.Children, first, last)
		}
	}
	return elements
}
