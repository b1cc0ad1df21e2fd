package order

import (
	"context"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// readBestFirst reads the most promising parts first, in waves that double. Parts
// are skipped only between waves, so the same ones are on any number of threads.
func (s *sorting) readBestFirst(ctx context.Context) error {
	parts, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(parts, func(a, b numberedPart) int { return strings.Compare(a.bestKey, b.bestKey) })
	for size := 1; len(parts) > 0; size *= 2 {
		count := min(size, len(parts))
		for count < len(parts) && parts[count].bestKey == "" {
			count++ // nothing could skip it
		}
		err := s.readParts(ctx, func(yield func(numberedPart, error) bool) {
			for _, part := range parts[:count] {
				if !yield(part, nil) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts[count:], s.hopeless)
	}
	return nil
}

// hopeless reports whether the cutoff beats every row of a part. Each row's key is
// at least bestKey, so a cutoff that beats bestKey beats the row.
func (s *sorting) hopeless(part numberedPart) bool {
	limit := s.leaders.cutoff()
	return limit != nil && limit.beats(part.bestKey, part.number)
}

// listParts prefers whole files, which can be skipped without their footers, unless
// they are so large that their row groups are worth skipping one by one.
func (s *sorting) listParts(ctx context.Context) ([]numberedPart, error) {
	const largeFile = 4 * PartRows
	if scan.Direct(s.rows) {
		parts, err := s.listPartsAt(ctx, scan.Summaries)
		if err != nil || !slices.ContainsFunc(parts, func(p numberedPart) bool {
			origin := filescan.OriginOf(p.Part)
			return origin != nil && origin.Footer == nil && (p.Rows > largeFile || p.bestKey == "")
		}) {
			return parts, err
		}
	}
	return s.listPartsAt(ctx, scan.RowGroups)
}

func (s *sorting) listPartsAt(ctx context.Context, grain scan.Grain) (parts []numberedPart, err error) {
	encoder := sortkey.Encoder{Descending: s.descending}
	t := s.rows.Fields()[s.keys[0]].Type
	for part, err := range s.rows.Parts(ctx, s.run, grain) {
		if err != nil {
			return nil, err
		}
		listed := numberedPart{Part: part, number: len(parts)}
		if part.Bounds != nil && hasBounds(t) {
			if best, ok := bestValue(t, part.Bounds(s.keys[0]), s.descending[0]); ok {
				listed.bestKey = string(encoder.Encode([]*vector.Vector{vector.Of(t, best)}, 1)[0])
			}
		}
		parts = append(parts, listed)
	}
	return parts, nil
}

func hasBounds(t *vector.Type) bool { return t.Storage() != vector.Nested && sortkey.Supports(t) }

// bestValue returns a value that no row within the bounds sorts before.
func bestValue(t *vector.Type, b expr.Bounds, descending bool) (vector.Value, bool) {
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

// narrowInput finds the final cutoff by reading only the keys, if they are few of the
// columns, and filters the input by it. The other columns are then decoded only where
// a wanted row may be.
func (s sorted) narrowInput(ctx context.Context, run *scan.Run) (scan.Plan, error) {
	first := s.keys[0]
	if s.end > mostLeaders || len(s.columns) <= 2*len(s.keys) || !hasBounds(first.Expr.Type()) || !scan.Direct(s.input) {
		return s.input, nil
	}
	s.columns = nil
	scout := s.start(run)
	defer scout.set.Close()
	if err := scout.readAll(ctx); err != nil {
		return nil, err
	}
	if test := notBehind(first, scout.leaders.cutoff()); test != nil {
		return scan.Filter(s.input, scan.Predicate{Expr: test, Prune: true}), nil
	}
	return s.input, nil
}

// notBehind returns a test on the first key that every row passes which the cutoff
// does not beat, or nil if there is no useful one.
func notBehind(first Key, limit *leader) expr.Expr {
	t := first.Expr.Type()
	if limit == nil || !hasBounds(t) {
		return nil
	}
	value := sortkey.DecodeFirst(t, limit.key, first.Descending)
	if value.Null {
		return nil
	}
	op := expr.Le
	if first.Descending {
		op = expr.Ge
	}
	test, err := expr.Compare(op, first.Expr, expr.Literal(t, value))
	if err != nil {
		return nil // the type has keys but no comparison
	}
	return test
}

// sieve drops most rows behind a cutoff before their keys are made.
type sieve struct {
	limit    *leader
	test     *expr.Evaluator // nil to pass every row
	rows     []int32
	gathered []*vector.Vector
}

// addAhead adds the rows that the cutoff does not beat.
func (b *buffer) addAhead(batch *vector.Batch, limit *leader) error {
	rows, err := b.sift(batch, limit)
	if err != nil || len(rows) == 0 {
		return err
	}
	for len(b.sieve.gathered) < len(batch.Columns) {
		b.sieve.gathered = append(b.sieve.gathered, new(vector.Vector))
	}
	for _, position := range b.layout.keys {
		b.sieve.gathered[position].Gather(batch.Columns[position], rows)
	}
	ahead := b.sieve.rows[:0] // rows may be this same memory, and is read first
	for i, key := range b.encode(b.sieve.gathered, len(rows)) {
		if !limit.beats(vector.AsString(key), b.place.Part) {
			b.keys.Append(key)
			ahead = append(ahead, rows[i])
		}
	}
	b.sieve.rows = ahead
	for i, column := range b.columns {
		column.append(b.sieve.gathered[i].Gather(batch.Columns[i], ahead))
	}
	return nil
}

func (b *buffer) sift(batch *vector.Batch, limit *leader) ([]int32, error) {
	s := &b.sieve
	if s.limit != limit {
		position := b.layout.keys[0]
		column := &expr.Column{Index: position, Field: b.rows.Fields()[position]}
		s.limit, s.test = limit, nil
		if test := notBehind(Key{column, b.descending[0]}, limit); test != nil {
			s.test = expr.NewEvaluator(test)
		}
	}
	if s.test != nil {
		return s.test.Select(batch)
	}
	s.rows = vector.Resize(s.rows, batch.Rows)
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	return s.rows, nil
}
