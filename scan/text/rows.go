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
	opening string
	columns []columnCells
	cache   *Cache

	count    int  // of the rows formatted
	hasNulls bool // in a column with no cached dictionary
	// The text, and where each cell lies in it, of the columns that have no cached dictionary.
	text    []byte
	spans   []simd.Span
	indexes []int32 // the memory for the index of each column that is mostly null

	joinedSpans      []simd.Span
	cells            []simd.Cells
	sliced, gathered vector.Vector
	dropper          nullDropper
}

// columnCells is a Column, and where the cells of its rows are.
type columnCells struct {
	Column
	dictionary dictionaryCells
	first      int            // its first span, unless its dictionary is cached
	index      []int32        // the span of each row, from there, or nil if they are in order
	sliced     *vector.Vector // its own if it is a struct, so that those of its fields are reused
}

// NewRows caches dictionaries if the Style has a Cache.
func (s Style) NewRows(opening string, columns ...Column) *Rows {
	r := &Rows{opening: opening, columns: make([]columnCells, len(columns)), cache: s.Cache}
	for i, c := range columns {
		r.columns[i] = columnCells{Column: c, sliced: &r.sliced}
	}
	return r
}

func (r *Rows) setSuffix(column int, suffix string) {
	if c := &r.columns[column]; c.Suffix != suffix {
		c.Suffix, c.dictionary.dict = suffix, new(vector.Vector) // so that none matches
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
		if d := &r.columns[i].dictionary; d.cached && d.dict == v.Dict {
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
		c := &r.columns[i]
		if c.dictionary.update(&c.Column, v, r.count, r.cache); !c.dictionary.cached {
			spans += r.count
		}
	}
	r.spans = append(budget.Grow(r.spans[:0], spans), simd.Span{Length: uint32(len(r.opening))})
	most = r.count*len(r.opening) + simd.Stride
	for i, v := range columns {
		c := &r.columns[i]
		if c.dictionary.cached {
			c.index = v.Codes[from:to]
			most += r.count * c.dictionary.longest
			continue
		}
		if v.Type.Kind == vector.Struct && c.sliced == &r.sliced {
			c.sliced = new(vector.Vector)
		}
		v, c.first, c.index = v.SliceInto(c.sliced, from, to), len(r.spans), nil
		if isMostlyNull(v) {
			if len(r.indexes) == 0 { // room for all the columns that are left, so that no index moves
				r.indexes = budget.Grow(r.indexes, spans-c.first)
			}
			r.indexes, c.index = budget.Extend(r.indexes, r.count)
			v = r.dropper.drop(v, c.index)
		}
		v = v.Flat(&r.gathered)
		r.spans = r.spans[:c.first+v.Len]
		r.text = c.Cells(r.text, r.spans[c.first:], v, c.Null, c.Suffix)
		if c.index != nil { // the nulls share the first cell
			most, r.hasNulls = most+r.count*int(r.spans[c.first].Length), true
		} else if len(v.Nulls) > 0 { // they may share one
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
	r.indexes = budget.Empty(r.indexes)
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
		for i := range r.columns {
			c := &r.columns[i]
			switch d := &c.dictionary; {
			case d.cached:
				r.cells = append(r.cells, simd.Cells{Text: &d.text[:1][0], Spans: &d.spans[0], Index: &c.index[from]})
			case c.index != nil:
				r.cells = append(r.cells, simd.Cells{Text: text, Spans: &r.spans[c.first], Index: &c.index[from]})
			default:
				r.cells = append(r.cells, simd.Cells{Text: text, Spans: &r.spans[c.first+from], Index: &inOrder[0]})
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
	if len(columns) == 1 && r.opening == "" && !r.columns[0].dictionary.cached && !r.hasNulls {
		return r.text, r.spans[1:]
	}
	r.joinedSpans, _ = budget.Extend(r.joinedSpans[:0], r.count)
	text = r.Append(budget.Buffer(max(most, r.scratchSize()))[:0], r.joinedSpans)
	budget.Recycle(r.text)
	r.text = text
	return text, r.joinedSpans
}
