package join

import (
	"slices"

	"prunefs/scan/vector"
)

// probe looks up the rows of one part of the left side.
type probe struct {
	table *hashTable
	outer bool

	keys    []*vector.Vector // without their dictionaries
	scratch []vector.Vector
	matches []int32
	found   pairs
	added   []*vector.Vector

	// dictionary is the last one seen in a single key, and byCode the match of each entry.
	dictionary *vector.Vector
	byCode     []int32
}

func newProbe(table *hashTable, outer bool) *probe {
	p := &probe{table: table, outer: outer, scratch: make([]vector.Vector, len(table.keys))}
	for range table.added {
		p.added = append(p.added, new(vector.Vector))
	}
	return p
}

// lookUp sets matches to the first right row for each row of the keys.
func (p *probe) lookUp(keys []*vector.Vector) {
	key := keys[0]
	if len(keys) > 1 || key.Dict == nil || key.Dict.Len > maxDictionaryRows {
		p.keys = p.keys[:0]
		for i, key := range keys {
			p.keys = append(p.keys, key.Flat(&p.scratch[i]))
		}
		p.matches = p.table.find(p.matches, p.keys)
		return
	}
	if key.Dict != p.dictionary {
		p.dictionary, p.byCode = key.Dict, p.table.find(p.byCode, []*vector.Vector{key.Dict})
	}
	p.matches = vector.Pick(p.matches, p.byCode, key.Codes[:key.Len])
}

func (p *probe) expand(keys, passed []*vector.Vector, give func([]int32, []*vector.Vector) error) error {
	t := p.table
	p.lookUp(keys)
	// The usual case is a look-up, with one output row for each input row.
	if t.unique && t.nested == nil && (p.outer || !slices.Contains(p.matches, t.rows)) {
		return give(nil, p.gather(p.matches))
	}
	flush := func() error {
		defer p.found.reset()
		return give(p.found.input, p.gather(p.found.other))
	}
	for row, match := range p.matches {
		if row%chainsAtOnce == 0 {
			t.prefetchChains(p.matches[row:])
		}
		if match == t.rows && !p.outer {
			continue
		}
		weight := 0
		if !t.unique {
			weight = weigh(passed, int32(row), int32(row)+1)
		}
		for more := true; more; more = match != t.rows {
			if p.found.add(int32(row), match, weight+weigh(t.nested, match, match+1)) {
				if err := flush(); err != nil {
					return err
				}
			}
			match = t.next[match]
		}
	}
	if len(p.found.input) == 0 {
		return nil
	}
	return flush()
}

// gather returns the added columns of some right rows.
func (p *probe) gather(rows []int32) []*vector.Vector {
	for i, column := range p.table.added {
		column.gather(p.added[i], rows, p.outer)
	}
	return p.added
}
