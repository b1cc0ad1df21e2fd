package encode

import (
	"errors"
	"math"
	"slices"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// cells holds the text of one column of a batch: the cell of row i is spans[index[i]].
// A dictionary's cells are written when a row first uses them, and then kept. No
// cell is empty, since each ends with a separator, so a zero span is not yet written.
type cells struct {
	text    []byte // with room for a whole stride after it
	spans   []simd.Span
	index   []int32
	longest int

	value        text.Appender
	null, suffix string

	dict      *vector.Vector
	unwritten int
	missing   []int32
}

// inOrder is the index of a column that has a cell for each row.
var inOrder = appendCounting(nil, vector.BatchRows)

func appendCounting(numbers []int32, n int) []int32 {
	for i := range int32(n) {
		numbers = append(numbers, i)
	}
	return numbers
}

var errTooWide = errors.New("the text of one column in one batch of rows is past the limit of 4 GiB")

func (c *cells) set(v *vector.Vector) error {
	if v.Dict == nil {
		c.start(nil, v.Len)
		c.index = inOrder[:v.Len]
		return c.write(v, c.index)
	}
	if v.Dict != c.dict {
		c.start(v.Dict, v.Dict.Len)
		clear(c.spans)
	}
	if c.index = v.Codes; c.unwritten == 0 {
		return nil
	}
	c.findMissing()
	c.unwritten -= len(c.missing)
	return c.write(c.dict, c.missing)
}

func (c *cells) start(dict *vector.Vector, count int) {
	c.dict, c.unwritten, c.text, c.longest = dict, count, c.text[:0], 0
	c.spans = vector.Resize(c.spans, count)
}

// findMissing lists the entries to write now: those that the batch uses or, once
// writing the rest costs less than looking would, all of them.
func (c *cells) findMissing() {
	const pending = 1
	c.missing = c.missing[:0]
	if c.unwritten <= len(c.index) {
		for code, s := range c.spans {
			if s.Length == 0 {
				c.missing = append(c.missing, int32(code))
			}
		}
		return
	}
	for _, code := range c.index {
		if c.spans[code].Length == 0 {
			c.spans[code].Length = pending
			c.missing = append(c.missing, code)
		}
	}
}

func (c *cells) write(v *vector.Vector, rows []int32) error {
	out, longest, nulls := c.text, c.longest, v.Nulls
	for _, row := range rows {
		start := len(out)
		if len(nulls) > 0 && nulls[row] {
			out = append(out, c.null...)
		} else {
			out = c.value(out, v, int(row))
		}
		if len(c.suffix) == 1 {
			out = append(out, c.suffix[0])
		} else {
			out = append(out, c.suffix...)
		}
		c.spans[row], longest = simd.Span{Start: uint32(start), Length: uint32(len(out) - start)}, max(longest, len(out)-start)
	}
	if len(out) > math.MaxUint32 {
		return errTooWide
	}
	c.text, c.longest = slices.Grow(out, simd.Stride), longest
	return nil
}
