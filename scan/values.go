package scan

import (
	"context"
	"iter"

	"prunefs/scan/vector"
)

// generated is a plan whose parts some other package makes.
type generated struct {
	fields []vector.Field
	parts  func(context.Context, *Run) iter.Seq2[Part, error]
}

// Generate returns a plan of the parts that a function makes, such as a table of metadata.
func Generate(fields []vector.Field, parts func(context.Context, *Run) iter.Seq2[Part, error]) Plan {
	return &generated{fields, parts}
}

// Values returns a plan of rows that are already in memory.
func Values(fields []vector.Field, columns []*vector.Vector) Plan {
	return Generate(fields, func(_ context.Context, run *Run) iter.Seq2[Part, error] {
		return func(yield func(Part, error) bool) { yield(run.PartOf(columns), nil) }
	})
}

func (g *generated) Fields() []vector.Field { return g.fields }

func (g *generated) Project(columns []int) Plan { return keepAfter(g, columns) }

func (g *generated) Parts(ctx context.Context, run *Run, _ Grain) iter.Seq2[Part, error] {
	return g.parts(ctx, run)
}

func (g *generated) Explain(ctx context.Context, run *Run, report *Report) error {
	report.Set("projection", fieldNames(g.fields))
	rows, err := Count(ctx, run, g)
	report.EstimatedRows = rows
	return err
}

// PartOf returns a part of whole columns, at least one, that never change.
func (r *Run) PartOf(columns []*vector.Vector) Part {
	all := &vector.Batch{Rows: columns[0].Len, Columns: columns}
	return Part{Rows: int64(all.Rows), Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		return r.Env.Budget.Work(ctx, func() error {
			for at := 0; at < all.Rows; at += vector.BatchRows {
				if err := r.Env.Budget.Yield(ctx); err != nil {
					return err
				}
				if err := emit(all.Slice(at, min(at+vector.BatchRows, all.Rows))); err != nil {
					return err
				}
			}
			return nil
		})
	}}
}

// Count returns the number of rows of a plan, and reads only what metadata leaves open.
func Count(ctx context.Context, run *Run, plan Plan) (int64, error) {
	var known, counted int64
	uncounted := func(yield func(Part, error) bool) {
		for part, err := range plan.Project(nil).Parts(ctx, run, Summaries) {
			if err == nil && part.Rows != Unknown {
				known += part.Rows
			} else if !yield(part, err) {
				return
			}
		}
	}
	for rows, err := range Ordered(ctx, run, uncounted, CountPart) {
		if err != nil {
			return 0, err
		}
		counted += rows
	}
	return known + counted, nil
}

// CountPart returns the number of rows of a part, and reads as little as it can.
func CountPart(ctx context.Context, part Part) (int64, error) {
	if part.Rows != Unknown {
		return part.Rows, nil
	}
	if part.Project != nil {
		part = part.Project(nil)
	}
	var rows int64
	err := part.Produce(ctx, func(b *vector.Batch) error {
		rows += int64(b.Rows)
		return nil
	})
	return rows, err
}

// Collect returns all the rows of a plan in memory. The caller bounds their number.
func Collect(ctx context.Context, run *Run, plan Plan) (columns []*vector.Vector, err error) {
	var builders []*vector.Builder
	for _, field := range plan.Fields() {
		builder := vector.NewBuilder(field.Type)
		builders, columns = append(builders, builder), append(columns, builder.Vector())
	}
	return columns, Consume(ctx, run, plan.Parts(ctx, run, Slices), func(batch *vector.Batch) error {
		for i, column := range batch.Columns {
			builders[i].Append(column)
		}
		return nil
	})
}
