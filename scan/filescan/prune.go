package filescan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// fileScan is a file that the table's own metadata could not rule out.
type fileScan struct {
	*layout
	index int
	file  table.File
	open  []*filter // those not proven for the whole file
	// tableBounds gives, by slot, what the table's metadata proves about a file.
	tableBounds func(slot, file int) expr.Bounds

	// Set by load:
	footer    *parquet.Footer
	columns   []*parquet.Column // by slot; nil for one that is not stored
	constants []*vector.Vector  // by slot: a partition's value, or the file's name
	deleted   *roaring64.Bitmap
}

// files yields the files that may hold rows, and opens none of them.
func (l *layout) files() iter.Seq[*fileScan] {
	return func(yield func(*fileScan) bool) {
		tableBounds := l.tableBounds()
		var index int
		boundsOf := func(slot int) expr.Bounds { return tableBounds(slot, index) }
		for index = range l.snapshot.Files.Len() {
			open, possible := prune(l.filters, boundsOf)
			if possible && !yield(&fileScan{layout: l, index: index, file: l.snapshot.Files.File(index), open: open, tableBounds: tableBounds}) {
				return
			}
		}
	}
}

// tableBounds asks the table about a column only when it is first needed, since that
// may parse the statistics of every file.
func (l *layout) tableBounds() func(slot, file int) expr.Bounds {
	sources := make([]func() func(int) expr.Bounds, len(l.slots))
	for slot := range sources {
		sources[slot] = sync.OnceValue(func() func(int) expr.Bounds { return l.fileBounds(slot) })
	}
	return func(slot, file int) expr.Bounds {
		if bounds := sources[slot](); bounds != nil {
			return bounds(file)
		}
		return expr.Bounds{}
	}
}

// fileBounds returns nil if the table knows nothing of a slot's column.
func (l *layout) fileBounds(slot int) func(file int) expr.Bounds {
	switch {
	case l.isFilename(slot):
		return func(file int) expr.Bounds { return constantBounds(nameOf(l.snapshot.Files.File(file)), scan.Unknown) }
	case l.isRowNumber(slot):
		return nil
	case l.snapshot.IgnoreStatistics && !slices.Contains(l.snapshot.Partitions, l.slots[slot].Index):
		return nil
	}
	return l.snapshot.Files.Bounds(l.slots[slot])
}

func nameOf(f table.File) *vector.Vector {
	return vector.Of(vector.StringType, vector.Value{Text: f.Name})
}

// summarised reports whether the file's rows all pass and are counted already.
func (f *fileScan) summarised() bool {
	return len(f.open) == 0 && f.file.LiveRows() != scan.Unknown && f.file.Err == nil
}

// load returns a copy of f with its footer read and its columns found.
func (f fileScan) load(ctx context.Context, env *scan.Env) (_ *fileScan, err error) {
	if f.file.Err != nil {
		return nil, f.file.Err
	}
	for _, c := range f.slots {
		if err := c.Type().Err(); err != nil {
			return nil, err
		}
	}
	f.footer, err = LoadFooter(ctx, env, &f.file, f.fetchWhole)
	if errors.Is(err, store.ErrNotFound) && f.snapshot.WhyGone != "" {
		return nil, fmt.Errorf("%w; %s", err, f.snapshot.WhyGone)
	}
	if err != nil {
		return nil, err
	}
	f.columns, f.constants = make([]*parquet.Column, len(f.slots)), make([]*vector.Vector, len(f.slots))
	matching := parquet.Matching{
		ByID: f.snapshot.MatchByID, IgnoreCase: f.snapshot.IgnoreCase, NeverRound: f.snapshot.NeverRound,
		Names: f.snapshot.NameMapping, Default: f.file.Default,
	}
	for slot, c := range f.slots {
		constant, isConstant := f.file.Constants[c.Index]
		switch partition := slices.Index(f.snapshot.Partitions, c.Index); {
		case partition >= 0:
			f.constants[slot] = vector.Of(c.Type(), f.file.Partition[partition])
		case isConstant:
			f.constants[slot] = vector.Of(c.Type(), constant)
		case f.isFilename(slot):
			f.constants[slot] = nameOf(f.file)
		case !f.isRowNumber(slot):
			f.columns[slot], err = f.footer.Column(f.path(slot), matching)
			if err != nil {
				return nil, inFile(f.file.Object, err)
			}
		}
	}
	return &f, f.loadDeletions(ctx)
}

func (f *fileScan) loadDeletions(ctx context.Context) (err error) {
	if f.file.Deletions == nil {
		return nil
	}
	f.deleted, err = f.file.Deletions.Load(ctx)
	if err != nil {
		return err
	}
	if !f.deleted.IsEmpty() && f.deleted.Maximum() >= uint64(f.footer.Rows) {
		return inFile(f.file.Object, fmt.Errorf("its deletes name row %d, but it has %d rows", f.deleted.Maximum(), f.footer.Rows))
	}
	if f.file.Deletions.Inverted {
		f.deleted = roaring64.Flip(f.deleted, 0, uint64(f.footer.Rows))
	}
	return nil
}

// rowGroupBounds gives what the footer proves about a slot in a row group.
func (f *fileScan) rowGroupBounds(rowGroup, slot int) expr.Bounds {
	group := &f.footer.RowGroups[rowGroup]
	switch {
	case f.constants[slot] != nil:
		return constantBounds(f.constants[slot], group.Rows)
	case f.isRowNumber(slot):
		return rowNumberBounds(group.FirstRow, group.FirstRow+group.Rows)
	case f.snapshot.IgnoreStatistics:
		return expr.Bounds{}
	}
	return f.footer.ColumnBounds(rowGroup, f.columns[slot])
}

func rowNumberBounds(from, to int64) expr.Bounds {
	return expr.Bounds{
		Min: vector.Value{Int: from}, Max: vector.Value{Int: to - 1}, HasMin: true, HasMax: true,
		Exact: true, NoNulls: true, NoNaN: true, HasNullCount: true,
	}
}

// splits yields the row groups that the footer cannot rule out.
func (f *fileScan) splits(run *scan.Run) iter.Seq[*split] {
	return func(yield func(*split) bool) {
		for rowGroup, group := range f.footer.RowGroups {
			open, possible := prune(f.open, func(slot int) expr.Bounds { return f.rowGroupBounds(rowGroup, slot) })
			if !possible || group.Rows == 0 {
				continue
			}
			p := &split{fileScan: f, run: run, rowGroup: rowGroup, rows: parquet.RowRange{To: group.Rows}, open: open, outputs: f.outputs}
			if p.liveRows() > 0 && !yield(p) {
				return
			}
		}
	}
}

// constantBounds describes rows that all hold the one value of a vector.
func constantBounds(one *vector.Vector, rows int64) expr.Bounds {
	b := expr.ConstantBounds(one.Value(0), rows)
	b.Values = one
	return b
}
