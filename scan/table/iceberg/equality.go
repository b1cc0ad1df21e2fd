package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/dustin/go-humanize"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// keyColumns are the columns that some equality deletes compare. They need not be selected,
// or even be in the schema any more.
type keyColumns struct {
	fields []vector.Field // the top-level column around each
	refs   []*expr.Column // into fields
}

func (s *state) keyColumns(e *entry) (keyColumns, error) {
	var keys keyColumns
	if len(e.deletes.keys) == 0 {
		return keys, fmt.Errorf("%s has no equality_ids", e.location())
	}
	for i, id := range e.deletes.keys {
		c := s.column(id)
		if c == nil || c.ref == nil || c.typ.Storage() == vector.Nested {
			return keys, fmt.Errorf("%s deletes by field id %d, which is no primitive column of any schema", e.location(), id)
		}
		keys.fields = append(keys.fields, c.top)
		keys.refs = append(keys.refs, &expr.Column{Index: i, Path: c.ref.Path, Field: c.ref.Field})
	}
	return keys, nil
}

// appendRow adds the key of one row of a batch that starts with the key columns.
func (k keyColumns) appendRow(key []byte, batch *vector.Batch, row int) []byte {
	for i, ref := range k.refs {
		key = appendKey(key, ref.Type(), batch.Columns[i].Value(row))
	}
	return key
}

// deletedKeys is the content of a run of equality delete files. Streaming writers leave
// thousands of small ones, and with one map a row takes one look-up however many there are.
type deletedKeys struct {
	columns keyColumns
	newest  map[string]int64 // the highest sequence number that deletes each key
	ranges  []expr.Bounds    // of each column
	size    int64
	limit   int64
	mu      sync.Mutex // held while it is being filled
}

func (s *state) readKeys(ctx context.Context, run *deleteRun) (*deletedKeys, error) {
	key := fmt.Sprint("iceberg keys ", s.paths.key, " ", s.schema.digest, " ", run.id())
	return metacache.Get(ctx, s.env.Cache, key, func(ctx context.Context) (*deletedKeys, int64, error) {
		columns, err := s.keyColumns(run.files[0])
		if err != nil {
			return nil, 0, err
		}
		keys := &deletedKeys{columns: columns, newest: map[string]int64{}, limit: s.env.Budget.Operators.Size()}
		for range columns.refs {
			keys.ranges = append(keys.ranges, expr.Bounds{NoNulls: true})
		}
		err = parallel.Each(ctx, len(run.files), s.env.Parallelism(s.remote()), func(ctx context.Context, i int) error {
			return s.addKeys(ctx, keys, run.files[i])
		})
		return keys, keys.size, err
	})
}

func (s *state) addKeys(ctx context.Context, keys *deletedKeys, e *entry) error {
	// A missing key column must not pass for one of nulls.
	var lacksKey atomic.Bool
	file := s.deleteFile(e)
	file.Default = func(int32) *vector.Vector {
		lacksKey.Store(true)
		return nil
	}
	snapshot := s.tableOf(file, keys.columns.fields)
	return s.readRows(ctx, snapshot, readPlan(snapshot, keys.columns.refs), func(batch *vector.Batch) error {
		if lacksKey.Load() {
			return errors.New("it lacks a column of its equality_ids")
		}
		return keys.add(batch, e.sequence)
	})
}

func (k *deletedKeys) add(batch *vector.Batch, sequence int64) error {
	const entryOverhead = 56
	k.mu.Lock()
	defer k.mu.Unlock()
	var key []byte
	for row := range batch.Rows {
		key = k.columns.appendRow(key[:0], batch, row)
		newest, seen := k.newest[string(key)]
		if !seen || sequence > newest {
			k.newest[string(key)] = sequence
		}
		if !seen {
			k.size += int64(len(key)) + entryOverhead
			k.widenRanges(batch, row)
		}
	}
	if k.size > k.limit {
		return fmt.Errorf("the keys of its partition's equality deletes are past their share of --memory, %s; raise that, or compact the table",
			humanize.IBytes(uint64(k.limit)))
	}
	return nil
}

func (k *deletedKeys) widenRanges(batch *vector.Batch, row int) {
	for i, ref := range k.columns.refs {
		b, value := &k.ranges[i], batch.Columns[i].Value(row)
		if value.Null {
			b.NoNulls = false
			continue
		}
		if !b.HasMin || vector.Compare(ref.Type(), value, b.Min) < 0 {
			b.Min, b.Min.Text, b.HasMin = value, strings.Clone(value.Text), true
		}
		if !b.HasMax || vector.Compare(ref.Type(), value, b.Max) > 0 {
			b.Max, b.Max.Text, b.HasMax = value, strings.Clone(value.Text), true
		}
	}
}

// withinRanges returns a predicate that every deleted key passes. It lets the scan skip the
// row groups and pages that cannot hold one.
func (k *deletedKeys) withinRanges(columns []*expr.Column) (expr.Expr, error) {
	var terms []expr.Expr
	for i, b := range k.ranges {
		var ways []expr.Expr
		if !b.NoNulls {
			ways = append(ways, expr.IsNull(columns[i]))
		}
		if b.HasMin {
			above, aboveErr := expr.Compare(expr.Ge, columns[i], expr.Literal(columns[i].Type(), b.Min))
			below, belowErr := expr.Compare(expr.Le, columns[i], expr.Literal(columns[i].Type(), b.Max))
			if err := errors.Join(aboveErr, belowErr); err != nil {
				return nil, err
			}
			ways = append(ways, expr.And(above, below))
		}
		terms = append(terms, expr.Or(ways...))
	}
	return expr.And(terms...), nil
}

// addEqualRows adds the positions of the rows whose key a newer file of the run deletes.
func (a *applicable) addEqualRows(ctx context.Context, run *deleteRun, deleted *roaring64.Bitmap) error {
	keys, err := a.readKeys(ctx, run)
	if err != nil {
		return err
	}
	snapshot := a.tableOf(a.data, keys.columns.fields)
	plan := readPlan(snapshot, append(slices.Clone(keys.columns.refs), rowNumber(snapshot)))
	candidates, err := keys.withinRanges(scan.ColumnsOf(plan.Fields()))
	if err != nil {
		return err
	}
	var key []byte
	return a.readRows(ctx, snapshot, scan.Filter(plan, scan.Predicate{Expr: candidates, Prune: true}), func(batch *vector.Batch) error {
		positions := batch.Columns[len(batch.Columns)-1]
		for row := range batch.Rows {
			key = keys.columns.appendRow(key[:0], batch, row)
			if newest, found := keys.newest[string(key)]; found && newest > a.sequence {
				deleted.Add(uint64(positions.Value(row).Int))
			}
		}
		return nil
	})
}
