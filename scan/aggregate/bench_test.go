package aggregate

import (
	"context"
	"iter"
	"math/rand/v2"
	"testing"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

// BenchmarkPricingSummary is the aggregation of TPC-H Q1 with nothing to read or compute
// first: a million rows of one partition, in the forms that a scan gives them.
func BenchmarkPricingSummary(b *testing.B) {
	const batches = 512
	money := vector.DecimalType(15, 2)
	flag := vector.Repeat(vector.Of(vector.StringType, vector.Value{Text: "N"}), vector.BatchRows)
	numbers := func(n int, below int64) *vector.Vector {
		v := new(vector.Vector).Reset(money, n)
		for i := range v.Ints {
			v.Ints[i] = rand.Int64N(below)
		}
		return v
	}
	coded := func(entries int) *vector.Vector {
		v := &vector.Vector{Type: money, Len: vector.BatchRows, Dict: numbers(entries, 5000)}
		for range v.Len {
			v.Codes = append(v.Codes, rand.Int32N(int32(entries)))
		}
		return v
	}
	batch := &vector.Batch{Rows: vector.BatchRows, Columns: []*vector.Vector{
		flag, flag, coded(50), numbers(vector.BatchRows, 1e7), coded(11), numbers(vector.BatchRows, 1e9), numbers(vector.BatchRows, 1e11),
	}}
	table := &rowtest.Table{}
	var fields []vector.Field
	for i, column := range batch.Columns {
		table.Types = append(table.Types, column.Type)
		fields = append(fields, table.Column(i).Field)
	}
	part := scan.Part{
		Rows:   batches * vector.BatchRows,
		Bounds: func(int) expr.Bounds { return expr.Bounds{Values: flag.Dict} }, // asked of the keys only
		Produce: func(_ context.Context, emit func(*vector.Batch) error) (err error) {
			for i := 0; i < batches && err == nil; i++ {
				err = emit(batch)
			}
			return err
		},
	}
	input := scan.Generate(fields, func(context.Context, *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) { yield(part, nil) }
	})
	calls := []Call{{Func: CountAll}}
	for _, column := range []int{2, 3, 5, 6} {
		calls = append(calls, Call{Func: Sum, Arg: table.Column(column)})
	}
	for _, column := range []int{2, 3, 4} {
		calls = append(calls, Call{Func: Avg, Arg: table.Column(column)})
	}
	var results [][][]any
	for _, way := range []string{partitionedWay, hashWay} {
		plan, err := Group(input, make([]string, 2), []expr.Expr{table.Column(0), table.Column(1)}, calls, Options{UsePartitions: way == partitionedWay})
		if err != nil {
			b.Fatal(err)
		}
		env := rowtest.NewEnv(b, 1, 1<<30)
		results = append(results, rowtest.MustRead(b, env, plan))
		b.Run(way, func(b *testing.B) {
			for b.Loop() {
				rowtest.MustRead(b, env, plan)
			}
		})
	}
	rowtest.Match(b, results[0], results[1], rowtest.Identical)
}
