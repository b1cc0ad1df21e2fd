package aggregate

import (
	"context"
	"iter"
	"slices"
	"time"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Summary returns a row of statistics for each column of input, and reads each column once.
// Its count leaves out nulls. Instants are spelled in zone, or in UTC if that is nil.
//
// The distinct values and the quartiles come from a sketch: they are exact for a small table,
// and otherwise estimates that are the same on every run.
func Summary(input scan.Plan, zone *time.Location) scan.Plan {
	return scan.Generate(summaryFields(), func(ctx context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			s := &summary{input: input, run: run, style: text.Style{Zone: zone}}
			columns, err := s.compute(ctx)
			if err != nil {
				yield(scan.Part{}, err)
				return
			}
			yield(run.PartOf(columns), nil)
		}
	})
}

func summaryFields() []vector.Field {
	return []vector.Field{
		{Name: "column", Type: vector.StringType},
		{Name: "type", Type: vector.StringType},
		{Name: "count", Type: vector.Int64Type},
		{Name: "nulls", Type: vector.Int64Type},
		{Name: "distinct", Type: vector.Int64Type, Nullable: true},
		{Name: "min", Type: vector.StringType, Nullable: true},
		{Name: "max", Type: vector.StringType, Nullable: true},
		{Name: "mean", Type: vector.Float64Type, Nullable: true},
		{Name: "stddev", Type: vector.Float64Type, Nullable: true},
		{Name: "q25", Type: vector.StringType, Nullable: true},
		{Name: "median", Type: vector.StringType, Nullable: true},
		{Name: "q75", Type: vector.StringType, Nullable: true},
	}
}

// summary is one execution of a Summary.
type summary struct {
	input scan.Plan
	run   *scan.Run
	style text.Style
	out   []*vector.Builder
}

// compute takes all the columns together, unless their sketches would not fit in memory.
func (s *summary) compute(ctx context.Context) ([]*vector.Vector, error) {
	var out []*vector.Vector
	for i, field := range summaryFields() {
		s.out = append(s.out, vector.NewBuilder(field.Type))
		out = append(out, s.out[i].Vector())
	}
	b, left := s.run.Env.Budget, scan.IndexesOf(scan.ColumnsOf(s.input.Fields()))
	lease := spill.StoreLease(b)
	defer lease.Release()
	width := len(left)
	for width > 1 && !lease.Cover(int64(width)*sketchBytes) {
		width = (width + 1) / 2
	}
	for columns := range slices.Chunk(left, max(width, 1)) {
		if err := s.addRows(ctx, s.input.Project(columns), vector.Pick(nil, s.input.Fields(), columns)); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// addRows adds a row for each column of a plan.
func (s *summary) addRows(ctx context.Context, plan scan.Plan, fields []vector.Field) error {
	calls := []Call{{Func: CountAll}}
	sketches := make([]*sketch, len(fields))
	for i, column := range scan.ColumnsOf(fields) {
		calls, sketches[i] = append(calls, exactStatistics(column)...), newSketch(column.Type())
	}
	// Without shortcuts, the aggregate produces every part once.
	totals, err := Group(sketched(plan, sketches), nil, nil, calls, Options{})
	if err != nil {
		return err
	}
	results, err := scan.Collect(ctx, s.run, totals)
	if err != nil {
		return err
	}
	rows, results := results[0].Ints[0], results[1:]
	for i, field := range fields {
		var exact [statisticCount]*vector.Vector
		results = results[copy(exact[:], results):]
		count, t := exact[0].Ints[0], field.Type
		row := []vector.Value{
			{Text: field.Name}, {Text: t.String()}, {Int: count}, {Int: rows - count}, sketches[i].distinct(count),
			s.spell(exact[1].Type, exact[1].Value(0)), s.spell(exact[2].Type, exact[2].Value(0)),
			exact[3].Value(0), exact[4].Value(0),
		}
		for _, fraction := range []float64{0.25, 0.5, 0.75} {
			row = append(row, s.spell(sketches[i].quantile(fraction, count)))
		}
		for column, value := range row {
			s.out[column].AppendValue(value)
		}
	}
	return nil
}

const statisticCount = 5

// exactStatistics returns the count, least, greatest, mean and standard deviation of a column.
// Those that its type lacks are null.
func exactStatistics(column *expr.Column) []Call {
	t, null := column.Type(), expr.Literal(vector.Float64Type, vector.Value{Null: true})
	ordered, summed, number := null, null, null
	if t.Storage() != vector.Nested && sortkey.Supports(t) {
		ordered = column
	}
	if t.IsNumber() {
		summed = column
		number, _ = expr.Cast(column, vector.Float64Type) // every number can be
		if t.Storage() == vector.Strings {
			summed = number
		}
	}
	return []Call{{Func: Count, Arg: column}, {Func: Min, Arg: ordered}, {Func: Max, Arg: ordered}, {Func: Avg, Arg: summed}, {Func: StddevSamp, Arg: number}}
}

func (s *summary) spell(t *vector.Type, value vector.Value) vector.Value {
	if value.Null {
		return value
	}
	return vector.Value{Text: string(s.style.Append(nil, t, value))}
}

// sketched returns the same rows, and adds each column to its sketch as they pass.
func sketched(plan scan.Plan, sketches []*sketch) scan.Plan {
	return scan.Generate(plan.Fields(), func(ctx context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return scan.MapParts(plan.Parts(ctx, run, scan.RowGroups), func(in scan.Part) scan.Part {
			produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
				var scratch sketchScratch
				return in.Produce(ctx, func(batch *vector.Batch) error {
					if err := vector.CheckRowSize(batch.Columns...); err != nil {
						return err
					}
					for i, column := range batch.Columns {
						sketches[i].add(column, &scratch)
					}
					return emit(batch)
				})
			}
			return scan.Part{Rows: in.Rows, Origin: in.Origin, Produce: produce}
		})
	})
}
