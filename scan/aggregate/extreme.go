package aggregate

import (
	"math/bits"
	"unsafe"

	"prunefs/scan/order/sortkey"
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
	for _, rank := range e.rank(in.first) {
		best = max(best, rank)
	}
	*e.all().at(group) = best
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

// bestBytes keeps the least or the greatest string that each group is offered.
type bestBytes struct {
	greatest bool
	best     [][]byte // nil for none
	bytes    int
	exported vector.Vector
}

func (b *bestBytes) Resize(groups int) {
	if groups == 0 {
		clear(b.best)
		b.bytes = 0
	}
	b.best = resized(b.best, groups)
}

func (b *bestBytes) Size() int64 { return int64(b.bytes + int(unsafe.Sizeof(b.best))*cap(b.best)) }

func (b *bestBytes) wants(group int32, value string) bool {
	best := b.best[group]
	return best == nil || b.greatest && value > string(best) || !b.greatest && value < string(best)
}

func (b *bestBytes) set(group int32, value string) {
	old := b.best[group]
	if old == nil {
		old = []byte{}
	}
	b.best[group] = append(old[:0], value...)
	b.bytes += cap(b.best[group]) - cap(old)
}

func (b *bestBytes) offerEach(groups []int32, values []string, nulls []bool) {
	for i, value := range values {
		if (len(nulls) == 0 || !nulls[i]) && b.wants(groups[i], value) {
			b.set(groups[i], value)
		}
	}
}

func (b *bestBytes) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	v := b.exported.Reset(vector.BinaryType, len(groups))
	v.Nulls = vector.Resize(v.Nulls, v.Len)
	for i, group := range groups {
		v.Strings[i], v.Nulls[i] = vector.AsString(b.best[group]), b.best[group] == nil
	}
	return append(columns, v)
}

func (b *bestBytes) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	b.offerEach(groups, columns[0].Strings, columns[0].Nulls)
	return columns[1:]
}

// sortKeys returns the strings of some groups, with the sort key of null where there is none.
func (b *bestBytes) sortKeys(groups span) []string {
	keys := make([]string, groups.len())
	for i, best := range b.best[groups.from:groups.to] {
		keys[i] = vector.AsString(best)
		if best == nil {
			keys[i] = sortkey.Null
		}
	}
	return keys
}

// bytesExtreme compares strings as they are, and nested values by their sort keys.
type bytesExtreme struct {
	bestBytes
	t *vector.Type

	encoder sortkey.Encoder
	flat    vector.Vector
}

func (e *bytesExtreme) addEach(groups []int32, in arguments) {
	v := in.first.Flat(&e.flat)
	if e.t.Storage() == vector.Strings {
		e.offerEach(groups, v.Strings, v.Nulls)
	} else {
		e.offerEach(groups, e.encoder.EncodeColumn(v), v.Nulls)
	}
}

func (e *bytesExtreme) values(groups span, counts []int64) *vector.Vector {
	if e.t.Storage() != vector.Strings {
		return sortkey.Decode(e.t, e.sortKeys(groups))
	}
	v := nullWhereEmpty(e.t, groups, counts)
	for i, best := range e.best[groups.from:groups.to] {
		v.Strings[i] = vector.AsString(best)
	}
	return v
}
