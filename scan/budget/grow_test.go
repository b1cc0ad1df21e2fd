package budget

import (
	"bytes"
	"testing"
)

func TestSlicesThatGrowInStepLeaveLittleIdle(t *testing.T) {
	const memory, columns, step, steps = 64 << 20, 64, 1 << 10, 512
	New(1, memory)
	idle := func() (total int64) {
		for size := leastRecycled; size < step*steps; size *= 2 {
			total += freeBytes(size)
		}
		return total
	}
	before := idle()
	var grown [columns][]byte
	for range steps {
		for i := range grown {
			grown[i] = append(Grow(grown[i], step), bytes.Repeat([]byte{byte(i)}, step)...)
		}
	}
	if left := idle() - before; left > memory/8 {
		t.Errorf("%d KiB lie idle", left>>10)
	}
	for i, s := range grown {
		if bytes.Count(s, []byte{byte(i)}) != step*steps {
			t.Errorf("slice %d lost its contents", i)
		}
	}
}
