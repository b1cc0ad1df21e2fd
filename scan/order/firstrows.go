package order

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"strings"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// firstRows is the hashagg.Accumulator of PerKey. For each group it keeps the sort keys and
// positions of the rows that sort first.
type firstRows struct {
	limit int64
	heaps [][]candidate // each with the row that sorts last at its root
	bytes int64

	encoder  sortkey.Encoder
	unused   []candidate // memory for new heaps
	packed   []byte
	exported vector.Vector
}

// candidate is a row that may be among the first of its group.
type candidate struct {
	word     uint64 // the start of its sort key, which decides most comparisons
	rest     string
	position int64
}

const candidateBytes = int64(unsafe.Sizeof(candidate{}))

func (c *candidate) before(other *candidate) bool {
	if c.word != other.word {
		return c.word < other.word
	}
	return cmp.Or(strings.Compare(c.rest, other.rest), cmp.Compare(c.position, other.position)) < 0
}

func newFirstRows(limit int64, descending []bool) *firstRows {
	return &firstRows{limit: limit, encoder: sortkey.Encoder{Descending: descending}}
}

func (f *firstRows) Resize(groups int) {
	if groups == 0 {
		clear(f.heaps)
		f.heaps, f.unused, f.bytes = f.heaps[:0], nil, 0
	}
	f.heaps = budget.GrowArray(f.heaps, groups-len(f.heaps))[:groups]
}

func (f *firstRows) Size() int64 {
	return f.bytes + int64(cap(f.heaps))*int64(unsafe.Sizeof(f.heaps))
}

// add offers rows to their groups, given their sort columns and the position of the first.
func (f *firstRows) add(groups []int32, columns []*vector.Vector, position int64) {
	f.prefetch(groups)
	for i, key := range f.encoder.Encode(columns, len(groups)) {
		word, heap := sortkey.Word(key, 0), f.heaps[groups[i]]
		if int64(len(heap)) < f.limit || word <= heap[0].word {
			f.offer(groups[i], candidate{word, key[min(len(key), sortkey.WordSize):], position + int64(i)})
		}
	}
}

// prefetch loads both ends of some heaps in short loops, so that the processor waits for many at once.
func (f *firstRows) prefetch(groups []int32) {
	var sum uint64
	for _, group := range groups {
		sum += uint64(len(f.heaps[group]))
	}
	for _, group := range groups {
		if heap := f.heaps[group]; len(heap) > 0 {
			sum += heap[0].word + heap[len(heap)/2].word + uint64(heap[len(heap)-1].position)
		}
	}
	runtime.KeepAlive(sum)
}

// offer keeps a copy of c if it is among the first of its group.
func (f *firstRows) offer(group int32, c candidate) {
	heap := f.heaps[group]
	full := int64(len(heap)) == f.limit
	if full && !c.before(&heap[0]) {
		return
	}
	c.rest = string([]byte(c.rest)) // unlike strings.Clone, this allocates nothing for one byte
	f.bytes += int64(len(c.rest))
	if full {
		f.bytes -= int64(len(heap[0].rest))
		replaceRoot(heap, c)
		return
	}
	if len(heap) == cap(heap) {
		heap = f.grow(heap)
	}
	f.heaps[group] = push(heap, c)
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

func push(heap []candidate, c candidate) []candidate {
	at := len(heap)
	heap = heap[:at+1]
	for ; at > 0 && heap[(at-1)/2].before(&c); at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = c
	return heap
}

func replaceRoot(heap []candidate, c candidate) {
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child].before(&heap[child+1]) {
			child++
		}
		if !c.before(&heap[child]) {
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
			packed = append(binary.AppendUvarint(packed, uint64(len(c.rest))), c.rest...)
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
			word, position := binary.LittleEndian.Uint64(packed), binary.LittleEndian.Uint64(packed[8:])
			length, size := binary.Uvarint(packed[16:])
			packed = packed[16+size:]
			f.offer(groups[i], candidate{word, vector.AsString(packed[:length]), int64(position)})
			packed = packed[length:]
		}
	}
	return columns[1:]
}

// positions returns those of each group's rows from rank offset on, in no order. It spoils the heaps.
func (f *firstRows) positions(offset int64) (positions []int64) {
	for _, heap := range f.heaps {
		for int64(len(heap)) > offset {
			positions = append(positions, heap[0].position)
			last := heap[len(heap)-1]
			heap = heap[:len(heap)-1]
			if len(heap) > 0 {
				replaceRoot(heap, last)
			}
		}
	}
	return positions
}
