package simd

import (
	"sync"

	"golang.org/x/sys/cpu"
)

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasFMA

// For each mask of eight lanes, setLanes lists those that are set, and ranks says how
// many are set before each, or -1 where it is not set itself.
var setLanes, ranks = func() (setLanes, ranks [256][8]int8) {
	for mask := range 256 {
		var count int8
		for lane := range int8(8) {
			if ranks[mask][lane] = -1; mask>>lane&1 != 0 {
				setLanes[mask][count], ranks[mask][lane] = lane, count
				count++
			}
		}
	}
	return setLanes, ranks
}()

// inBlocks returns how many of n values the assembly takes.
func inBlocks(n int) int {
	if !useAVX2 {
		return 0
	}
	return n &^ 7
}

func highestBlocks(values []int32) (highest uint32, done int) {
	if done = inBlocks(len(values)); done > 0 {
		highest = highestAVX2(&values[0], done)
	}
	return highest, done
}

// truthBits holds the truths of a small dictionary in two registers, where looking up
// eight codes takes no loads.
type truthBits [64]byte

func selectBlocks(out, codes []int32, truths []int64) (selected, done int) {
	switch done = inBlocks(len(codes)); {
	case done == 0:
	case len(truths) <= min(8*len(truthBits{}), done):
		var bits truthBits
		whole := inBlocks(len(truths))
		if whole > 0 {
			packAVX2(&bits, &truths[0], whole)
		}
		for i := whole; i < len(truths); i++ {
			bits[i/8] |= byte(truths[i]) << (i % 8)
		}
		selected = selectByBitsAVX2(&out[0], &codes[0], done, &bits, &setLanes)
	default:
		selected = selectAVX2(&out[0], &codes[0], done, &truths[0], &setLanes)
	}
	return selected, done
}

func expandBlocks(dst, src []int32, present []uint64, filler int32) (used, done int) {
	if done = inBlocks(len(dst)); done > 0 {
		used = expandAVX2(&dst[0], &src[0], done, &present[0], &ranks, filler)
	}
	return used, done
}

// place is where a cell is in memory. The caller's Cells keep that alive.
type place struct{ address, length uintptr } //nolint:unused // only the assembly uses the fields

// A tile fits in the first-level cache. On the stack it would be cleared for every batch.
type tile [1024]place

var tiles = sync.Pool{New: func() any { return new(tile) }}

// joinBlocks takes a tile of rows at a time, and first lists its cells, column by
// column, in the order of output. Copying then need not wait for a chain of loads
// before each store, and the columns do not evict each other from the cache.
func joinBlocks(dst []byte, columns []Cells, from, to int) (written, done int) {
	if inBlocks(to-from) == 0 || 8*len(columns) > len(tile{}) {
		return 0, from
	}
	places := tiles.Get().(*tile)
	defer tiles.Put(places)
	for done = from; to-done >= 8; {
		rows := inBlocks(min(len(places)/len(columns), to-done))
		for i := range columns {
			locateAVX2(&places[i], len(columns), &columns[i], done, done+rows)
		}
		written += copyAVX2(&dst[written], &places[0], rows*len(columns))
		done += rows
	}
	return written, done
}

//go:noescape
func highestAVX2(values *int32, n int) uint32

//go:noescape
func selectAVX2(out, codes *int32, n int, truths *int64, lanes *[256][8]int8) int

//go:noescape
func packAVX2(bits *truthBits, truths *int64, n int)

//go:noescape
func selectByBitsAVX2(out, codes *int32, n int, bits *truthBits, lanes *[256][8]int8) int

//go:noescape
func expandAVX2(dst, src *int32, n int, present *uint64, ranks *[256][8]int8, filler int32) int

//go:noescape
func locateAVX2(places *place, step int, column *Cells, from, to int)

//go:noescape
func copyAVX2(dst *byte, places *place, n int) int
