package expr

import (
	"math/rand/v2"
	"testing"

	"prunefs/scan/vector"
)

// BenchmarkBatch times one batch of flat columns with no order in them.
func BenchmarkBatch(b *testing.B) {
	batch := &vector.Batch{Rows: vector.BatchRows}
	random := func(t *vector.Type, below int64) Expr {
		v := new(vector.Vector).Reset(t, batch.Rows)
		for row := range v.Ints {
			v.Ints[row] = rand.Int64N(below)
		}
		batch.Columns = append(batch.Columns, v)
		return &Column{Index: len(batch.Columns) - 1, Field: vector.Field{Type: t}}
	}
	money, one := vector.DecimalType(15, 2), must(Number("1"))
	price, discount, tax, ts := random(money, 1e7), random(money, 10), random(money, 10), random(timestampType, 3650*microsPerDay)
	above := func(e Expr, value string) Expr { return must(Compare(Gt, e, Quoted(value))) }
	for name, e := range map[string]Expr{
		"charge":  must(Call("*", must(Call("*", price, must(Call("-", one, discount)))), must(Call("+", one, tax)))),
		"month":   must(Call("date_trunc", Quoted("month"), ts)),
		"year":    must(Call("year", ts)),
		"date":    must(Cast(ts, vector.DateType)),
		"case":    must(Case([]Expr{above(tax, "0.04")}, []Expr{price, one})),
		"compare": above(tax, "0.04"),
		"and":     And(above(tax, "0.04"), above(discount, "0.04")),
		"or":      Or(above(tax, "0.04"), above(discount, "0.04")),
		"columns": must(Compare(Lt, tax, discount)),
	} {
		b.Run(name, func(b *testing.B) {
			for evaluator := NewEvaluator(e); b.Loop(); {
				if e.Type() == vector.BoolType {
					_, _ = evaluator.Select(batch)
				} else {
					_, _ = evaluator.Eval(batch)
				}
			}
		})
	}
}

func BenchmarkPrune(b *testing.B) {
	e := must(Compare(Gt, column(0), Quoted("5")))
	for b.Loop() {
		Prune(e, func(*Column) Bounds { return Bounds{HasMin: true} })
	}
}
