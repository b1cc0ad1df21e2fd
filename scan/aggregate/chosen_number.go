package aggregate

import (
	"math"
	"math/bits"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// chosenByNumber is chosenRow for the usual second argument: a number, a time, or the condition
// that first and last have. It compares words and not strings, and copies only the values that are
// still the best at the end of a batch.
type chosenByNumber struct {
	states[choice]
	valueType *vector.Type
	kind      measureKind
	texts     *bestBytes // the exact sort keys of the values, unless those are words

	flat    vector.Vector
	ranks   []int64
	leaders []int32 // the rows that were the best of their group when they came
	changed []int32 // the groups that get a new value
	text    []byte
}

// choice is the best row so far: that with the highest rank, and of those the highest precedence.
type choice struct {
	rank, precedence uint64 // no row's precedence is zero
	value, isKnown   uint64 // unless the value is in texts
}

func (c *choice) losesTo(rank, precedence uint64) bool {
	_, borrow := bits.Sub64(c.precedence, precedence, 0)
	_, borrow = bits.Sub64(c.rank, rank, borrow)
	return borrow != 0
}

func isWord(t *vector.Type) bool { return t.Storage() == vector.Ints || t.Storage() == vector.Floats }

func newChosenByNumber(valueType *vector.Type, kind measureKind) *chosenByNumber {
	c := &chosenByNumber{valueType: valueType, kind: kind}
	if !isWord(valueType) {
		c.texts = new(bestBytes)
	}
	return c
}

func (c *chosenByNumber) Resize(groups int) {
	if c.states.Resize(groups); c.texts != nil {
		c.texts.Resize(groups)
	}
}

func (c *chosenByNumber) Size() int64 {
	if c.texts == nil {
		return c.states.Size()
	}
	return c.states.Size() + c.texts.Size()
}

func (c *chosenByNumber) addEach(groups []int32, in arguments) {
	rankFlip, positionFlip := uint64(math.MaxInt64), uint64(math.MaxUint64)
	switch c.kind {
	case rowOfGreatest:
		rankFlip = signBit
	case lastRow:
		positionFlip = signBit
	}
	all, second := c.prefetched(groups), in.second.Flat(&c.flat)
	nulls, leaders := second.Nulls, c.leaders[:0]
	for row, n := range c.ranksOf(second)[:len(groups)] {
		best, rank, precedence := all.at(groups[row]), uint64(n)^rankFlip, uint64(in.position+int64(row))^positionFlip
		if best.losesTo(rank, precedence) && (len(nulls) == 0 || !nulls[row]) {
			best.rank, best.precedence, leaders = rank, precedence, append(leaders, int32(row))
		}
	}
	winners := 0
	for _, row := range leaders {
		leaders[winners] = row
		winners += vector.Bit(all.at(groups[row]).precedence == uint64(in.position+int64(row))^positionFlip)
	}
	c.leaders = leaders
	c.keepValues(groups, in.first, leaders[:winners])
}

// ranksOf returns integers that ascend as the values of a flat vector do.
func (c *chosenByNumber) ranksOf(v *vector.Vector) []int64 {
	if v.Type.Storage() == vector.Ints {
		return v.Ints
	}
	c.ranks = vector.Resize(c.ranks, v.Len)
	for i, f := range v.Floats[:v.Len] {
		c.ranks[i] = sortkey.FloatKey(f)
	}
	return c.ranks
}

func (c *chosenByNumber) keepValues(groups []int32, v *vector.Vector, rows []int32) {
	if c.texts != nil {
		c.changed = vector.Pick(c.changed, groups, rows)
		c.texts.prefetch(c.changed)
		for i, row := range rows {
			c.text = sortkey.AppendExact(c.text[:0], v, int(row))
			c.texts.set(c.changed[i], vector.AsString(c.text))
		}
		return
	}
	all, v := c.all(), v.Flat(&c.flat)
	words := wordsOf(v)
	for _, row := range rows {
		best := all.at(groups[row])
		best.value, best.isKnown = words[row], uint64(vector.Bit(len(v.Nulls) == 0 || !v.Nulls[row]))
	}
}

// wordsOf returns the memory of a flat vector's integers or floats.
func wordsOf(v *vector.Vector) []uint64 {
	if v.Type.Storage() == vector.Floats {
		return vector.Cast[uint64](v.Floats)
	}
	return vector.Cast[uint64](v.Ints)
}

func (c *chosenByNumber) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	if columns = c.states.Export(columns, groups); c.texts == nil {
		return columns
	}
	return c.texts.Export(columns, groups)
}

func (c *chosenByNumber) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	others, rest := c.imported(columns)
	all := c.prefetched(groups)
	for i, other := range others {
		if best := all.at(groups[i]); best.losesTo(other.rank, other.precedence) {
			if *best = other; c.texts != nil {
				c.texts.set(groups[i], rest[0].Strings[i])
			}
		}
	}
	return rest[vector.Bit(c.texts != nil):]
}

func (c *chosenByNumber) values(groups span) *vector.Vector {
	if c.texts != nil {
		return sortkey.Decode(c.valueType, c.texts.sortKeys(groups))
	}
	v := groups.newColumn(c.valueType)
	v.Nulls = vector.Resize(v.Nulls, v.Len)
	words := wordsOf(v)
	for i := range words {
		best := c.at(groups.from + i)
		words[i], v.Nulls[i] = best.value, best.isKnown == 0
	}
	return v
}
