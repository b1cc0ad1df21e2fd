package aggregate

import (
	"context"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// The ways to aggregate, as explain names them.
const (
	fromMetadata = "metadata"
	partitioned  = "partitioned"
	hashed       = "hash"
)

// slowestWay names the plan without reading data.
func (l *layout) slowestWay(ctx context.Context, run *scan.Run) (string, error) {
	for _, grain := range []scan.Grain{scan.Summaries, scan.RowGroups} {
		if ok, err := l.allSummarised(ctx, run, grain); ok || err != nil {
			return fromMetadata, err
		}
	}
	if len(l.keys) > 0 {
		if ok, err := l.everyPart(ctx, run, scan.Summaries, l.inOnePartition); ok || err != nil {
			return partitioned, err
		}
	}
	return hashed, nil
}

// grain returns whole files if none of them then needs even its footer read.
func (l *layout) grain(ctx context.Context, run *scan.Run) (scan.Grain, error) {
	if ok, err := l.allSummarised(ctx, run, scan.Summaries); ok || err != nil {
		return scan.Summaries, err
	}
	return scan.RowGroups, nil
}

func (l *layout) allSummarised(ctx context.Context, run *scan.Run, grain scan.Grain) (bool, error) {
	if !l.summarisable() {
		return false, nil
	}
	return l.everyPart(ctx, run, grain, func(part scan.Part) bool { return part.Rows == 0 || l.summarise(part) != nil })
}

func (l *layout) everyPart(ctx context.Context, run *scan.Run, grain scan.Grain, test func(scan.Part) bool) (bool, error) {
	if !l.usePartitions || !scan.Direct(l.rows) {
		return false, nil
	}
	for part, err := range l.rows.Parts(ctx, run, grain) {
		if err != nil || !test(part) {
			return false, err
		}
	}
	return true, nil
}

func (l *layout) inOnePartition(part scan.Part) bool {
	for column := range l.keys {
		if !isPartition(boundsOf(part, column)) {
			return false
		}
	}
	return true
}

func isPartition(b expr.Bounds) bool { return b.Values != nil && b.Values.Len == 1 }

func boundsOf(part scan.Part, column int) expr.Bounds {
	if part.Bounds == nil {
		return expr.Bounds{}
	}
	return part.Bounds(column)
}

// soleKey returns one row of the keys, if all the part's rows are proven to have it.
func (l *layout) soleKey(part scan.Part) ([]*vector.Vector, bool) {
	key := make([]*vector.Vector, len(l.keys))
	for column, e := range l.keys {
		value, ok := soleValue(e.Type(), boundsOf(part, column))
		if !ok || !l.usePartitions {
			return nil, false
		}
		key[column] = vector.Of(e.Type(), value)
	}
	return key, true
}

func soleValue(t *vector.Type, b expr.Bounds) (vector.Value, bool) {
	switch {
	case t.Storage() == vector.Nested:
		return vector.Value{}, false
	case isPartition(b):
		return b.Values.Value(0), true
	case b.AllNulls:
		return vector.Value{Null: true}, true
	}
	return b.Min, b.Exact && b.HasMin && b.HasMax && b.NoNulls && t.Kind != vector.Float && vector.Compare(t, b.Min, b.Max) == 0
}

// summary is all that an aggregate needs of a part.
type summary struct {
	key    []*vector.Vector
	values []vector.Value // for each measure: a count, or an extreme
}

func (l *layout) summarisable() bool {
	return l.usePartitions && len(l.distinct) == 0 &&
		!slices.ContainsFunc(l.measures, func(m measure) bool { return m.kind == total })
}

// summarise returns nil if the part has to be read.
func (l *layout) summarise(part scan.Part) *summary {
	if !l.summarisable() || part.Rows == scan.Unknown {
		return nil
	}
	key, ok := l.soleKey(part)
	if !ok {
		return nil
	}
	s := &summary{key: key, values: []vector.Value{{Int: part.Rows}}}
	for _, m := range l.measures[1:] {
		value, ok := l.provenMeasure(m, part)
		if !ok {
			return nil
		}
		s.values = append(s.values, value)
	}
	return s
}

func (l *layout) provenMeasure(m measure, part scan.Part) (vector.Value, bool) {
	t, b := l.values[m.column].Type(), boundsOf(part, m.column)
	sole, isSole := soleValue(t, b)
	switch {
	case m.kind == nullCount && isSole && sole.Null:
		return vector.Value{Int: part.Rows}, true
	case m.kind == nullCount && (isSole || b.NoNulls):
		return vector.Value{}, true
	case m.kind == nullCount:
		return vector.Value{Int: b.Nulls}, b.HasNullCount
	case isSole:
		return sole, true
	case m.kind == least:
		return b.Min, b.HasMin && isHeld(t, b, b.Min)
	default: // Max leaves out NaN, which would be the greatest
		return b.Max, b.HasMax && isHeld(t, b, b.Max) && (t.Kind != vector.Float || b.NoNaN)
	}
}

// isHeld reports whether some row has the very value of a bound. Writers choose the
// sign of a zero bound without looking at the rows.
func isHeld(t *vector.Type, b expr.Bounds, bound vector.Value) bool {
	return b.Exact && t.Storage() != vector.Nested && (t.Kind != vector.Float || bound.Float != 0)
}
