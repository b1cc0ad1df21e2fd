package hashagg

import (
	"slices"

	"prunefs/scan/vector"
)

// codeCache remembers the group of each combination of dictionary codes. While the same
// dictionaries keep coming, each combination is looked up only once.
type codeCache struct {
	dicts  []*vector.Vector
	byCode []int32 // a group plus one, or zero if not yet seen

	groups, codes, unseen []int32
	picked                []*vector.Vector
}

// maxCombinations is where too few combinations would come twice to repay the cache.
const maxCombinations = 1 << 16

// lookUpFunc returns the group of each row of keys, lent until its next call.
type lookUpFunc func(keys []*vector.Vector, rows int) []int32

func (c *codeCache) forget() { c.dicts = nil }

// find returns what lookUp would.
func (c *codeCache) find(keys []*vector.Vector, rows int, lookUp lookUpFunc) []int32 {
	if !c.prepare(keys) {
		return lookUp(keys, rows)
	}
	c.groups = vector.Resize(c.groups, rows)
	codes, groups, byCode := c.combine(keys), c.groups, c.byCode
	var missing int32 // negative if any group is
	for i, code := range codes[:len(groups)] {
		group := byCode[code] - 1
		groups[i] = group
		missing |= group
	}
	if missing < 0 {
		c.learn(keys, codes, lookUp)
		for i, code := range codes {
			groups[i] = byCode[code] - 1
		}
	}
	return groups
}

// prepare reports whether the keys can use the cache, and empties it if their dictionaries are new.
func (c *codeCache) prepare(keys []*vector.Vector) bool {
	combinations := 1
	for _, key := range keys {
		if key.Dict == nil || combinations*key.Dict.Len > maxCombinations {
			return false
		}
		combinations *= key.Dict.Len
	}
	if !slices.EqualFunc(keys, c.dicts, func(key, dict *vector.Vector) bool { return key.Dict == dict }) {
		c.dicts = c.dicts[:0]
		for _, key := range keys {
			c.dicts = append(c.dicts, key.Dict)
		}
		c.byCode = vector.Resize(c.byCode, combinations)
		clear(c.byCode)
	}
	return len(keys) > 0
}

// combine returns one code for each row's codes.
func (c *codeCache) combine(keys []*vector.Vector) []int32 {
	codes := keys[0].Codes
	for _, key := range keys[1:] {
		combined, size := vector.Resize(c.codes, len(codes)), int32(key.Dict.Len)
		for i, code := range key.Codes[:len(combined)] {
			combined[i] = codes[i]*size + code
		}
		c.codes, codes = combined, combined
	}
	return codes
}

// learn looks up the first row of each combination that is new.
func (c *codeCache) learn(keys []*vector.Vector, codes []int32, lookUp lookUpFunc) {
	const pending = -1
	c.unseen = c.unseen[:0]
	for row, code := range codes {
		if c.byCode[code] == 0 {
			c.byCode[code] = pending
			c.unseen = append(c.unseen, int32(row))
		}
	}
	for len(c.picked) < len(keys) {
		c.picked = append(c.picked, new(vector.Vector))
	}
	for i, key := range keys {
		c.picked[i].Gather(key, c.unseen)
	}
	for i, group := range lookUp(c.picked, len(c.unseen)) {
		c.byCode[codes[c.unseen[i]]] = group + 1
	}
}
