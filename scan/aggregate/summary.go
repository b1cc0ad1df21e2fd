package aggregate

import (
	"context"
	"errors"
	"iter"
	"time"

	"prunefs/scan"
	"prunefs/scan/vector"
)

// Summary returns a row of statistics for each column of input, from one pass over it.
// Instants are spelled in zone, or in UTC if that is nil.
func Summary(_ scan.Plan, _ *time.Location) scan.Plan {
	return scan.Generate(summaryFields(), func(context.Context, *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) { yield(scan.Part{}, errors.ErrUnsupported) }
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
