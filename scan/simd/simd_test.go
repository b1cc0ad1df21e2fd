package simd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomCodes(r *rand.Rand, n int, limit int32) []int32 {
	codes := make([]int32, n)
	for i := range codes {
		codes[i] = r.Int32N(limit)
	}
	return codes
}

func TestAllBelowFindsOneBadValueAnywhere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 40 {
		values := randomCodes(r, n, 9)
		if !AllBelow(values, 9) {
			t.Fatalf("%v are all below 9", values)
		}
		for i := range 2 * n {
			bad := slices.Clone(values)
			if bad[i/2] = []int32{9, -1}[i%2]; AllBelow(bad, 9) {
				t.Fatalf("%v are not all from 0 up to 9", bad)
			}
		}
	}
}

func TestSelectSetBitsAndExpandMatchPlainLoops(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for n := range 1200 {
		truths := make([]int64, 1+r.IntN(600))
		for i := range truths {
			truths[i] = r.Int64N(2)
		}
		codes, present := randomCodes(r, n, int32(len(truths))), make([]uint64, n/64+1)
		var positions, expanded []int32
		for i, code := range codes {
			expanded = append(expanded, -7)
			if truths[code] == 1 {
				expanded[i] = codes[len(positions)]
				positions = append(positions, int32(i))
				present[i/64] |= 1 << (i % 64)
			}
		}
		if got := Select(make([]int32, n), codes, truths); !slices.Equal(got, positions) {
			t.Fatalf("selected %v, want %v", got, positions)
		}
		set := SetBits(make([]int32, len(positions)+8), present, -5)
		if Add(set, set, 5); !slices.Equal(set, positions) {
			t.Fatalf("the bits that are set are %v, want %v", set, positions)
		}
		got := make([]int32, n)
		if Expand(got, codes[:len(positions)], present, -7); !slices.Equal(got, expanded) {
			t.Fatalf("expanded to %v, want %v", got, expanded)
		}
	}
}

func TestJoinMatchesAppending(t *testing.T) {
	checkJoin(t, 4)
	checkJoin(t, 70)
}

func checkJoin(t *testing.T, columnCount int) {
	t.Helper()
	const rows, entries = 50, 20
	r := rand.New(rand.NewPCG(3, 3))
	text := make([]byte, 400+Stride)
	for i := range text {
		text[i] = byte(r.Uint32())
	}
	var columns []Cells
	lines := make([][]byte, rows)
	for range columnCount {
		spans, index := make([]Span, entries), randomCodes(r, rows, entries)
		for i := range spans {
			spans[i] = Span{r.Uint32N(300), 1 + r.Uint32N(Stride)}
			if i == 0 {
				spans[i].Length = 100
			}
		}
		for row, code := range index {
			lines[row] = append(lines[row], text[spans[code].Start:][:spans[code].Length]...)
		}
		columns = append(columns, Cells{&text[0], &spans[0], &index[0]})
	}
	want := bytes.Join(lines, nil)
	portable := make([]byte, len(want)+Stride)
	portable = portable[:joinPortable(portable, columns, 0, rows)]
	if got := new(Joiner).Join(make([]byte, 0, len(want)+Stride), columns, rows); !bytes.Equal(got, want) || !bytes.Equal(portable, want) {
		t.Errorf("joined %d and portably %d bytes, and not both are the %d wanted", len(got), len(portable), len(want))
	}
}

func TestRangesMatchMinAndMax(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	for round := range 3000 {
		ints, floats := make([]int64, 1+round%40), make([]float64, 1+round%40)
		for i := range ints {
			ints[i], floats[i] = int64(r.Uint64())>>r.IntN(64), r.NormFloat64()
		}
		floats[r.IntN(len(floats))] = []float64{0, math.Inf(-1), math.NaN()}[round%3]
		if low, high := Range(ints); low != slices.Min(ints) || high != slices.Max(ints) {
			t.Fatalf("%v range from %d to %d", ints, low, high)
		}
		if low, high := FloatRange(floats); !same(low, slices.Min(floats)) || !same(high, slices.Max(floats)) {
			t.Fatalf("%v range from %v to %v", floats, low, high)
		}
	}
}

func TestAddMatchesAPlainLoop(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	for n := range 40 {
		values, got := randomCodes(r, n, 1000), make([]int32, n+1)
		want := slices.Clone(got)
		for i, value := range values {
			want[i] = value - 7
		}
		if Add(got, values, -7); !slices.Equal(got, want) {
			t.Fatalf("%v less 7 gave %v", values, got)
		}
	}
}

func TestOrShiftedMatchesAPlainLoop(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	for n := range 40 {
		values, got := randomCodes(r, n, 1000), randomCodes(r, n+1, 1000)
		want := slices.Clone(got)
		for i, value := range values {
			want[i] |= value << (n % 32)
		}
		if OrShifted(got[:n], values, n%32); !slices.Equal(got, want) {
			t.Fatalf("%v shifted by %d gave %v, want %v", values, n%32, got, want)
		}
	}
}
