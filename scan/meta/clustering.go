package meta

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"sort"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/parquet"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

var clusteringFields = []vector.Field{
	column("name", textType),
	column("type", textType),
	column("row_groups", integerType),
	column("with_bounds", integerType),
	column("overlap", vector.Float64Type),
	column("sorting_helps", vector.BoolType),
}

// helpfulOverlap is the overlap from which a filter reads enough needless row groups
// for a sort to be worth its while.
const helpfulOverlap = 0.25

// clustering has a row for each column or struct field that a filter can prune by.
func clustering(snapshot *table.Snapshot) scan.Plan {
	var names []string
	var columns []expr.Expr
	for i, field := range snapshot.Fields {
		for _, c := range orderedColumns(&expr.Column{Index: i, Field: field}) {
			names, columns = append(names, c.Field.Name), append(columns, c)
		}
	}
	plan := scan.Project(filescan.Read(snapshot), names, columns)
	return scan.Generate(clusteringFields, func(ctx context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			layouts, err := layoutsOf(ctx, run, plan)
			if err != nil {
				yield(scan.Part{}, err)
				return
			}
			var parts []scan.Part
			out := newRowWriter(clusteringFields, func(columns []*vector.Vector) error {
				parts = append(parts, run.PartOf(columns))
				return nil
			})
			for i, l := range layouts {
				overlap, known := l.overlap()
				out.add(names[i], l.typ.String(), l.rowGroups, len(l.ranges), nullUnless(known, overlap),
					nullUnless(known || l.rowGroups < 2, overlap >= helpfulOverlap))
			}
			err = out.flush()
			for _, part := range parts {
				if !yield(part, err) {
					return
				}
			}
		}
	})
}

// orderedColumns returns c or the fields inside it, as far as their values have an order.
func orderedColumns(c *expr.Column) (columns []*expr.Column) {
	if c.Type().Conflict != nil {
		return nil
	}
	switch c.Type().Kind {
	case vector.List, vector.Map, vector.Null, vector.Interval:
		return nil
	case vector.Struct:
		for i := range c.Type().Fields {
			columns = append(columns, orderedColumns(c.Child(i))...)
		}
		return columns
	default:
		return []*expr.Column{c}
	}
}

// layout is the ranges of one column's values in the row groups that have bounds.
type layout struct {
	typ       *vector.Type
	rowGroups int
	ranges    []valueRange
}

type valueRange struct{ low, high vector.Value }

func layoutsOf(ctx context.Context, run *scan.Run, plan scan.Plan) ([]layout, error) {
	layouts := make([]layout, len(plan.Fields()))
	for i, field := range plan.Fields() {
		layouts[i].typ = field.Type
	}
	for part, err := range plan.Parts(ctx, run, scan.RowGroups) {
		if err != nil {
			return nil, err
		}
		for i := range layouts {
			layouts[i].rowGroups++
			if part.Bounds != nil {
				layouts[i].add(part.Bounds(i))
			}
		}
	}
	return layouts, nil
}

func (l *layout) add(b expr.Bounds) {
	if !b.HasMin || !b.HasMax {
		return
	}
	// The reader rounds up a greatest string that may have been cut short, which would
	// make row groups that hold one and the same value seem to overlap.
	if next, ok := parquet.AfterPrefix(b.Min.Text, l.typ.IsText()); b.MaxRounded && ok && next == b.Max.Text {
		b.Max = b.Min
	}
	// A bound points into its footer, which must stay free to leave the cache.
	b.Min.Text, b.Max.Text = strings.Clone(b.Min.Text), strings.Clone(b.Max.Text)
	l.ranges = append(l.ranges, valueRange{b.Min, b.Max})
}

// overlap returns the share of pairs of ranges that overlap, if there are pairs. Ranges
// that only touch do not count, so sorted rows give 0 however few values they have.
func (l *layout) overlap() (float64, bool) {
	n := len(l.ranges)
	if n < 2 {
		return 0, false
	}
	slices.SortFunc(l.ranges, func(a, b valueRange) int {
		return cmp.Or(vector.Compare(l.typ, a.low, b.low), vector.Compare(l.typ, a.high, b.high))
	})
	pairs := 0
	for i, r := range l.ranges {
		later := l.ranges[i+1:]
		pairs += sort.Search(len(later), func(j int) bool { return vector.Compare(l.typ, later[j].low, r.high) >= 0 })
	}
	const precision = 1000
	return math.Round(precision*float64(pairs)/float64(n*(n-1)/2)) / precision, true
}
