package filescan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/parquet"
)

func TestSurvivorsAreFoundFromAnyRow(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 2000 {
		rows, oneIn := 1+r.Int64N(700), 1<<r.IntN(9)
		from := r.Int64N(rows)
		window := parquet.RowRange{From: from, To: from + 1 + r.Int64N(rows-from)}
		s, want := newSurvivors(rows), []int32{}
		for row := range rows {
			if r.IntN(oneIn) > 0 {
				continue
			}
			s.add(row/100*100, selectionOf([]int32{0, int32(row % 100)}), 1, 1)
			if row >= window.From && row < window.To {
				want = append(want, int32(row-from))
			}
		}
		if got := s.offsets(make([]int32, len(want)+spareOffsets), window); !slices.Equal(got, want) {
			t.Fatalf("%v has the offsets %v, want %v", window, got, want)
		}
		for others, offset := range append(want, int32(window.To-from)) {
			if got := s.skip(window, others); got != from+int64(offset) {
				t.Fatalf("row %d follows %d others in %v, want %d", got, others, window, from+int64(offset))
			}
		}
	}
}
