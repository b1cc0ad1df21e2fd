package vector

import (
	"strings"
	"testing"
)

func TestRowsWithinCountsEveryUseOfADictionaryInAList(t *testing.T) {
	const rows, perRow = 1000, 2*(100+ValueBytes) + ValueBytes
	elements := Repeat(Of(StringType, Value{Text: strings.Repeat("x", 100)}), 2*rows)
	list := &Vector{Type: &Type{Kind: List}, Len: rows, Children: []*Vector{elements}}
	for row := range int32(rows + 1) {
		list.Offsets = append(list.Offsets, 2*row)
	}
	for limit, want := range map[int]int{0: 1, 37*perRow - 1: 36, 37 * perRow: 37, 700 * perRow: 700, 1 << 30: rows - 5} {
		if got := RowsWithin([]*Vector{nil, list}, 5, rows, limit); got != want {
			t.Errorf("%d rows are within %d bytes, not %d", got, limit, want)
		}
	}
}

func TestARowThatSpellsOutToGigabytesIsRefused(t *testing.T) {
	entries := &Vector{Type: StringType, Len: 1, Strings: []string{string(make([]byte, 1<<20))}}
	for uses, refused := range map[int]bool{1500: false, 1600: true} {
		elements := &Vector{Type: StringType, Len: uses, Dict: entries, Codes: make([]int32, uses)}
		list := &Vector{Type: &Type{Kind: List}, Len: 1, Offsets: []int32{0, int32(uses)}, Children: []*Vector{elements}}
		if err := CheckRowSize(list); (err != nil) != refused {
			t.Errorf("a row of %d MiB gives %v", uses, err)
		}
	}
}
