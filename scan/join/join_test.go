package join

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

// checkJoin joins two tables on their first columns, and holds the rows against a naive join's.
func checkJoin(t *testing.T, types []*vector.Type, keys int, left, right [][]any, outer bool) {
	t.Helper()
	ours := &rowtest.Table{Types: types, Parts: slices.Collect(slices.Chunk(left, 1+len(left)/3))}
	theirs := &rowtest.Table{Types: types, Parts: slices.Collect(slices.Chunk(right, 1+len(right)/3))}
	spec := Spec{Left: ours.Plan(), Right: theirs.Plan(), Outer: outer}
	for i := range types {
		if i < keys {
			spec.LeftKeys, spec.RightKeys = append(spec.LeftKeys, ours.Column(i)), append(spec.RightKeys, theirs.Column(i))
		} else {
			spec.Added = append(spec.Added, theirs.Column(i))
		}
	}
	run := scan.NewRun(rowtest.NewEnv(t, 2, 1<<30))
	defer run.Close()
	columns, err := scan.Collect(t.Context(), run, New(spec))
	if err != nil {
		t.Fatal(err)
	}
	got := make([][]any, columns[0].Len)
	for row := range got {
		for _, column := range columns {
			got[row] = append(got[row], rowtest.At(column, row))
		}
	}
	rowtest.Match(t, got, naiveJoin(left, right, keys, outer), rowtest.Identical)
}

func naiveJoin(left, right [][]any, keys int, outer bool) (joined [][]any) {
	byKeys := func(a, b []any) int { return slices.CompareFunc(a[:keys], b[:keys], rowtest.Compare) }
	right = slices.SortedStableFunc(slices.Values(right), byKeys)
	for _, row := range left {
		before := len(joined)
		at, _ := slices.BinarySearchFunc(right, row, byKeys)
		for ; at < len(right) && byKeys(right[at], row) == 0 && !slices.Contains(row[:keys], nil); at++ {
			joined = append(joined, slices.Concat(row, right[at][keys:]))
		}
		if outer && len(joined) == before {
			joined = append(joined, slices.Concat(row, make([]any, len(row)-keys)))
		}
	}
	return joined
}

func TestJoinMatchesNaiveModel(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 16))
			keys := 1 + r.IntN(3)
			var types []*vector.Type
			for len(types) < keys+2 {
				if typ := rowtest.RandomType(r); len(types) >= keys || typ.Storage() != vector.Nested {
					types = append(types, typ)
				}
			}
			rows := rowtest.RandomRows(r, types, 700)
			many, few := rows[r.IntN(40):], rows[:r.IntN(40)]
			if r.IntN(2) == 0 {
				many, few = few, many
			}
			checkJoin(t, types, keys, many, few, r.IntN(2) == 0)
		})
	}
}

// A large right side has its columns gathered, or coded if they have few values.
func TestLargeRightSide(t *testing.T) {
	const rows = 2*maxDictionaryRows + 100
	types := []*vector.Type{vector.Int64Type, vector.StringType, vector.StringType, vector.Float64Type, vector.Int64Type}
	for _, spacing := range []int{1, 1_000_003} { // of the keys, which are then dense or hashed
		nulls := make([]any, len(types)) // a null key holds a zero, which is a key too
		left, right := [][]any{nulls}, [][]any{nulls}
		for i := range rows {
			row := []any{int64(i * spacing), []any{"north", "", nil, "south"}[i%4], fmt.Sprint("name ", i), float64(i), int64(-i)}
			if i%11 == 0 {
				row[2], row[3] = nil, nil
			}
			right = append(right, row)
			if i%3 == 0 {
				left = append(left, []any{int64((i*7919%(rows+500) - 200) * spacing), nil, nil, nil, int64(i)})
			}
		}
		checkJoin(t, types, 1, left, right, false)
		checkJoin(t, types, 1, left, right, true)
	}
}
