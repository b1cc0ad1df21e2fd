package order

import (
	"context"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/order/runs"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// boundedPart is a part with what its bounds prove about its sort keys.
type boundedPart struct {
	runs.NumberedPart
	leastKey string // no row's sort key is less; empty if nothing is known
}

// readBestFirst reads the most promising parts first: enough to fill the limit, and then waves that double.
// Parts are skipped only between waves, so for a limit under maxTopKeys the same ones are on any number of threads.
func (s *sorting) readBestFirst(ctx context.Context) error {
	parts, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(parts, func(a, b boundedPart) int { return strings.Compare(a.leastKey, b.leastKey) })
	for size, next := s.fewestParts(parts), 2; len(parts) > 0; size, next = next, 2*next {
		count := min(size, len(parts))
		for count < len(parts) && parts[count].leastKey == "" {
			count++ // nothing could skip it
		}
		if err := s.readWave(ctx, parts[:count]); err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts[count:], s.isAfterCutoff)
	}
	return nil
}

// fewestParts returns how many parts must be read, at the least, before there can be a cutoff.
func (s *sorting) fewestParts(parts []boundedPart) int {
	var rows int64
	for i, part := range parts {
		if rows += part.Rows; part.Rows == scan.Unknown || rows >= s.wanted {
			return i + 1
		}
	}
	return len(parts)
}

// sliceBits is the room that a part's number leaves for those of its slices.
const sliceBits = 32

// readWave reads the last few parts in slices, since a wave may have fewer than there are threads.
func (s *sorting) readWave(ctx context.Context, wave []boundedPart) error {
	var pieces []runs.NumberedPart
	for i, part := range wave {
		if len(wave)-i > s.run.Env.Budget.Threads {
			part.Slices = nil
		}
		for j, slice := range part.Sliced(ctx) {
			pieces = append(pieces, runs.NumberedPart{Part: slice, Number: part.Number + j})
		}
	}
	return runs.EachPart(ctx, s.run.Env, parallel.Items(slices.Values(pieces)), s.readPart)
}

// isAfterCutoff reports whether the cutoff precedes every row of a part. Each row's key is
// at least leastKey, so a cutoff that precedes leastKey precedes the row.
func (s *sorting) isAfterCutoff(part boundedPart) bool {
	cutoff := s.top.cutoff()
	return cutoff != nil && cutoff.precedes(part.leastKey, part.Number)
}

// listParts prefers whole files, which can be skipped without their footers, unless
// one is so large, or so little is known of it, that its row groups are worth a look.
func (s *sorting) listParts(ctx context.Context) ([]boundedPart, error) {
	const largeFile = 4 * PartRows
	needsFooter := func(p boundedPart) bool {
		origin := filescan.OriginOf(p.Part)
		return origin != nil && origin.Footer == nil && (p.Rows > largeFile || p.leastKey == "")
	}
	if scan.Direct(s.rows) {
		parts, err := s.listPartsAt(ctx, scan.Summaries)
		if err != nil || !slices.ContainsFunc(parts, needsFooter) {
			return parts, err
		}
	}
	return s.listPartsAt(ctx, scan.RowGroups)
}

func (s *sorting) listPartsAt(ctx context.Context, grain scan.Grain) (parts []boundedPart, err error) {
	encoder := sortkey.Encoder{Descending: s.descending}
	t := s.rows.Fields()[s.keys[0]].Type
	for part, err := range runs.Number(s.rows.Parts(ctx, s.run, grain)) {
		if err != nil {
			return nil, err
		}
		part.Number <<= sliceBits
		listed := boundedPart{NumberedPart: part}
		if part.Bounds != nil && hasBounds(t) {
			if first, ok := firstValue(t, part.Bounds(s.keys[0]), s.descending[0]); ok {
				listed.leastKey = strings.Clone(encoder.EncodeColumn(vector.Of(t, first))[0])
			}
		}
		parts = append(parts, listed)
	}
	return parts, nil
}

// hasBounds reports whether comparisons, bounds and sort keys of a type all have one order.
func hasBounds(t *vector.Type) bool { return t.Storage() != vector.Nested && sortkey.Supports(t) }

// firstValue returns a value that no row within the bounds sorts before, if one is known.
func firstValue(t *vector.Type, b expr.Bounds, descending bool) (vector.Value, bool) {
	switch {
	case b.Values != nil && b.Values.Len == 1:
		return b.Values.Value(0), true
	case b.AllNulls:
		return vector.Value{Null: true}, true
	case descending: // Max leaves out NaN, which would come first
		return b.Max, b.HasMax && (t.Kind != vector.Float || b.NoNaN)
	default:
		return b.Min, b.HasMin
	}
}

// filterByCutoff finds the final cutoff by reading only the keys, if they are a small
// part of the rows, and returns the input filtered by it. The other columns are then decoded only
// where a wanted row may be.
func (s sorted) filterByCutoff(ctx context.Context, run *scan.Run) (scan.Plan, error) {
	const mostRows = 1 << 16 // more may well be most of the table, whose keys would be sorted twice for nothing
	if s.end > mostRows || !s.keysAreLight() || !hasBounds(s.keys[0].Expr.Type()) || !scan.Direct(s.input) {
		return s.input, nil
	}
	s.columns = nil
	keysOnly := s.start(run)
	defer keysOnly.set.Close()
	if err := keysOnly.readAll(ctx); err != nil {
		return nil, err
	}
	if cutoff := keysOnly.top.cutoff(); cutoff != nil {
		if test := atOrBefore(s.keys[:1], cutoff.key); test != nil {
			return scan.Filter(s.input, scan.Predicate{Expr: test, Prune: s.useStatistics}), nil
		}
	}
	return s.input, nil
}

// keysAreLight reports whether the keys are few of the columns, or are numbers beside text.
func (s sorted) keysAreLight() bool {
	isHeavy := func(t *vector.Type) bool { return t.Storage() == vector.Strings || t.Storage() == vector.Nested }
	return len(s.columns) > 2*len(s.keys) ||
		slices.ContainsFunc(s.columns, func(c *expr.Column) bool { return isHeavy(c.Type()) }) &&
			!slices.ContainsFunc(s.keys, func(k Key) bool { return isHeavy(k.Expr.Type()) })
}
