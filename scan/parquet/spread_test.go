package parquet

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpreadPutsEachValueInItsRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 16))
	for range 2000 {
		rows, share := 1+r.IntN(200), r.Float64()*r.Float64()*1.5
		defs, want, values := make([]uint8, rows), make([]int, rows), slices.Repeat([]int{-1}, rows)[:0]
		for row, surelyNull := 0, r.IntN(rows); row < rows; row++ {
			if row != surelyNull && r.Float64() > share {
				defs[row], want[row], values = 1, row+1, append(values, row+1)
			}
		}
		var f validity
		f.fromLevels(defs, 0, 1)
		for name, spread := range map[string]func([]int, []bool, *validity){"singly": spreadSingly[int], "in runs": spreadRuns[int]} {
			got, nulls := slices.Clone(values[:rows]), make([]bool, rows)
			spread(got, nulls, &f)
			if !slices.Equal(got, want) || !slices.EqualFunc(nulls, defs, func(null bool, def uint8) bool { return null == (def == 0) }) {
				t.Fatalf("%s: levels %v give %v with the nulls %v", name, defs, got, nulls)
			}
		}
	}
}
