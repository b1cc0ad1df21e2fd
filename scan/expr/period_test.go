package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"prunefs/scan/vector"
)

func TestPeriodsOfTheClockStartAsInPackageTime(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 11))}
	origin := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	for range 3000 {
		unit := oneOf(g, vector.Seconds, vector.Millis, vector.Micros, vector.Nanos)
		typ, name := vector.TimestampType(unit, g.IntN(2) == 0), oneOf(g, "hour", "minute", "second", "millisecond")
		seconds, rest := (g.Int64N(2e9)-1e9)*oneOf[int64](g, 1, 3600)%4e9, oneOf(g, 0, int64(unit)-1, g.Int64N(int64(unit)))
		moment, ticks := time.Unix(seconds, rest*int64(vector.Nanos/unit)), vector.Of(typ, vector.Value{Int: seconds*int64(unit) + rest})
		check := func(e Expr, want time.Time) {
			if got := evaluate(t, e, ticks).Value(0).Int; got != want.UnixMicro() {
				t.Fatalf("%s of %s in %s is %s, want %s", e, moment.UTC(), typ, time.UnixMicro(got).UTC(), want.UTC())
			}
		}
		check(must(Call("date_trunc", Quoted(name), columnOf(typ))), moment.Truncate(periods[name].length))

		const width = 7 * time.Minute
		phase := origin.Sub(origin.Truncate(width))
		check(must(Call("time_bucket", Quoted("7 minutes"), columnOf(typ), Quoted(origin.Format(time.DateTime)))), moment.Add(-phase).Truncate(width).Add(phase))
	}
}

func TestAPeriodThatStartsOutsideTheMicrosecondsFails(t *testing.T) {
	for unit, ticks := range map[vector.Unit]int64{vector.Micros: math.MinInt64 + 1, vector.Seconds: math.MaxInt64/1_000_000 + 3600} {
		typ := vector.TimestampType(unit, false)
		for _, e := range []Expr{must(Call("date_trunc", Quoted("hour"), columnOf(typ))), must(Call("time_bucket", Quoted("1 hour"), columnOf(typ)))} {
			if v, err := NewEvaluator(e).Eval(&vector.Batch{Rows: 1, Columns: []*vector.Vector{vector.Of(typ, vector.Value{Int: ticks})}}); err == nil {
				t.Errorf("%s of %d in %s gives %d", e, ticks, typ, v.Value(0).Int)
			}
		}
	}
}

func TestEachRowIsBucketedFromItsOwnOrigin(t *testing.T) {
	const second = 1_000_000
	times := vector.Of(timestampType, slices.Repeat([]vector.Value{{Int: 25 * second}}, 5)...)
	origins := vector.Of(timestampType, vector.Value{Int: 3 * second}, vector.Value{Int: 3 * second}, vector.Value{}, vector.Value{Int: -2 * second}, vector.Value{Null: true})
	want := []vector.Value{{Int: 23 * second}, {Int: 23 * second}, {Int: 20 * second}, {Int: 18 * second}, {Null: true}}
	e := must(Call("time_bucket", Quoted("10 seconds"), columnOf(timestampType), &Column{Index: 1, Field: vector.Field{Name: "o", Type: timestampType}}))
	got, err := NewEvaluator(e).Eval(&vector.Batch{Rows: len(want), Columns: []*vector.Vector{times, origins}})
	if err != nil {
		t.Fatal(err)
	}
	for row := range want {
		if got.Value(row) != want[row] {
			t.Errorf("row %d starts at %+v, want %+v", row, got.Value(row), want[row])
		}
	}
}
