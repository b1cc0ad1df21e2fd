package order

import (
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// column collects a column of a buffer. It copies a dictionary once and keeps the
// codes, which are a quarter the size of strings to hold and to put in order.
type column struct {
	entries *vector.Builder
	codes   []int32 // each row's entry, or none while rows and entries are the same

	dict      *vector.Vector // the last one copied
	dictStart int32

	coded, picked vector.Vector
}

func (c *column) append(v *vector.Vector) {
	const entriesPerRow = 8 // worth copying, given that more batches will follow
	start := int32(c.entries.Vector().Len)
	if v.Dict == nil || v.Dict != c.dict && v.Dict.Len > entriesPerRow*v.Len {
		c.entries.GrowFor(v)
		c.entries.Append(v)
		if c.dict != nil {
			c.appendCodes(start, start+int32(v.Len))
		}
		return
	}
	if c.dict == nil {
		c.appendCodes(0, start)
	}
	if v.Dict != c.dict {
		c.dict, c.dictStart = v.Dict, start
		c.entries.Append(v.Dict)
	}
	c.codes = append(c.codes, v.Codes...)
	added := c.codes[len(c.codes)-v.Len:]
	simd.Add(added, added, c.dictStart)
}

func (c *column) appendCodes(from, to int32) {
	for code := from; code < to; code++ {
		c.codes = append(c.codes, code)
	}
}

func (c *column) size() int64 { return c.entries.Size() + 4*int64(cap(c.codes)) }

func (c *column) rows() *vector.Vector {
	entries := c.entries.Vector()
	if c.dict == nil {
		return entries
	}
	c.coded = vector.Vector{Type: entries.Type, Len: len(c.codes), Dict: entries, Codes: c.codes}
	return &c.coded
}

func (c *column) reset() {
	c.entries.Rewind()
	c.codes, c.dict = c.codes[:0], nil
}
