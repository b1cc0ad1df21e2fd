package order

import (
	"strings"
	"sync"
	"sync/atomic"

	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

const (
	// maxTopRows is the largest limit for which a cutoff is kept. Past it, runs are only cut short.
	maxTopRows = 1 << 24
	// maxTopKeys and maxTopBytes bound the keys that are kept to find the cutoff.
	maxTopKeys  = 1 << 12
	maxTopBytes = 8 << 20
)

// topKeys holds the keys of the first rows so far, in sort order. Once there are as many as
// are wanted, the last is the cutoff: no row after it can be in the result. It is safe for
// parallel use, and a nil one never has a cutoff.
//
// For a large limit it takes only the last key of every few rows of a run, which stands for them
// all. The cutoff is then a little later than it need be.
type topKeys struct {
	wanted, rowsPerKey int

	mu          sync.Mutex
	keys, spare []rowKey
	last        atomic.Pointer[rowKey]
}

func newTopKeys(rows int) *topKeys {
	rowsPerKey := rows/maxTopKeys + 1
	return &topKeys{wanted: (rows + rowsPerKey - 1) / rowsPerKey, rowsPerKey: rowsPerKey}
}

// rowKey is a row's sort key, and the number of its part, which breaks ties.
type rowKey struct {
	key  string
	part int
}

// precedes reports whether the row sorts before another, which was read after it.
func (r *rowKey) precedes(key string, part int) bool {
	return r.key < key || r.key == key && r.part <= part
}

// cutoff returns the last of the wanted rows, or nil if there are too few yet.
func (t *topKeys) cutoff() *rowKey {
	if t == nil {
		return nil
	}
	return t.last.Load()
}

// offer enters rows of a part, given in key order.
func (t *topKeys) offer(part int, keys *sortkey.List, order []int32) {
	if t == nil || len(order) < t.rowsPerKey {
		return
	}
	order = order[t.rowsPerKey-1:]
	t.mu.Lock()
	defer t.mu.Unlock()
	merged, old := t.spare[:0], t.keys
	for len(merged) < t.wanted && len(old)+len(order) > 0 {
		if len(order) == 0 || len(old) > 0 && old[0].precedes(keys.At(order[0]), part) {
			merged, old = append(merged, old[0]), old[1:]
			continue
		}
		// Leaving out a long key only makes the cutoff less tight.
		if key := keys.At(order[0]); len(key)*t.wanted <= maxTopBytes {
			merged = append(merged, rowKey{strings.Clone(key), part})
		}
		order = order[min(t.rowsPerKey, len(order)):]
	}
	t.keys, t.spare = merged, t.keys
	if len(merged) == t.wanted {
		last := merged[t.wanted-1]
		t.last.Store(&last)
	}
}

// atOrBefore returns a condition that holds for every row that does not sort after the
// given sort key, and for few others. It returns nil if there is no useful one.
func atOrBefore(keys []Key, sortKey string) expr.Expr {
	if len(keys) == 0 || !hasBounds(keys[0].Expr.Type()) {
		return nil
	}
	first, t := keys[0], keys[0].Expr.Type()
	value, rest := sortkey.DecodeValue(t, sortKey, first.Descending)
	if value.Null { // nulls are last, so any row may come before
		return nil
	}
	before, notAfter := expr.Lt, expr.Le
	if first.Descending {
		before, notAfter = expr.Gt, expr.Ge
	}
	inRange, err := expr.Compare(notAfter, first.Expr, expr.Literal(t, value))
	if err != nil {
		return nil // the type has sort keys but no comparison
	}
	strictly, err := expr.Compare(before, first.Expr, expr.Literal(t, value))
	if tie := atOrBefore(keys[1:], rest); err == nil && tie != nil {
		return expr.And(inRange, expr.Or(strictly, tie))
	}
	return inRange
}

// cutoffFilter drops most rows after a cutoff, which is cheaper than making their sort keys.
type cutoffFilter struct {
	keys []Key // over the columns of the batches

	cutoff *rowKey
	test   *expr.Evaluator // nil to pass every row
	all    []int32
}

// apply returns the rows that may not be after the cutoff, lent until the next call.
func (f *cutoffFilter) apply(batch *vector.Batch, cutoff *rowKey) ([]int32, error) {
	if f.cutoff != cutoff {
		f.cutoff, f.test = cutoff, nil
		if test := atOrBefore(f.keys, cutoff.key); test != nil {
			f.test = expr.NewEvaluator(test)
		}
	}
	if f.test != nil {
		return f.test.Select(batch)
	}
	for len(f.all) < batch.Rows {
		f.all = append(f.all, int32(len(f.all)))
	}
	return f.all[:batch.Rows], nil
}
