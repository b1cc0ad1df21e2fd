package simd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"unsafe"

	"prunefs/scan/simd/simdtest"
)

// Prefetching has no result, so what can go wrong is a load from outside its input, or a write.
func TestPrefetchingStaysInsideItsInput(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	r := rand.New(rand.NewPCG(7, 7))
	table, lists := simdtest.Fenced(t, 64<<10), simdtest.Fenced(t, 64<<10)
	for n := range 600 {
		// Each list ends at a fence, or starts at one.
		at := func(size int) unsafe.Pointer { return unsafe.Pointer(&lists[n%2*(len(lists)-max(n, 1)*size)]) }
		rows, rowBytes := unsafe.Slice((*int32)(at(4)), n), 1<<r.IntN(7)
		for i := range rows {
			last := int32(len(table)/rowBytes - 1)
			rows[i] = []int32{0, last, r.Int32N(last), last + 1, -1, math.MaxInt32, math.MinInt32}[r.IntN(7)]
		}
		prefetchRows(table, rowBytes, rows)
		prefetchRowsPortable(table, rowBytes, rows)

		clear(lists)
		values := unsafe.Slice((*string)(at(int(unsafe.Sizeof("")))), n)
		for i := range values {
			if length := r.IntN(4) * r.IntN(100); length > 0 {
				values[i] = unsafe.String(&table[r.IntN(2)*(len(table)-length)], length)
			}
		}
		PrefetchStrings(values)
		prefetchStringsPortable(values)
		clear(lists)
	}
	if bytes.Count(table, []byte{0}) != len(table) {
		t.Error("the table was written to")
	}
}

func TestOnlyRowsThatAscendCloselyLookSequential(t *testing.T) {
	for _, c := range []struct {
		rows []int32
		want bool
	}{
		{nil, true},
		{[]int32{70, 71, 75, 76, 80}, true},
		{[]int32{70, 71, 9000, 76, 80}, false},
		{[]int32{70, 700, 7000, 70000}, false},
		{[]int32{80, 76, 75, 71, 70}, false},
	} {
		if got := lookSequential(c.rows); got != c.want {
			t.Errorf("%v: got %v", c.rows, got)
		}
	}
}
