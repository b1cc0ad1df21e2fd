package encode

import (
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Limits on the text that is cached for dictionaries.
const (
	cachedBytes    = 512 << 10 // of one: looking up in more is as slow as formatting again
	allCachedBytes = 4 << 20   // of all the columns of a lineWriter
	longestCached  = 256       // of an entry, since room is made as if each row had the longest
)

// dictionaryCells caches a cell for each entry of a column's dictionary, so that its rows
// need only be copied.
type dictionaryCells struct {
	dict    *vector.Vector
	waiting int // how many more rows it takes for caching to pay
	cached  bool

	text    []byte // with room for a simd.Stride after it
	spans   []simd.Span
	longest int
}

// update is told of each vector of the column. It formats the entries once as many rows
// have used the dictionary, so a few rows never pay for a large one. It takes the memory
// for that from room.
func (d *dictionaryCells) update(c *column, v *vector.Vector, room *int) {
	if v.Dict != d.dict {
		d.dict, d.cached, d.waiting = v.Dict, false, 0
		if v.Dict != nil {
			d.waiting = v.Dict.Len
		}
	}
	if d.waiting <= 0 {
		return
	}
	d.waiting -= v.Len
	if d.waiting > 0 {
		return
	}
	*room += d.size()
	if size := c.estimateSize(d.dict, 0, d.dict.Len); size <= min(cachedBytes, *room) {
		d.format(c, size)
	}
	*room -= d.size()
}

func (d *dictionaryCells) format(c *column, size int) {
	budget.Recycle(d.text)
	d.spans = vector.Resize(d.spans, d.dict.Len)
	d.text = slices.Grow(c.cells(budget.Buffer(size)[:0], d.spans, d.dict, c.null, c.suffix), simd.Stride)
	d.longest = 0
	for _, span := range d.spans {
		d.longest = max(d.longest, int(span.Length))
	}
	d.cached = d.longest <= longestCached
}

func (d *dictionaryCells) size() int { return len(d.text) + spanSize*cap(d.spans) }
