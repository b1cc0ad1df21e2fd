package vector

import (
	"slices"
	"strings"
	"testing"
)

func TestRewindKeepsABuildersBlocksAndResetDoesNot(t *testing.T) {
	b, src := NewBuilder(BinaryType), new(Vector).Reset(BinaryType, 3000)
	for round := range 4 {
		for i := range src.Strings {
			src.Strings[i] = strings.Repeat(string(rune('a'+(i+round)%26)), i%1000)
		}
		if round == 1 {
			src.Strings[1500] = strings.Repeat("z", 2*largestBlock)
		}
		b.Rewind()
		b.Append(src)
		if !slices.Equal(b.Vector().Strings, src.Strings) || b.Size() < int64(src.Size(0, src.Len)) {
			t.Fatalf("in round %d the strings differ, or a size of %d is less than theirs", round, b.Size())
		}
	}
	held := b.Size()
	allocations := testing.AllocsPerRun(10, func() {
		b.Rewind()
		b.Append(src)
	})
	if allocations > 0 || b.Size() != held {
		t.Errorf("the same rows again take %v allocations, and %d bytes after %d", allocations, b.Size(), held)
	}
	if b.Reset(); b.Size() > held/4 {
		t.Errorf("a reset leaves %d bytes of %d", b.Size(), held)
	}
}
