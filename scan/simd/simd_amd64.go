package simd

import (
	"golang.org/x/sys/cpu"
)

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasFMA

// For each mask of eight lanes, setLanes lists those that are set, and ranks says how
// many are set before each, or -1 where it is not set itself.
var setLanes, ranks = func() (setLanes, ranks [256][8]int8) {
	for mask := range 256 {
		var count int8
		for lane := range int8(8) {
			ranks[mask][lane] = -1
			if mask>>lane&1 != 0 {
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
	done = inBlocks(len(values))
	if done > 0 {
		highest = highestAVX2(&values[0], done)
	}
	return highest, done
}

func rangeBlocks(values []int64) (low, high int64, done int) {
	low, high, done = values[0], values[0], inBlocks(len(values))
	if done > 0 {
		low, high = rangeAVX2(&values[0], done)
	}
	return low, high, done
}

func floatRangeBlocks(values []float64) (low, high float64, done int) {
	low, high, done = values[0], values[0], inBlocks(len(values))
	if done > 0 {
		low, high = floatRangeAVX2(&values[0], done)
	}
	return low, high, done
}

func addBlocks(dst, values []int32, addend int32) (done int) {
	done = inBlocks(len(values))
	if done > 0 {
		addAVX2(&dst[0], &values[0], done, addend)
	}
	return done
}

func orShiftedBlocks(dst, values []int32, shift int) (done int) {
	done = inBlocks(len(values))
	if done > 0 {
		orShiftedAVX2(&dst[0], &values[0], done, shift)
	}
	return done
}

func setBitsBlocks(out []int32, bitmap []uint64, first int32) (found, done int) {
	done = inBlocks(len(bitmap))
	if done > 0 {
		found = setBitsAVX2(&out[0], &bitmap[0], 64*done, &setLanes, first)
	}
	return found, done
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

func compareBlocks[T int64 | float64](out []int32, values []T, constant T, wanted Outcomes, flip int) (selected, done int) {
	if done = inBlocks(len(values)); done == 0 {
		return 0, 0
	}
	masks := outcomeMasks{less: -int64(bit(wanted&Less != 0)), equal: -int64(bit(wanted&Equal != 0)), flip: 0xFF * int64(flip)}
	switch first := any(&values[0]).(type) {
	case *int64:
		selected = compareIntsAVX2(&out[0], first, done, int64(constant), &masks, &setLanes)
	case *float64:
		selected = compareFloatsAVX2(&out[0], first, done, float64(constant), &masks, &setLanes)
	}
	return selected, done
}

type outcomeMasks struct{ less, equal, flip int64 }

func dropNegativeBlocks(values []int32) (kept, done int) {
	if done = inBlocks(len(values)); done > 0 {
		kept = dropNegativeAVX2(&values[0], done, &setLanes)
	}
	return kept, done
}

func expandBlocks(dst, src []int32, present []uint64, filler int32) (used, done int) {
	done = inBlocks(len(dst))
	if done > 0 {
		used = expandAVX2(&dst[0], &src[0], done, &present[0], &ranks, filler)
	}
	return used, done
}

// joinBlocks takes a tile of rows at a time, and first lists its cells, column by
// column, in the order of output. Copying then need not wait for a chain of loads
// before each store, and the columns do not evict each other from the cache.
func (j *Joiner) joinBlocks(dst []byte, columns []Cells, rows int) (written, done int) {
	const (
		tileCells   = 1024 // which fit in the first-level cache
		manyColumns = 48   // whose dictionaries together are seldom in the second
	)
	if cells := max(tileCells, Lanes*len(columns)); len(j.tile) < cells {
		j.tile = make([]location, cells)
	}
	for inBlocks(rows-done) > 0 {
		n := inBlocks(min(len(j.tile)/len(columns), rows-done))
		ahead := -1
		if len(columns) >= manyColumns {
			ahead = min(n, rows-done-n)
		}
		locateAVX2(&j.tile[0], &columns[0], len(columns), done, done+n, ahead)
		written += copyAVX2(&dst[written], &j.tile[0], n*len(columns))
		done += n
	}
	return written, done
}

//go:noescape
func highestAVX2(values *int32, n int) uint32

//go:noescape
func rangeAVX2(values *int64, n int) (low, high int64)

//go:noescape
func floatRangeAVX2(values *float64, n int) (low, high float64)

//go:noescape
func addAVX2(dst, values *int32, n int, addend int32)

//go:noescape
func orShiftedAVX2(dst, values *int32, n, shift int)

//go:noescape
func setBitsAVX2(out *int32, bitmap *uint64, n int, lanes *[256][8]int8, first int32) int

//go:noescape
func selectAVX2(out, codes *int32, n int, truths *int64, lanes *[256][8]int8) int

//go:noescape
func compareIntsAVX2(out *int32, values *int64, n int, constant int64, masks *outcomeMasks, lanes *[256][8]int8) int

//go:noescape
func compareFloatsAVX2(out *int32, values *float64, n int, constant float64, masks *outcomeMasks, lanes *[256][8]int8) int

//go:noescape
func dropNegativeAVX2(values *int32, n int, lanes *[256][8]int8) int

//go:noescape
func packAVX2(bits *truthBits, truths *int64, n int)

//go:noescape
func selectByBitsAVX2(out, codes *int32, n int, bits *truthBits, lanes *[256][8]int8) int

//go:noescape
func expandAVX2(dst, src *int32, n int, present *uint64, ranks *[256][8]int8, filler int32) int

// locateAVX2 also prefetches the cells, and the spans so many rows ahead, unless that is negative.
//
//go:noescape
func locateAVX2(tile *location, columns *Cells, count, from, to, ahead int)

//go:noescape
func copyAVX2(dst *byte, tile *location, n int) int
