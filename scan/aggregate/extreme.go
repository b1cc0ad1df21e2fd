package aggregate

import (
	"math"
	"math/bits"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// extreme is an accumulator of minima or maxima.
type extreme interface {
	accumulator
	// values returns each group's extreme, given how many values it had.
	values(groups span, counts []int64) *vector.Vector
}

func newExtreme(t *vector.Type, greatest bool) extreme {
	var flip uint64
	if !greatest {
		flip = ^flip
	}
	switch t.Storage() {
	case vector.Ints, vector.Floats:
		return &numberExtreme{t: t, flip: flip ^ signBit}
	case vector.Wides:
		return &wideExtreme{t: t, flip: flip}
	}
	return &bytesExtreme{t: t, bestBytes: bestBytes{greatest: greatest}}
}

const signBit = 1 << 63

// numberExtreme flips the bits of numbers so that the one wanted is the largest,
// and zero can stand for none.
type numberExtreme struct {
	states[uint64]
	t    *vector.Type
	flip uint64

	flat  vector.Vector
	ranks []uint64
}

func (e *numberExtreme) rank(v *vector.Vector) []uint64 {
	v = v.Flat(&e.flat)
	e.ranks = vector.Resize(e.ranks, v.Len)
	ranks, flip := e.ranks, e.flip
	if e.t.Kind == vector.Float {
		for i, f := range v.Floats {
			ranks[i] = uint64(sortkey.FloatRank(f)) ^ flip
		}
	} else {
		for i, n := range v.Ints {
			ranks[i] = uint64(n) ^ flip
		}
	}
	if firstNull(v) >= 0 {
		for i, null := range v.Nulls {
			ranks[i] &= uint64(vector.Bit(null) - 1)
		}
	}
	return ranks
}

func (e *numberExtreme) addAll(group int32, in arguments) {
	best := *e.all().at(group)
	for _, rank := range e.rank(e.candidates(in.first)) {
		best = max(best, rank)
	}
	*e.all().at(group) = best
}

// candidates returns only the least and the greatest of some values, if those are quick to find, and else them all.
func (e *numberExtreme) candidates(v *vector.Vector) *vector.Vector {
	if v.Dict != nil || v.Len == 0 || firstNull(v) >= 0 {
		return v
	}
	ends, wanted := e.flat.Reset(v.Type, 2), vector.Bit(e.flip == signBit)
	if e.t.Kind != vector.Float {
		ends.Ints[0], ends.Ints[1] = simd.Range(v.Ints[:v.Len])
		return ends
	}
	ends.Floats[0], ends.Floats[1] = simd.FloatRange(v.Floats[:v.Len])
	if f := ends.Floats[wanted]; f == 0 || math.IsNaN(f) { // only ranks put these in order
		return v
	}
	return ends
}

func (e *numberExtreme) addEach(groups []int32, in arguments) {
	all := e.prefetched(groups)
	for i, rank := range e.rank(in.first)[:len(groups)] {
		best := all.at(groups[i])
		*best = max(*best, rank)
	}
}

func (e *numberExtreme) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	all := e.prefetched(groups)
	for i, rank := range columns[0].Ints {
		best := all.at(groups[i])
		*best = max(*best, uint64(rank))
	}
	return columns[1:]
}

func (e *numberExtreme) values(groups span, counts []int64) *vector.Vector {
	v, all := nullWhereEmpty(e.t, groups, counts), e.all()
	for i, count := range counts {
		n := int64(*all.at(int32(groups.from + i))^e.flip) * min(count, 1)
		if e.t.Kind == vector.Float {
			v.Floats[i] = sortkey.RankedFloat(n)
		} else {
			v.Ints[i] = n
		}
	}
	return v
}

// wideExtreme is numberExtreme for numbers of two words.
type wideExtreme struct {
	states[wideRank]
	t    *vector.Type
	flip uint64

	flat vector.Vector
}

type wideRank struct{ low, high uint64 }

func (r *wideRank) raiseTo(other *wideRank) {
	_, borrow := bits.Sub64(r.low, other.low, 0)
	if _, borrow = bits.Sub64(r.high, other.high, borrow); borrow != 0 {
		*r = *other
	}
}

func (e *wideExtreme) addEach(groups []int32, in arguments) {
	all, v := e.prefetched(groups), in.first.Flat(&e.flat)
	for i, n := range v.Wides[:len(groups)] {
		if len(v.Nulls) == 0 || !v.Nulls[i] {
			all.at(groups[i]).raiseTo(&wideRank{n.Lo ^ e.flip, uint64(n.Hi) ^ e.flip ^ signBit})
		}
	}
}

func (e *wideExtreme) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	return e.mergeBy(groups, columns, (*wideRank).raiseTo)
}

func (e *wideExtreme) values(groups span, counts []int64) *vector.Vector {
	return perGroup(e.t, groups, counts, func(group int, _ int64) vector.Value {
		best := e.at(group)
		return vector.Value{Wide: vector.Int128{Lo: best.low ^ e.flip, Hi: int64(best.high ^ e.flip ^ signBit)}}
	})
}
