package aggregate

import (
	"encoding/binary"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// chooser is an accumulator that keeps the value of one row of each group.
type chooser interface {
	values(groups span) *vector.Vector
}

// chosenRow keeps the first argument of one row of each group: the row whose second argument
// is least, or greatest, and of those the earliest. It never chooses a row whose second argument is null.
//
// A group's state is one string: the sort key of the second argument, the row's position,
// the value, and last the length of that key. The row to choose is the one whose string is least.
type chosenRow struct {
	bestBytes
	valueType *vector.Type

	encoder sortkey.Encoder
	state   []byte
}

const positionBytes = 8

func newChosenRow(valueType *vector.Type, kind measureKind) *chosenRow {
	return &chosenRow{valueType: valueType, encoder: sortkey.Encoder{Descending: []bool{kind == rowOfGreatest}}}
}

func (c *chosenRow) addEach(groups []int32, in arguments) {
	keys := c.encoder.EncodeColumn(in.second)
	c.prefetch(groups)
	for row := range groups {
		if keys[row] == sortkey.Null {
			continue
		}
		// No two rows have the same position, so the value never decides.
		c.state = binary.BigEndian.AppendUint64(append(c.state[:0], keys[row]...), uint64(in.position)+uint64(row))
		if c.wants(groups[row], vector.AsString(c.state)) {
			c.state = sortkey.AppendExact(c.state, in.first, row)
			c.state = binary.BigEndian.AppendUint32(c.state, uint32(len(keys[row])))
			c.set(groups[row], vector.AsString(c.state))
		}
	}
}

func (c *chosenRow) values(groups span) *vector.Vector {
	values := c.sortKeys(groups)
	for i, state := range c.best[groups.from:groups.to] {
		if state != nil {
			keyLength := binary.BigEndian.Uint32(state[len(state)-4:])
			values[i] = values[i][keyLength+positionBytes:]
		}
	}
	return sortkey.Decode(c.valueType, values)
}
