package hashagg

import (
	"math/bits"
	"slices"

	"prunefs/scan/vector"
)

// lookUpFunc returns the group of each row of keys, lent until its next call.
type lookUpFunc func(keys []*vector.Vector, rows int) []int32

// groupsByCode remembers the group of each of a range of small numbers that stand for keys, so
// that each key is looked up only once.
type groupsByCode struct {
	known []int32 // a group plus one, or zero if not yet seen

	groups, unseen []int32
	picked         []*vector.Vector
}

func (g *groupsByCode) reset(codes int) {
	g.known = vector.Resize(g.known, codes)
	clear(g.known)
}

// find returns what lookUp would, given the code of each row.
func (g *groupsByCode) find(keys []*vector.Vector, codes []int32, lookUp lookUpFunc) []int32 {
	g.groups = vector.Resize(g.groups, len(codes))
	groups, known := g.groups, g.known
	var missing int32 // negative if any group is
	for i, code := range codes[:len(groups)] {
		group := known[code] - 1
		groups[i] = group
		missing |= group
	}
	if missing < 0 {
		g.learn(keys, codes, lookUp)
		for i, code := range codes {
			groups[i] = known[code] - 1
		}
	}
	return groups
}

// learn looks up the first row of each code that is new.
func (g *groupsByCode) learn(keys []*vector.Vector, codes []int32, lookUp lookUpFunc) {
	const pending = -1
	g.unseen = g.unseen[:0]
	for row, code := range codes {
		if g.known[code] == 0 {
			g.known[code] = pending
			g.unseen = append(g.unseen, int32(row))
		}
	}
	for len(g.picked) < len(keys) {
		g.picked = append(g.picked, new(vector.Vector))
	}
	for i, key := range keys {
		g.picked[i].Gather(key, g.unseen)
	}
	for i, group := range lookUp(g.picked, len(g.unseen)) {
		g.known[codes[g.unseen[i]]] = group + 1
	}
}

// codeCache finds the groups of one key by its dictionary codes, while the same dictionary keeps coming.
type codeCache struct {
	dict   *vector.Vector
	byCode groupsByCode
}

// maxEntries is the size of a dictionary at which too few codes would come twice to repay the cache.
const maxEntries = 1 << 16

func hasSmallDictionary(v *vector.Vector) bool { return v.Dict != nil && v.Dict.Len <= maxEntries }

func (c *codeCache) forget() { c.dict = nil }

// find returns what lookUp would.
func (c *codeCache) find(key *vector.Vector, lookUp lookUpFunc) []int32 {
	keys := []*vector.Vector{key}
	if !hasSmallDictionary(key) {
		return lookUp(keys, key.Len)
	}
	if key.Dict != c.dict {
		c.dict = key.Dict
		c.byCode.reset(key.Dict.Len)
	}
	return c.byCode.find(keys, key.Codes, lookUp)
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
func (c *combinationCache) forget() { clear(c.byCode.known) }

func (c *combinationCache) size() int64 {
	size := int64(4 * cap(c.byCode.known))
	for i := range c.numberings {
		size += c.numberings[i].index.size() + c.numberings[i].encoder.size()
	}
	return size
}

// find returns what lookUp would.
func (c *combinationCache) find(keys []*vector.Vector, rows int, lookUp lookUpFunc) []int32 {
	if c.overflowed || !slices.ContainsFunc(keys, hasSmallDictionary) {
		return lookUp(keys, rows)
	}
	for _, key := range keys[len(c.numberings):] {
		c.numberings = append(c.numberings, numbering{index: newIndex([]*vector.Type{key.Type})})
	}
	c.codes = vector.Resize(c.codes, rows)
	clear(c.codes)
	codes, codeBits := c.codes, 0
	for i, key := range keys {
		n := &c.numberings[i]
		for row, number := range n.byCodes.find(key, n.lookUp)[:len(codes)] {
			codes[row] |= number << (codeBits % 32)
		}
		codeBits += bits.Len(uint(max(n.index.len()-1, 0)))
		if codeBits > maxCodeBits {
			*c = combinationCache{overflowed: true}
			return lookUp(keys, rows)
		}
	}
	if len(c.byCode.known) != 1<<codeBits { // some number has grown, and moved those after it
		c.byCode.reset(1 << codeBits)
	}
	return c.byCode.find(keys, codes, lookUp)
}
