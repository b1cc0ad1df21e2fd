package aggregate

import (
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// combiner turns the sorted rows of an aggregation's set into the result, one full
// batch of groups at a time.
type combiner struct {
	*layout
	result *result

	keys         sortkey.List // of the groups not yet finished
	accumulators []accumulator
	distincts    [][]int64 // for each distinct column, each group's count with its null
	lastKey      []byte

	stateRows, groups []int32 // the rows of a batch that hold states, and whose they are
}

func (l *layout) newCombiner(run *scan.Run) *combiner {
	return &combiner{
		layout:       l,
		result:       newResult(run, l.Fields()),
		accumulators: l.newAccumulators(),
		distincts:    make([][]int64, len(l.distinct)),
	}
}

func (c *combiner) add(batch *vector.Batch) error {
	keys, tags, states := batch.Columns[0].Strings, batch.Columns[1].Ints, batch.Columns[2:]
	last := vector.AsString(c.lastKey)
	for row, key := range keys {
		fresh := key != last || c.keys.Len() == 0
		last = key
		if tag := tags[row]; tag > 0 {
			counts := &c.distincts[tag-1]
			*counts = resized(*counts, c.keys.Len())
			(*counts)[c.keys.Len()-1] += oneIf(fresh)
			continue
		}
		if fresh && c.keys.Len() == vector.BatchRows {
			c.mergeStates(states)
			if err := c.finishGroups(); err != nil {
				return err
			}
		}
		if fresh {
			c.keys.Append([]byte(key))
		}
		c.stateRows, c.groups = append(c.stateRows, int32(row)), append(c.groups, int32(c.keys.Len()-1))
	}
	c.lastKey = append(c.lastKey[:0], last...)
	c.mergeStates(states)
	return nil
}

func (c *combiner) mergeStates(states []*vector.Vector) {
	for _, a := range c.accumulators {
		a.resize(c.keys.Len())
		states = a.merge(c.groups, c.stateRows, states)
	}
	c.stateRows, c.groups = c.stateRows[:0], c.groups[:0]
}

// finishGroups adds the groups so far to the result.
func (c *combiner) finishGroups() (err error) {
	keys := make([]string, c.keys.Len())
	for i := range keys {
		keys[i] = c.keys.At(int32(i))
	}
	for _, a := range c.accumulators {
		a.resize(len(keys))
	}
	all := make([]*vector.Vector, len(c.fields))
	for i, field := range c.fields {
		if i < len(c.layout.keys) {
			all[i] = sortkey.Decode(field.Type, keys)
		} else if slices.Contains(c.columns, i) {
			if all[i], err = c.finishCall(i-len(c.layout.keys), field.Type); err != nil {
				return err
			}
		}
	}
	err = c.result.add(&vector.Batch{Rows: len(keys), Columns: vector.Pick(nil, all, c.columns)})
	c.keys.Reset()
	for _, a := range c.accumulators {
		a.resize(0)
	}
	clear(c.distincts)
	return err
}

func (c *combiner) accumulator(kind measureKind, column int) accumulator {
	return c.accumulators[slices.Index(c.measures, measure{kind, column})]
}

func (c *combiner) finishCall(index int, t *vector.Type) (*vector.Vector, error) {
	call, column := c.calls[index], c.args[index]
	counts := slices.Clone(c.accumulator(rowCount, 0).(*counter).of)
	if call.Func == CountAll {
		return countColumn(counts), nil
	}
	nulls := c.accumulator(nullCount, column).(*counter).of
	if call.Func == CountDistinct {
		counts = resized(slices.Clone(c.distincts[slices.Index(c.distinct, column)]), len(nulls))
		for group, n := range nulls {
			counts[group] -= min(n, 1)
		}
		return countColumn(counts), nil
	}
	for group, n := range nulls {
		counts[group] -= n
	}
	switch a := c.accumulator(measureOf[call.Func], column).(type) {
	case extreme:
		return a.values(counts), nil
	case *floatSum:
		return finishFloats(call, a.of, counts), nil
	case *exactSum:
		return finishExact(call, t, a.of, counts)
	default:
		return countColumn(counts), nil
	}
}

func countColumn(counts []int64) *vector.Vector {
	return &vector.Vector{Type: vector.Int64Type, Len: len(counts), Ints: counts}
}

func finishFloats(call Call, sums []binnedSum, counts []int64) *vector.Vector {
	return perGroup(vector.Float64Type, counts, func(group int) vector.Value {
		if call.Func == Avg {
			return vector.Value{Float: sums[group].value() / float64(counts[group])}
		}
		return vector.Value{Float: sums[group].value()}
	})
}

func finishExact(call Call, t *vector.Type, sums []int192, counts []int64) (_ *vector.Vector, err error) {
	scale := call.Arg.Type().Scale
	v := perGroup(t, counts, func(group int) vector.Value {
		if call.Func == Avg {
			return vector.Value{Float: sums[group].mean(counts[group], scale)}
		}
		value, fits := sums[group].as(t)
		if !fits {
			err = fmt.Errorf("sum(%s) overflows %s; for a rounded total use sum(cast(%[1]s as double))", call.Arg, t)
		}
		return value
	})
	return v, err
}

// perGroup returns a column that is null for the groups that had no values.
func perGroup(t *vector.Type, counts []int64, value func(group int) vector.Value) *vector.Vector {
	column := vector.NewBuilder(t)
	for group, count := range counts {
		if count == 0 {
			column.AppendValue(vector.Value{Null: true})
		} else {
			column.AppendValue(value(group))
		}
	}
	return column.Vector()
}
