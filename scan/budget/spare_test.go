package budget

import (
	"bytes"
	"testing"
)

func TestSpareMemoryIsCutOnceAndRefilled(t *testing.T) {
	var s spareMemory
	for round := range 2 {
		s.refill(2 * spareChunk)
		if s.cut(leastSpareCut/2) != nil || s.cut(2*spareChunk) != nil {
			t.Fatal("a small or a huge buffer was cut")
		}
		var pieces [][]byte
		for i, capacity := range []int{3 << 20, 3 << 20, 1 << 20, 512 << 10, 512 << 10} {
			piece := s.cut(capacity)
			if cap(piece) != capacity {
				t.Fatalf("round %d: piece %d has a capacity of %d", round, i, cap(piece))
			}
			copy(piece, bytes.Repeat([]byte{byte(i)}, capacity))
			pieces = append(pieces, piece)
		}
		for i, piece := range pieces {
			if bytes.Count(piece, []byte{byte(i)}) != len(piece) {
				t.Errorf("round %d: piece %d overlaps another", round, i)
			}
		}
		if s.cut(leastSpareCut) != nil {
			t.Errorf("round %d: there was more than was asked for", round)
		}
	}
}

func TestRefillingKeepsTheSpareMemoryThatWasNotUsed(t *testing.T) {
	var s spareMemory
	s.refill(2 * spareChunk)
	unused := &s.chunks[1][0]
	s.cut(leastSpareCut)
	s.refill(2 * spareChunk)
	if len(s.chunks) != 2 || &s.chunks[0][0] != unused || len(s.chunks[1]) != spareChunk {
		t.Errorf("there are %d chunks, or the unused one is gone", len(s.chunks))
	}
}
