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
	picked         gatherer
}

const unseen = -1

func (g *groupsByCode) reset(codes int) {
	g.known, _ = budget.Extend(g.known[:0], codes)
	vector.Fill(g.known, unseen)
}

// find returns what lookUp would, given the code of each row.
func (g *groupsByCode) find(keys []*vector.Vector, codes []int32, lookUp lookUpFunc) []int32 {
	g.groups = vector.PickScattered(g.groups, g.known, codes)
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
	for i, group := range lookUp(g.picked.gather(keys, g.firsts), count) {
		known[codes[firsts[i]]] = group
	}
}

// codeCache finds the groups of one key by its dictionary codes, while the same dictionary keeps
// coming. Integers in a narrow range, such as hours, years and serial numbers, are their own codes.
type codeCache struct {
	dict    *vector.Vector
	byEntry groupsByCode

	// Code 0 is a null's, and 1 that of least. The range is empty until byNumber is first used.
	least, greatest int64
	byNumber        groupsByCode
	flat            vector.Vector
	codes           []int32

	firsts, groups []int32 // of runs
	picked         vector.Vector
}

// maxEntries is the size of a dictionary at which too few codes would come twice to repay the cache.
const maxEntries = 1 << 16

// narrowRange is how many integers may be codes however few the groups are.
const narrowRange = 1 << 12

// mayHaveCodes judges a key by its dictionary or its first row.
func mayHaveCodes(v *vector.Vector) bool {
	return hasSmallDictionary(v) || v.Dict == nil && v.Type.Storage() == vector.Ints && v.Len > 0 && uint64(v.Ints[0]) < narrowRange
}

func hasSmallDictionary(v *vector.Vector) bool { return v.Dict != nil && v.Dict.Len <= maxEntries }

func (c *codeCache) forget() { c.dict, c.byNumber.known = nil, budget.Empty(c.byNumber.known) }

func (c *codeCache) size() int64 { return int64(4 * cap(c.byNumber.known)) }

// find returns what lookUp would. The more groups are likely to come again, the wider a range it takes.
func (c *codeCache) find(key *vector.Vector, groups int, lookUp lookUpFunc) []int32 {
	keys := []*vector.Vector{key}
	if hasSmallDictionary(key) {
		if key.Dict != c.dict {
			c.dict = key.Dict
			c.byEntry.reset(key.Dict.Len)
		}
		return c.byEntry.find(keys, key.Codes, lookUp)
	}
	if key.Type.Storage() == vector.Ints && key.Len > 0 {
		const rangePerGroup = 8
		keys[0] = key.Flat(&c.flat)
		if c.takeAsCodes(keys[0], max(narrowRange, rangePerGroup*uint64(groups))) {
			return c.byNumber.find(keys, c.codes, lookUp)
		}
		if comesInRuns(keys[0]) {
			return c.findRuns(keys[0], lookUp)
		}
	}
	return lookUp(keys, key.Len)
}

// comesInRuns reports, at a glance, whether most flat integers equal the one before. The hours or
// minutes of a table in order of time do.
func comesInRuns(v *vector.Vector) bool {
	const pairs = 16
	stride, equal := v.Len/pairs, 0
	for i := 0; i < pairs && stride > 1; i++ {
		equal += vector.Bit(v.Ints[i*stride] == v.Ints[i*stride+1])
	}
	return equal >= pairs*3/4 && !slices.Contains(v.Nulls, true)
}

// findRuns looks up only the first row of each run.
func (c *codeCache) findRuns(v *vector.Vector, lookUp lookUpFunc) []int32 {
	c.codes, c.firsts = vector.Resize(c.codes, v.Len), vector.Resize(c.firsts, v.Len)
	codes, firsts, count, last := c.codes[:v.Len], c.firsts, 0, ^v.Ints[0]
	for row, n := range v.Ints[:v.Len] {
		firsts[count] = int32(row)
		count += vector.Bit(n != last)
		codes[row], last = int32(count-1), n
	}
	c.groups = vector.Pick(c.groups, lookUp([]*vector.Vector{c.picked.Gather(v, firsts[:count])}, count), codes)
	return c.groups
}

// takeAsCodes sets c.codes from flat integers, unless their range would be wider than a limit.
func (c *codeCache) takeAsCodes(v *vector.Vector, limit uint64) bool {
	ints := v.Ints[:v.Len]
	if first, last := ints[0], ints[len(ints)-1]; uint64(max(first, last)-min(first, last)) >= limit {
		return false // as it is for hashes, at a glance
	}
	low, high := simd.Range(ints) // with the zeros that nulls hold
	if empty := len(c.byNumber.known) == 0; empty || low < c.least || high > c.greatest {
		// The range widens. If it cannot, it moves to a batch whose keys must repeat, as sorted ones may.
		fits, repeat := uint64(max(high, c.greatest)-min(low, c.least)) < limit, uint64(high-low) < uint64(v.Len/2)
		if !empty && (fits || !repeat) {
			low, high = min(low, c.least), max(high, c.greatest)
		}
		if uint64(high-low) >= limit || low < math.MinInt64/2 || high > math.MaxInt64/2 {
			return false
		}
		// All keys are now looked up anew, so a margin keeps that from happening often.
		margin := (high-low)/4 + 8
		c.least, c.greatest = low-margin, high+margin
		c.byNumber.reset(int(c.greatest-c.least) + 2)
	}
	c.codes = vector.Resize(c.codes, v.Len)
	simd.NarrowInts(c.codes, ints)
	simd.Add(c.codes, c.codes, 1-int32(c.least)) // the upper halves cancel out
	for i, isNull := range v.Nulls {
		c.codes[i] &= int32(vector.Bit(isNull) - 1)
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
		size += c.numberings[i].index.size() + c.numberings[i].encoder.size() + c.numberings[i].byCodes.size()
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
		simd.OrShifted(c.codes, n.byCodes.find(key, n.index.len(), n.lookUp), codeBits)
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
