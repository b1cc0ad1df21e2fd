package order

import (
	"cmp"
	"encoding/binary"
	"strings"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// firstRows is the hashagg.Accumulator of PerKey. For each group it keeps the sort keys and
// positions of the rows that sort first.
type firstRows struct {
	limit int64
	heaps [][]candidate // each with the row that sorts last at its root
	rests []string
	bytes int64

	encoder  sortkey.Encoder
	unused   []candidate // memory for new heaps
	packed   []byte
	exported vector.Vector
}

// candidate is a row that may be among the first of its group. It has no pointer for the
// collector to follow, and the start of its sort key, which is usually all of it.
type candidate struct {
	word     uint64
	next     uint32
	rest     uint32 // its place in firstRows.rests plus one, or zero if the key has no more
	position int64
}

// startBytes is how much of a key is in its candidate.
const startBytes = 12

func (f *firstRows) restOf(c *candidate) string {
	if c.rest == 0 {
		return ""
	}
	return f.rests[c.rest-1]
}

func (f *firstRows) before(a, b *candidate) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	return f.compareTied(a, f.restOf(a), b) < 0
}

// compareTied compares candidates that have one word, given the rest of the first one's key.
func (f *firstRows) compareTied(a *candidate, rest string, b *candidate) int {
	return cmp.Or(cmp.Compare(a.next, b.next), strings.Compare(rest, f.restOf(b)), cmp.Compare(a.position, b.position))
}

const candidateBytes = int64(unsafe.Sizeof(candidate{}))

func newFirstRows(limit int64, descending []bool) *firstRows {
	return &firstRows{limit: limit, encoder: sortkey.Encoder{Descending: descending}}
}

func (f *firstRows) Resize(groups int) {
	if groups == 0 {
		clear(f.heaps)
		f.heaps, f.rests, f.unused, f.bytes = f.heaps[:0], nil, nil, 0
	}
	f.heaps = budget.GrowArray(f.heaps, groups-len(f.heaps))[:groups]
}

func (f *firstRows) Size() int64 {
	return f.bytes + int64(cap(f.heaps)*int(unsafe.Sizeof(f.heaps))+cap(f.rests)*int(unsafe.Sizeof("")))
}

// add offers rows to their groups, given their sort columns and the position of the first.
func (f *firstRows) add(groups []int32, columns []*vector.Vector, position int64) {
	f.prefetch(groups)
	keys, i, step := f.encoder.Encode(columns, len(groups)), 0, 1
	// Where the latest rows are wanted of a table in order of time, each would displace the one before it.
	if last := len(keys) - 1; last > 0 && keys[last] < keys[0] {
		i, step = last, -1
	}
	for ; uint(i) < uint(len(keys)); i += step {
		key := keys[i]
		word, heap := sortkey.Word(key, 0), f.heaps[groups[i]]
		if int64(len(heap)) < f.limit || word <= heap[0].word {
			c := candidate{word: word, next: uint32(sortkey.Word(key, sortkey.WordSize) >> 32), position: position + int64(i)}
			f.offer(groups[i], c, key[min(len(key), startBytes):])
		}
	}
}

// prefetch loads both ends of some heaps.
func (f *firstRows) prefetch(groups []int32) {
	if f.Size() > simd.CacheBytes {
		simd.PrefetchSlices(f.heaps, groups)
	}
}

// offer keeps c, and a copy of the rest of its key, if it is among the first of its group.
func (f *firstRows) offer(group int32, c candidate, rest string) {
	heap := f.heaps[group]
	if int64(len(heap)) < f.limit {
		if len(heap) == cap(heap) {
			heap = f.grow(heap)
		}
		c.rest = f.keepRest(0, rest)
		f.heaps[group] = f.push(heap, c)
	} else if last := &heap[0]; c.word < last.word || c.word == last.word && f.compareTied(&c, rest, last) < 0 {
		c.rest = f.keepRest(last.rest, rest)
		f.replaceRoot(heap, c)
	}
}

// keepRest returns a candidate's place for the rest of its key. It reuses that of the one it replaces.
func (f *firstRows) keepRest(place uint32, rest string) uint32 {
	if place == 0 && rest == "" {
		return 0
	}
	if place == 0 {
		f.rests = append(f.rests, "")
		place = uint32(len(f.rests))
	}
	f.bytes += int64(len(rest) - len(f.rests[place-1]))
	f.rests[place-1] = strings.Clone(rest)
	return place
}

// grow returns a copy of a heap with more room. New heaps are cut from larger arrays, which spares
// an allocation for each group. The larger the table, the larger those are.
func (f *firstRows) grow(heap []candidate) []candidate {
	const firstSize, maxHeapsPerArray = 4, 1 << 16
	size := int(min(int64(max(2*len(heap), firstSize)), f.limit))
	if len(heap) > 0 {
		f.bytes += candidateBytes * int64(size)
		if cap(heap) > firstSize {
			f.bytes -= candidateBytes * int64(cap(heap))
		}
		return append(make([]candidate, 0, size), heap...)
	}
	if len(f.unused) < size {
		count := size * min(len(f.heaps)/8+1, maxHeapsPerArray)
		f.unused = budget.GrowArray([]candidate(nil), count)[:count]
		f.bytes += candidateBytes * int64(count)
	}
	heap, f.unused = f.unused[:0:size], f.unused[size:]
	return heap
}

func (f *firstRows) push(heap []candidate, c candidate) []candidate {
	at := len(heap)
	heap = heap[:at+1]
	for ; at > 0 && f.before(&heap[(at-1)/2], &c); at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = c
	return heap
}

func (f *firstRows) replaceRoot(heap []candidate, c candidate) {
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && f.before(&heap[child], &heap[child+1]) {
			child++
		}
		if !f.before(&c, &heap[child]) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = c
}

// Export spells each group's candidates as one string.
func (f *firstRows) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	f.exported.Reset(vector.BinaryType, len(groups))
	f.prefetch(groups)
	packed := f.packed[:0]
	for i, group := range groups {
		start := len(packed)
		for _, c := range f.heaps[group] {
			packed = binary.LittleEndian.AppendUint64(packed, c.word)
			packed = binary.LittleEndian.AppendUint64(packed, uint64(c.position))
			packed = binary.LittleEndian.AppendUint32(packed, c.next)
			rest := f.restOf(&c)
			packed = append(binary.AppendUvarint(packed, uint64(len(rest))), rest...)
		}
		f.exported.Strings[i] = vector.AsString(packed[start:])
	}
	if cap(packed) <= vector.BatchBytes {
		f.packed = packed
	}
	return append(columns, &f.exported)
}

func (f *firstRows) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	for i, s := range columns[0].Strings {
		for packed := unsafe.Slice(unsafe.StringData(s), len(s)); len(packed) > 0; {
			c := candidate{
				word: binary.LittleEndian.Uint64(packed), position: int64(binary.LittleEndian.Uint64(packed[8:])),
				next: binary.LittleEndian.Uint32(packed[16:]),
			}
			length, size := binary.Uvarint(packed[20:])
			packed = packed[20+size:]
			f.offer(groups[i], c, vector.AsString(packed[:length]))
			packed = packed[length:]
		}
	}
	return columns[1:]
}

// positions returns those of each group's rows from rank offset on, in no order. It spoils the heaps.
func (f *firstRows) positions(offset int64) []int64 {
	var count int64
	for _, heap := range f.heaps {
		count += max(int64(len(heap))-offset, 0)
	}
	positions := make([]int64, 0, count)
	for _, heap := range f.heaps {
		for int64(len(heap)) > offset {
			positions = append(positions, heap[0].position)
			last := heap[len(heap)-1]
			heap = heap[:len(heap)-1]
			if len(heap) > 0 {
				f.replaceRoot(heap, last)
			}
		}
	}
	return positions
}
