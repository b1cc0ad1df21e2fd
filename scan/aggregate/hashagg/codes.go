package hashagg

import (
	"math"
	"math/bits"
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// lookUpFunc returns the group of each row of keys, lent until its next call.
type lookUpFunc func(keys []*vector.Vector, rows int) []int32

// groupsByCode remembers the group of each of a range of small numbers that stand for keys, so
// that each key is looked up only once.
type groupsByCode struct {
	known []int32 // a group, or unseen

	groups, firsts []int32
	picked         []*vector.Vector
}

const unseen = -1

func (g *groupsByCode) reset(codes int) {
	g.known, _ = budget.Extend(g.known[:0], codes)
	vector.Fill(g.known, unseen)
}

// find returns what lookUp would, given the code of each row.
func (g *groupsByCode) find(keys []*vector.Vector, codes []int32, lookUp lookUpFunc) []int32 {
	g.groups = vector.Pick(g.groups, g.known, codes)
	if !simd.AllBelow(g.groups, math.MaxInt32) {
		g.learn(keys, codes, lookUp)
		vector.Pick(g.groups, g.known, codes)
	}
	return g.groups
}

// learn looks up the first row of each code that is new. A branch on that would be hard to predict.
func (g *groupsByCode) learn(keys []*vector.Vector, codes []int32, lookUp lookUpFunc) {
	firsts, known, count := vector.Resize(g.firsts, len(codes)), g.known, 0
	for row, code := range codes {
		group := known[code]
		firsts[count], known[code] = int32(row), max(group, 0)
		count += int(uint32(group) >> 31)
	}
	g.firsts = firsts[:count]
	for len(g.picked) < len(keys) {
		g.picked = append(g.picked, new(vector.Vector))
	}
	for i, key := range keys {
		g.picked[i].Gather(key, g.firsts)
	}
	for i, group := range lookUp(g.picked, count) {
		known[codes[firsts[i]]] = group
	}
}

// codeCache finds the groups of one key by its dictionary codes, while the same dictionary keeps
// coming. Small integers, such as booleans, hours and years, are their own codes.
type codeCache struct {
	dict   *vector.Vector // or smallIntegers
	byCode groupsByCode
	codes  []int32
}

// maxEntries is the size of a dictionary at which too few codes would come twice to repay the cache.
const maxEntries = 1 << 16

// smallIntegers stands for a dictionary of those from 0 up to smallLimit, and then a null.
var smallIntegers = &vector.Vector{Len: smallLimit + 1}

const smallLimit = 1 << 12

// mayHaveCodes judges a key by its dictionary or its first row.
func mayHaveCodes(v *vector.Vector) bool {
	return hasSmallDictionary(v) || v.Dict == nil && v.Type.Storage() == vector.Ints && v.Len > 0 && uint64(v.Ints[0]) < smallLimit
}

func hasSmallDictionary(v *vector.Vector) bool { return v.Dict != nil && v.Dict.Len <= maxEntries }

func (c *codeCache) forget() { c.dict = nil }

// find returns what lookUp would.
func (c *codeCache) find(key *vector.Vector, lookUp lookUpFunc) []int32 {
	keys, dict, codes := []*vector.Vector{key}, key.Dict, key.Codes
	if !mayHaveCodes(key) || dict == nil && !c.takeAsCodes(key) {
		return lookUp(keys, key.Len)
	}
	if dict == nil {
		dict, codes = smallIntegers, c.codes
	}
	if dict != c.dict {
		c.dict = dict
		c.byCode.reset(dict.Len)
	}
	return c.byCode.find(keys, codes, lookUp)
}

// takeAsCodes sets c.codes to flat integers, and reports whether they are all small.
func (c *codeCache) takeAsCodes(v *vector.Vector) bool {
	if low, high := simd.Range(v.Ints[:v.Len]); low < 0 || high >= smallLimit {
		return false
	}
	c.codes = vector.Resize(c.codes, v.Len)
	simd.NarrowInts(c.codes, v.Ints[:v.Len])
	for i, isNull := range v.Nulls {
		c.codes[i] = max(c.codes[i], smallLimit*int32(vector.Bit(isNull)))
	}
	return true
}

// combinationCache finds the groups of several keys that each have few values. It numbers the
// values of each key, and puts a row's numbers side by side to make its code. Unlike a
// dictionary's codes, the numbers mean the same in every row group.
type combinationCache struct {
	numberings []numbering
	byCode     groupsByCode
	overflowed bool // the codes got too long, so it is not used any more
	codes      []int32
}

// maxCodeBits keeps what is known of the codes within the processor's cache.
const maxCodeBits = 18

// numbering numbers the distinct values of one key.
type numbering struct {
	index   *index
	encoder keyEncoder
	byCodes codeCache
}

func (n *numbering) lookUp(keys []*vector.Vector, rows int) []int32 {
	return n.index.find(n.encoder.encode(keys), rows)
}

// forget is for when the groups are gone.
func (c *combinationCache) forget() { c.byCode.reset(len(c.byCode.known)) }

func (c *combinationCache) size() int64 {
	size := int64(4 * cap(c.byCode.known))
	for i := range c.numberings {
		size += c.numberings[i].index.size() + c.numberings[i].encoder.size()
	}
	return size
}

// find returns what lookUp would.
func (c *combinationCache) find(keys []*vector.Vector, rows int, lookUp lookUpFunc) []int32 {
	if c.overflowed || !slices.ContainsFunc(keys, mayHaveCodes) {
		return lookUp(keys, rows)
	}
	for _, key := range keys[len(c.numberings):] {
		c.numberings = append(c.numberings, numbering{index: newIndex([]*vector.Type{key.Type})})
	}
	c.codes = vector.Resize(c.codes, rows)
	clear(c.codes)
	codeBits := 0
	for i, key := range keys {
		n := &c.numberings[i]
		simd.OrShifted(c.codes, n.byCodes.find(key, n.lookUp), codeBits)
		codeBits += bits.Len(uint(max(n.index.len()-1, 0)))
		if codeBits > maxCodeBits {
			*c = combinationCache{overflowed: true}
			return lookUp(keys, rows)
		}
	}
	if len(c.byCode.known) != 1<<codeBits { // some number has grown, and moved those after it
		c.byCode.reset(1 << codeBits)
	}
	return c.byCode.find(keys, c.codes, lookUp)
}
