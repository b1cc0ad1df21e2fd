package aggregate

import (
	"bytes"

	"prunefs/scan/simd"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// counter counts rows, or null rows. Counting the nulls of an argument, and not its
// values, costs almost nothing when it has none.
type counter struct {
	states[int64]
	nullsOnly bool

	dict      *vector.Vector
	firstNull int // among the entries of dict, or -1
	flags     []bool
}

func firstNull(v *vector.Vector) int { return bytes.IndexByte(spill.Bytes(v.Nulls), 1) }

// nullFlags returns nothing if it is plain that no row is null. A file's dictionary
// has a null as its last entry whether or not a row uses it.
func (c *counter) nullFlags(v *vector.Vector) []bool {
	if v.Dict == nil {
		if firstNull(v) < 0 {
			return nil
		}
		return v.Nulls
	}
	if v.Dict != c.dict {
		c.dict, c.firstNull = v.Dict, firstNull(v.Dict)
	}
	if c.firstNull < 0 || simd.AllBelow(v.Codes, int32(c.firstNull)) {
		return nil
	}
	c.flags = vector.Pick(c.flags, v.Dict.Nulls, v.Codes)
	return c.flags
}

func (c *counter) addAll(group int32, in arguments) {
	count := in.rows
	if c.nullsOnly {
		count = bytes.Count(spill.Bytes(c.nullFlags(in.first)), []byte{1})
	}
	if count > 0 {
		*c.all().at(group) += int64(count)
	}
}

func (c *counter) addEach(groups []int32, in arguments) {
	if !c.nullsOnly {
		counts := c.prefetched(groups)
		for _, group := range groups {
			*counts.at(group)++
		}
	} else if flags := c.nullFlags(in.first); flags != nil {
		counts := c.prefetched(groups)
		for i, null := range flags {
			*counts.at(groups[i]) += int64(vector.Bit(null))
		}
	}
}

// addValues counts the rows that are not null. A single group stands for all the rows.
func (c *counter) addValues(groups []int32, v *vector.Vector) {
	counts, flags := c.prefetched(groups), c.nullFlags(v)
	if len(groups) == 1 {
		*counts.at(groups[0]) += int64(v.Len - bytes.Count(spill.Bytes(flags), []byte{1}))
		return
	}
	for i, group := range groups {
		*counts.at(group) += int64(vector.Bit(flags == nil || !flags[i]))
	}
}

// counts returns a copy of those of some groups.
func (c *counter) counts(groups span) []int64 {
	counts := groups.newColumn(vector.Int64Type).Ints
	if c.used() {
		all := c.all()
		for i := range counts {
			counts[i] = *all.at(int32(groups.from + i))
		}
	}
	return counts
}

func (c *counter) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	if others := columns[0].Ints; len(others) > 0 {
		counts := c.prefetched(groups)
		for i, n := range others {
			*counts.at(groups[i]) += n
		}
	}
	return columns[1:]
}
