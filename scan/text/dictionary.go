package text

import (
	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Limits on the text that is cached for a dictionary.
const (
	cachedBytes   = 512 << 10 // looking up in more is as slow as formatting again
	longestCached = 256       // of an entry, since room is made as if each row had the longest
)

// Cache is the memory in which the columns of one goroutine keep the text of their
// dictionaries. It must be closed.
type Cache struct {
	room int // the bytes still free
	used []*dictionaryCells
}

// NewCache returns a Cache of a size in bytes.
func NewCache(size int) *Cache { return &Cache{room: size} }

// Close gives back the memory. The columns are not used afterwards.
func (c *Cache) Close() {
	for _, d := range c.used {
		budget.Recycle(d.text)
		budget.Empty(d.spans)
	}
}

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

// update is told of the rows of the column. It formats the entries once they have been used
// more often than there are entries, so neither a few rows nor a column with no repeats pays for that.
func (d *dictionaryCells) update(c *Column, v *vector.Vector, rows int, cache *Cache) {
	if v.Dict != d.dict {
		d.dict, d.cached, d.waiting = v.Dict, false, 0
		if v.Dict != nil && cache != nil {
			d.waiting = v.Dict.Len + v.Dict.Len/4
		}
	}
	if d.waiting <= 0 {
		return
	}
	d.waiting -= rows
	if d.waiting > 0 {
		return
	}
	cache.room += d.size()
	if size := c.estimateSize(d.dict, 0, d.dict.Len); size <= min(cachedBytes, cache.room) {
		if d.text == nil {
			cache.used = append(cache.used, d)
		}
		d.format(c, size)
	}
	cache.room -= d.size()
}

func (d *dictionaryCells) format(c *Column, size int) {
	budget.Recycle(d.text)
	d.spans, _ = budget.Extend(d.spans[:0], d.dict.Len)
	// An appender asks for room as if each value were the longest, which is far more than is worth keeping.
	scratch := budget.Buffer(size + leastChunk)
	defer budget.Recycle(scratch)
	text := c.Cells(scratch[:0], d.spans, d.dict, c.Null, c.Suffix)
	d.text = append(budget.Buffer(len(text) + simd.Stride)[:0], text...)
	d.longest = 0
	for _, span := range d.spans {
		d.longest = max(d.longest, int(span.Length))
	}
	d.cached = d.longest <= longestCached
}

func (d *dictionaryCells) size() int { return len(d.text) + spanSize*cap(d.spans) }
