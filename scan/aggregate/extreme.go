package aggregate

import (
	"unsafe"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// extreme is an accumulator of minima or maxima.
type extreme interface {
	accumulator
	// values returns each group's extreme, given how many values it had.
	values(counts []int64) *vector.Vector
}

func newExtreme(t *vector.Type, greatest bool) extreme {
	const signBit = 1 << 63
	if storage := t.Storage(); storage != vector.Ints && storage != vector.Floats {
		return &bytesExtreme{t: t, greatest: greatest}
	}
	if greatest {
		return &numberExtreme{t: t, flip: signBit}
	}
	return &numberExtreme{t: t, flip: ^uint64(signBit)}
}

// numberExtreme flips the bits of numbers so that the one wanted is the largest,
// and zero can stand for none.
type numberExtreme struct {
	states[uint64]
	t     *vector.Type
	flip  uint64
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
	for i, null := range v.Nulls {
		ranks[i] &= uint64(oneIf(null) - 1)
	}
	return ranks
}

func (e *numberExtreme) addAll(group int32, v *vector.Vector) {
	best := e.of[group]
	for _, rank := range e.rank(v) {
		best = max(best, rank)
	}
	e.of[group] = best
}

func (e *numberExtreme) addEach(groups []int32, v *vector.Vector) {
	for i, rank := range e.rank(v) {
		if best := &e.of[groups[i]]; rank > *best {
			*best = rank
		}
	}
}

func (e *numberExtreme) merge(groups, rows []int32, columns []*vector.Vector) []*vector.Vector {
	return e.mergeBy(groups, rows, columns, func(into, from *uint64) { *into = max(*into, *from) })
}

func (e *numberExtreme) values(counts []int64) *vector.Vector {
	return perGroup(e.t, counts, func(group int) vector.Value {
		n := int64(e.of[group] ^ e.flip)
		return vector.Value{Int: n, Float: sortkey.RankedFloat(n)}
	})
}

// bytesExtreme compares strings as they are, and other values by their sort keys.
type bytesExtreme struct {
	t        *vector.Type
	greatest bool
	best     [][]byte // nil for none
	bytes    int

	encoder sortkey.Encoder
	flat    vector.Vector
	spelled []string
}

func (e *bytesExtreme) resize(groups int) { e.best = resized(e.best, groups) }

func (e *bytesExtreme) size() int64 { return int64(e.bytes + int(unsafe.Sizeof(e.best))*cap(e.best)) }

func (e *bytesExtreme) spell(v *vector.Vector) (values []string, nulls []bool) {
	v = v.Flat(&e.flat)
	if e.t.Storage() == vector.Strings {
		return v.Strings, v.Nulls
	}
	e.spelled = e.spelled[:0]
	for _, key := range e.encoder.Encode([]*vector.Vector{v}, v.Len) {
		e.spelled = append(e.spelled, vector.AsString(key))
	}
	return e.spelled, v.Nulls
}

func (e *bytesExtreme) offer(group int32, value string) {
	best := e.best[group]
	if best != nil && (e.greatest && value <= string(best) || !e.greatest && value >= string(best)) {
		return
	}
	if best == nil {
		best = []byte{}
	}
	e.best[group] = append(best[:0], value...)
	e.bytes += cap(e.best[group]) - cap(best)
}

func (e *bytesExtreme) addAll(group int32, v *vector.Vector) {
	values, nulls := e.spell(v)
	for i, value := range values {
		if len(nulls) == 0 || !nulls[i] {
			e.offer(group, value)
		}
	}
}

func (e *bytesExtreme) addEach(groups []int32, v *vector.Vector) {
	values, nulls := e.spell(v)
	e.offerEach(groups, values, nulls)
}

func (e *bytesExtreme) offerEach(groups []int32, values []string, nulls []bool) {
	for i, value := range values {
		if len(nulls) == 0 || !nulls[i] {
			e.offer(groups[i], value)
		}
	}
}

func (e *bytesExtreme) export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	v := e.flat.Reset(vector.BinaryType, len(groups))
	v.Nulls = vector.Resize(v.Nulls, v.Len)
	for i, group := range groups {
		v.Strings[i], v.Nulls[i] = vector.AsString(e.best[group]), e.best[group] == nil
	}
	return append(columns, v)
}

func (e *bytesExtreme) merge(groups, rows []int32, columns []*vector.Vector) []*vector.Vector {
	exported := e.flat.Gather(columns[0], rows)
	e.offerEach(groups, exported.Strings, exported.Nulls)
	return columns[1:]
}

func (e *bytesExtreme) values([]int64) *vector.Vector {
	all := make([]int32, len(e.best))
	for group := range all {
		all[group] = int32(group)
	}
	v := e.export(nil, all)[0]
	if e.t.Storage() == vector.Strings {
		v.Type = e.t
		return v
	}
	for i, none := range v.Nulls {
		if none {
			v.Strings[i] = sortkey.Null
		}
	}
	return sortkey.Decode(e.t, v.Strings)
}
