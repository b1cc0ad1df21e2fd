package text

import (
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Column is a ColumnAppender with the null and the suffix that it is to write.
type Column struct {
	Cells        ColumnAppender
	Null, Suffix string
}

const spanSize = 8 // of a simd.Span

// estimateSize returns about how much memory the cells of some rows take.
func (c *Column) estimateSize(v *vector.Vector, from, to int) int {
	return EstimateSize(v, from, to) + (to-from)*(len(c.Null)+len(c.Suffix)+spanSize)
}

// Rows writes rows that are an opening and then a cell of each of some columns: the lines of a
// file, or structs, or the entries of maps. It formats a column at a time, which is faster than
// a value at a time, and then joins the cells. Each goroutine needs its own.
//
// Format takes scratch memory, and Release, which must follow, gives it back. So nested values
// hold only as many buffers as they are deep.
type Rows struct {
	opening      string
	columns      []Column
	dictionaries []dictionaryCells
	cache        *Cache

	count    int  // of the rows formatted
	hasNulls bool // in a column with no cached dictionary
	// The text, and where each cell lies in it, of the columns that have no cached dictionary.
	text  []byte
	spans []simd.Span
	codes [][]int32 // of those that have one, by column

	joinedSpans      []simd.Span
	cells            []simd.Cells
	sliced, gathered vector.Vector
}

// NewRows caches dictionaries if the Style has a Cache.
func (s Style) NewRows(opening string, columns ...Column) *Rows {
	return &Rows{
		opening: opening, columns: columns, cache: s.Cache,
		dictionaries: make([]dictionaryCells, len(columns)), codes: make([][]int32, len(columns)),
	}
}

func (r *Rows) setSuffix(column int, suffix string) {
	if r.columns[column].Suffix != suffix {
		r.columns[column].Suffix, r.dictionaries[column].dict = suffix, new(vector.Vector) // so that none matches
	}
}

// ChunkSize is the EstimateSize up to which rows are best formatted at once. It keeps their text
// in the processor's cache, and still gives each column of a wide table some dozens of rows.
func (r *Rows) ChunkSize() int { return leastChunk + len(r.columns)*(2<<10) }

const leastChunk = 192 << 10

// scratchSize is a chunk's, and the room that one column asks for before it knows its text's length.
func (r *Rows) scratchSize() int { return r.ChunkSize() + leastChunk }

// EstimateSize returns about how much memory it takes to format some rows.
func (r *Rows) EstimateSize(columns []*vector.Vector, from, to int) (size int) {
	for i, v := range columns {
		if d := &r.dictionaries[i]; d.cached && d.dict == v.Dict {
			size += (to - from) * d.longest
		} else {
			size += r.columns[i].estimateSize(v, from, to)
		}
	}
	return size + (to-from)*len(r.opening)
}

// Format makes the cells of rows from up to to of any vectors, and returns the most bytes that
// Append then writes.
func (r *Rows) Format(columns []*vector.Vector, from, to int) (most int) {
	r.count, r.hasNulls = to-from, false
	r.text = append(budget.Buffer(r.scratchSize())[:0], r.opening...)
	spans := 1
	for i, v := range columns {
		d := &r.dictionaries[i]
		if d.update(&r.columns[i], v, r.count, r.cache); !d.cached {
			spans += r.count
		}
	}
	r.spans = append(budget.Grow(r.spans[:0], spans), simd.Span{Length: uint32(len(r.opening))})
	most = r.count*len(r.opening) + simd.Stride
	for i, v := range columns {
		c, d := &r.columns[i], &r.dictionaries[i]
		if d.cached {
			r.codes[i] = v.Codes[from:to]
			most += r.count * d.longest
			continue
		}
		v = v.SliceInto(&r.sliced, from, to).Flat(&r.gathered)
		r.spans = r.spans[:len(r.spans)+r.count]
		r.text = c.Cells(r.text, r.spans[len(r.spans)-r.count:], v, c.Null, c.Suffix)
		if len(v.Nulls) > 0 { // those rows may share a cell
			most, r.hasNulls = most+r.count*(len(c.Null)+len(c.Suffix)), true
		}
	}
	r.text = slices.Grow(r.text, simd.Stride)
	return most + len(r.text)
}

// Release ends the use of what Format made.
func (r *Rows) Release() {
	budget.Recycle(r.text)
	r.text, r.spans, r.joinedSpans = nil, budget.Empty(r.spans), budget.Empty(r.joinedSpans)
}

// inOrder is the index of a column that has a cell for each row, and sameCell that of one
// whose rows share a cell.
var (
	inOrder = func() (index [vector.BatchRows]int32) {
		for i := range index {
			index[i] = int32(i)
		}
		return index
	}()
	sameCell [vector.BatchRows]int32
)

var joiners budget.Pool[simd.Joiner]

// Append appends the rows to a slice that has the capacity that Format returned. If spans is
// not nil, it records there where each row lies.
func (r *Rows) Append(dst []byte, spans []simd.Span) []byte {
	text, joiner := &r.text[:1][0], joiners.TakeOrNew()
	defer joiners.Put(joiner)
	for from := 0; from < r.count; from += len(inOrder) {
		r.cells = r.cells[:0]
		if r.opening != "" {
			r.cells = append(r.cells, simd.Cells{Text: text, Spans: &r.spans[0], Index: &sameCell[0]})
		}
		first := 1 + from
		for i := range r.columns {
			if d := &r.dictionaries[i]; d.cached {
				r.cells = append(r.cells, simd.Cells{Text: &d.text[:1][0], Spans: &d.spans[0], Index: &r.codes[i][from]})
			} else {
				r.cells = append(r.cells, simd.Cells{Text: text, Spans: &r.spans[first], Index: &inOrder[0]})
				first += r.count
			}
		}
		rows := min(r.count-from, len(inOrder))
		if spans != nil {
			simd.Measure(spans[from:][:rows], len(dst), r.cells)
		}
		dst = joiner.Join(dst, r.cells, rows)
	}
	return dst
}

// Joined is Format and Append into scratch memory, which lasts until Release. The rows follow
// each other with nothing between.
func (r *Rows) Joined(columns []*vector.Vector, from, to int) (text []byte, spans []simd.Span) {
	most := r.Format(columns, from, to)
	if len(columns) == 1 && r.opening == "" && !r.dictionaries[0].cached && !r.hasNulls {
		return r.text, r.spans[1:]
	}
	r.joinedSpans, _ = budget.Extend(r.joinedSpans[:0], r.count)
	text = r.Append(budget.Buffer(max(most, r.scratchSize()))[:0], r.joinedSpans)
	budget.Recycle(r.text)
	r.text = text
	return text, r.joinedSpans
}
