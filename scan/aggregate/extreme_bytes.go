package aggregate

import (
	"unsafe"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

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

// prefetch loads the strings of some groups, if there are too many to stay in the processor's cache.
func (b *bestBytes) prefetch(groups []int32) {
	if b.Size() > simd.CacheBytes {
		simd.PrefetchSlices(b.best, groups)
	}
}

func (b *bestBytes) offerEach(groups []int32, values []string, nulls []bool) {
	b.prefetch(groups)
	for i, value := range values {
		if (len(nulls) == 0 || !nulls[i]) && b.wants(groups[i], value) {
			b.set(groups[i], value)
		}
	}
}

func (b *bestBytes) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	b.prefetch(groups)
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
