package hashagg

import (
	"slices"
	"strings"
	"testing"

	"prunefs/scan/vector"
)

func TestKeysWithOneHashStayApart(t *testing.T) {
	x := newIndex([]*vector.Type{vector.Int64Type, vector.BinaryType})
	x.grow(16)
	keys := []*vector.Vector{
		vector.Of(vector.Int64Type, vector.Value{}, vector.Value{Null: true}, vector.Value{Int: 1}, vector.Value{}, vector.Value{Null: true}),
		vector.Of(vector.BinaryType, vector.Value{}, vector.Value{}, vector.Value{}, vector.Value{Text: "a"}, vector.Value{}),
	}
	for range 2 {
		groups := make([]int32, 5)
		x.lookUp(new(keyEncoder).encode(keys), slices.Repeat([]uint64{42}, 5), groups)
		if !slices.Equal(groups, []int32{0, 1, 2, 3, 1}) {
			t.Fatalf("groups %v", groups)
		}
	}
}

func TestStringsThatDifferInOneByteStayApart(t *testing.T) {
	var texts []string
	for length := range 2 * maxShort {
		zeros := strings.Repeat("\x00", length)
		texts = append(texts, zeros)
		for at := range length {
			texts = append(texts, zeros[:at]+"\xff"+zeros[at+1:])
		}
	}
	for _, length := range []int{maxBlock - 1, maxBlock, maxBlock + 1, 20, 1 << placeBits, 21, 1<<placeBits + 20, 22} {
		texts = append(texts, strings.Repeat("a", length), strings.Repeat("a", length-1)+"b")
	}
	v := &vector.Vector{Type: vector.BinaryType, Len: len(texts), Strings: texts}
	rows := make([]int32, len(texts))
	for i := range rows {
		rows[i] = int32(i)
	}
	k := keyColumn{isText: true}
	k.grow(len(texts))
	keys := new(keyEncoder).encode([]*vector.Vector{v})
	for i, text := range texts {
		if len(text) > maxShort {
			keys[1].Ints[i] = longMark // as if their hashes were equal
		}
	}
	k.add(keys, rows)
	if got := k.values(new(vector.Vector), 0, len(texts)).Strings; !slices.Equal(got, texts) {
		t.Fatalf("it holds %.40q", got)
	}
	for group := range rows {
		want := slices.Delete(slices.Clone(rows), group, group+1)
		if got := k.appendUnequal(nil, keys, slices.Repeat(rows[group:group+1], len(rows))); !slices.Equal(got, want) {
			t.Errorf("%.40q differs from %d others, want %d", texts[group], len(got), len(want))
		}
	}
}
