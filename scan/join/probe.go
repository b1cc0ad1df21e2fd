package join

import (
	"slices"

	"prunefs/scan/vector"
)

// maxDictionaryRows is the largest right side whose columns serve as dictionaries. That
// spares copying values, but whatever reads a dictionary does some work for each entry.
const maxDictionaryRows = 4 * vector.BatchRows

// probe looks up the rows of one part of the left side.
type probe struct {
	table *hashTable
	outer bool

	keys    keyReader
	matches []int32
	found   pairs
	added   []*vector.Vector

	// dictionary is the last one seen in a single key, and byCode the match of each entry.
	dictionary *vector.Vector
	byCode     []int32
}

func newProbe(table *hashTable, outer bool) *probe {
	p := &probe{table: table, outer: outer}
	for range table.added {
		p.added = append(p.added, new(vector.Vector))
	}
	return p
}

// lookUp sets matches to the first right row for each row of the keys.
func (p *probe) lookUp(keys []*vector.Vector) {
	key := keys[0]
	if len(keys) > 1 || key.Dict == nil || key.Dict.Len > maxDictionaryRows {
		p.matches = p.table.find(p.matches, p.keys.flat(keys), &p.keys)
		return
	}
	if key.Dict != p.dictionary {
		p.dictionary, p.byCode = key.Dict, p.table.find(p.byCode, []*vector.Vector{key.Dict}, &p.keys)
	}
	p.matches = vector.Pick(p.matches, p.byCode, key.Codes[:key.Len])
}

func (p *probe) expand(keys, passed []*vector.Vector, give func([]int32, []*vector.Vector) error) error {
	t := p.table
	p.lookUp(keys)
	// The usual case is a look-up, with one output row for each input row.
	if t.unique && !t.nested && (p.outer || !slices.Contains(p.matches, t.rows)) {
		return give(nil, p.gather(p.matches))
	}
	flush := func() error {
		defer p.found.reset()
		return give(p.found.input, p.gather(p.found.other))
	}
	for row, match := range p.matches {
		if match == t.rows && !p.outer {
			continue
		}
		weight := 0
		if !t.unique {
			weight = weigh(passed, int32(row), int32(row)+1)
		}
		for more := true; more; more = match != t.rows {
			if p.found.add(int32(row), match, weight+t.weigh(match)) {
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
		if column.Len <= maxDictionaryRows && column.Type.Storage() != vector.Nested {
			*p.added[i] = vector.Vector{Type: column.Type, Len: len(rows), Dict: column, Codes: rows}
		} else {
			p.added[i].Gather(column, rows)
		}
	}
	return p.added
}
