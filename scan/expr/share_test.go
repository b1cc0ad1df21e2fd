package expr

import (
	"math/rand/v2"
	"testing"

	"prunefs/scan/vector"
)

func TestACommonPartIsComputedOnce(t *testing.T) {
	rows := 0
	counted := func() Expr {
		f := &function{name: "counted", kernel: map1(func(n int64) int64 { rows++; return n })}
		return f.call(vector.Int64Type, columnOf(vector.Int64Type))
	}
	guarded := must(Case([]Expr{IsNull(columnOf(vector.Int64Type))}, []Expr{null(vector.Int64Type), counted()}))
	evaluator := NewListEvaluator([]Expr{guarded, must(Call("*", counted(), counted())), counted()})
	v := vector.Of(vector.Int64Type, vector.Value{Int: 2}, vector.Value{Int: 3})
	results, err := evaluator.Eval(&vector.Batch{Rows: 2, Columns: []*vector.Vector{v}})
	if err != nil || rows != 2 || results[0].Value(0).Int != 2 || results[1].Value(1).Int != 9 || results[2].Value(1).Int != 3 {
		t.Errorf("computed %d rows, with the error %v", rows, err)
	}
}

// Sharing must not even make an expression fail on a row that a guard keeps from it.
func TestSharingChangesNoResult(t *testing.T) {
	shared := 0
	for seed := range uint64(2000) {
		g := generator{rand.New(rand.NewPCG(seed, 8))}
		i := g.IntN(len(testTypes))
		a, b, c := g.predicate(i, 1), g.predicate(i, 0), g.predicate(i, 0)
		exprs, batch := []Expr{And(a, b), Or(c, Not(b)), oneOf(g, a, b, IsNull(a)), g.operand(i)}, g.table()
		batch.Columns[i] = oneOf(g, batch.Columns[i], g.coded(batch.Columns[i]))
		evaluator := NewListEvaluator(exprs)
		shared += len(evaluator.shared.steps)
		got, err := evaluator.Eval(batch)
		failed := false
		for j, e := range exprs {
			want, wantErr := compile(e, false).eval(input{batch: batch, n: batch.Rows})
			failed = failed || wantErr != nil
			for row := 0; err == nil && !failed && row < batch.Rows; row++ {
				if !sameValue(got[j].Value(row), want.Value(row)) {
					t.Fatalf("seed %d: row %d of %s is %v, want %v", seed, row, e, got[j].Value(row), want.Value(row))
				}
			}
		}
		if failed != (err != nil) {
			t.Fatalf("seed %d: %s fail when apart: %v; together: %v", seed, exprs, failed, err)
		}
	}
	if shared < 1000 {
		t.Errorf("only %d parts were shared", shared)
	}
}
