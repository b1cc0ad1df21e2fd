package encode

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"prunefs/scan"
	"prunefs/scan/vector"
)

func TestAlignedCountsWideCharactersAndEscapesControls(t *testing.T) {
	numbers := vector.Of(vector.Int32Type, vector.Value{Int: -12345}, vector.Value{Null: true}, vector.Value{}, vector.Value{Int: 7})
	plan := planOf([]string{"city", "n", "note\n"},
		texts("東京都", "e\u0301", "<null>", "👍🏽"), numbers, texts("\x1b[2J", "a\tb", "\u202e\xff", "<null>"))
	want := `city         n  note\n
東京都  -12345  \x1B[2J
` + "e\u0301" + `         NULL  a\tb
NULL         0  \u202E\xFF
👍🏽           7  NULL
`
	if got := contentOf(t, Aligned(t.Context(), newRun(), plan, nil)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAlignedTakesWidthsFromTheFirstRowsWhateverTheParts(t *testing.T) {
	values := slices.Repeat([]string{"a"}, 3000)
	values[measuredRows-1], values[measuredRows] = "last", "too late"
	column := texts(values...)
	for _, size := range []int{7, 1000, 3000} {
		var passes atomic.Int32
		fields := []vector.Field{{Name: "x", Type: column.Type}, {Name: "y", Type: column.Type}}
		plan := scan.Generate(fields, func(_ context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
			return func(yield func(scan.Part, error) bool) {
				passes.Add(1)
				for at := 0; at < column.Len; at += size {
					rows, none := column.Slice(at, min(at+size, column.Len)), column.Slice(0, 0)
					if !yield(run.PartOf([]*vector.Vector{none, none}), nil) || !yield(run.PartOf([]*vector.Vector{rows, rows}), nil) {
						return
					}
				}
			}
		})
		lines := strings.Split(contentOf(t, Aligned(t.Context(), newRun(), plan, nil)), "\n")
		if len(lines) != 3002 || lines[1] != "a     a" || lines[measuredRows+1] != "too late  too late" || passes.Load() != 1 {
			t.Errorf("parts of %d: %d lines in %d passes, which start %q", size, len(lines), passes.Load(), lines[:2])
		}
	}
}
