package aggregate

import (
	"context"
	"iter"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// The ways to aggregate, as explain names them.
const (
	metadataWay    = "metadata"
	partitionedWay = "partitioned"
	hashWay        = "hash"
)

// slowestWay names the plan without reading data. Unless that is hashWay, it also returns
// the input's parts, each of which has one key.
func (l *layout) slowestWay(ctx context.Context, run *scan.Run) (string, iter.Seq2[scan.Part, error]) {
	if parts := l.partsInMetadata(ctx, run); parts != nil {
		return metadataWay, parts
	}
	if len(l.keys) > 0 {
		if parts := l.partsIfAll(ctx, run, scan.RowGroups, l.inOnePartition); parts != nil {
			return partitionedWay, parts
		}
	}
	return hashWay, nil
}

// countKeys returns how many groups there are at most, in parts that each have one key.
func (l *layout) countKeys(parts iter.Seq2[scan.Part, error]) (int64, error) {
	var encoder sortkey.Encoder
	seen := map[string]bool{}
	for part, err := range parts {
		if err != nil {
			return 0, err
		}
		if key, ok := l.soleKey(part); ok {
			seen[strings.Clone(encoder.Encode(key, 1)[0])] = true
		}
	}
	return int64(len(seen)), nil
}

// partsInMetadata returns the input's parts if none needs reading, or else nil. It tries
// whole files first, which do not even need their footers read.
func (l *layout) partsInMetadata(ctx context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
	if !l.mayUseMetadata() {
		return nil
	}
	isProven := func(part scan.Part) bool { return part.Rows == 0 || l.fromMetadata(part) != nil }
	if parts := l.partsIfAll(ctx, run, scan.Summaries, isProven); parts != nil {
		return parts
	}
	return l.partsIfAll(ctx, run, scan.RowGroups, isProven)
}

// partsIfAll returns the input's parts, not to be read, if all pass a test, or else nil.
// A failure counts as not passing: whatever reads the input instead will report it.
func (l *layout) partsIfAll(ctx context.Context, run *scan.Run, grain scan.Grain, test func(scan.Part) bool) iter.Seq2[scan.Part, error] {
	if !l.options.UsePartitions || !scan.Direct(l.rows) {
		return nil
	}
	// Looking at parts counts neither as progress nor against --max-scan.
	env := *run.Env
	env.MaxScan = 0
	survey := scan.NewRun(&env)
	run.OnClose(survey.Close)
	parts := l.rows.Parts(ctx, survey, grain)
	for part, err := range parts {
		if err != nil || !test(part) {
			return nil
		}
	}
	return parts
}

func (l *layout) inOnePartition(part scan.Part) bool {
	for column := range l.keys {
		if !isPartition(l.boundsOf(part, column)) {
			return false
		}
	}
	return true
}

func isPartition(b expr.Bounds) bool { return b.Values != nil && b.Values.Len == 1 }

// boundsOf returns what the options allow to be believed about a column.
func (l *layout) boundsOf(part scan.Part, column int) expr.Bounds {
	if part.Bounds == nil {
		return expr.Bounds{}
	}
	b := part.Bounds(column)
	switch {
	case l.options.UseStatistics:
		return b
	case isPartition(b):
		return expr.Bounds{Values: b.Values}
	default:
		return expr.Bounds{}
	}
}

// soleKey returns one row of the keys, if all the part's rows are proven to have it.
func (l *layout) soleKey(part scan.Part) ([]*vector.Vector, bool) {
	key := make([]*vector.Vector, len(l.keys))
	for column, e := range l.keys {
		value, ok := soleValue(e.Type(), l.boundsOf(part, column))
		if !ok || !l.options.UsePartitions {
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

// provenGroup is all that an aggregate needs of a part.
type provenGroup struct {
	key    []*vector.Vector
	values []vector.Value // for each measure: a count, or an extreme
}

func (l *layout) mayUseMetadata() bool {
	return l.options.UsePartitions && !slices.ContainsFunc(l.measures, func(m measure) bool { return m.kind > greatest })
}

// fromMetadata returns nil if the part has to be read.
func (l *layout) fromMetadata(part scan.Part) *provenGroup {
	if !l.mayUseMetadata() || part.Rows == scan.Unknown {
		return nil
	}
	key, ok := l.soleKey(part)
	if !ok {
		return nil
	}
	s := &provenGroup{key: key}
	for _, m := range l.measures {
		value, ok := l.provenMeasure(m, part)
		if !ok {
			return nil
		}
		s.values = append(s.values, value)
	}
	return s
}

func (l *layout) provenMeasure(m measure, part scan.Part) (vector.Value, bool) {
	if m.kind == rowCount {
		return vector.Value{Int: part.Rows}, true
	}
	t, b := l.values[m.first].Type(), l.boundsOf(part, m.first)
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
