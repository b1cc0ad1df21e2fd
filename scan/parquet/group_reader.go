package parquet

import (
	"context"
	"fmt"

	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// GroupReader reads columns and indexes of one row group, for one goroutine.
type GroupReader struct {
	ctx    context.Context
	source store.Reader
	access Access
	footer *Footer
	index  int
	group  *RowGroup

	// Both are nil unless UseBudget was called.
	budget *budget.Budget
	memory *budget.Allocator
	pools  *pools // the budget's, or else made with the first leaf

	rows   RowRange // the whole row group, or a slice
	shared *Shared  // nil unless it is a slice
	// borrowed keeps the shared pages that it has passed from the collector, since later slices may have to pass them too.
	borrowed      []*sharedPage
	borrowedBytes int64

	leaves    []*leafReader
	scratch   *appendScratch         // nil unless there are leaves
	locations map[int][]pageLocation // by leaf

	dictionaryBytes int  // in those that its leaves hand on
	ending          bool // see ExpectLastRequests
}

// pools is the scratch memory that all the readers of a mount share.
type pools struct {
	leaves  budget.ColumnPools[leafReader]
	entries budget.ColumnPools[vector.Vector] // of shared dictionaries
	scratch budget.Pool[appendScratch]
	codecs  codecs
}

// RowRange is the rows of a row group from From up to To.
type RowRange struct{ From, To int64 }

// Scatters reports whether so many of its rows lie far apart, on average.
func (r RowRange) Scatters(rows int) bool {
	const spread = 24 // any closer, and gathering them costs more than it saves
	return int64(rows)*spread <= r.To-r.From
}

// OpenRowGroup prepares to read a row group from source, which it does not close.
func (f *Footer) OpenRowGroup(ctx context.Context, source store.Reader, index int) *GroupReader {
	group := &f.RowGroups[index]
	return &GroupReader{ctx: ctx, source: source, footer: f, index: index, group: group, rows: RowRange{0, group.Rows}}
}

// Access is what decides whether a page is read whole or in pieces.
type Access struct {
	Local   bool // the source is a local file, of which small reads cost little
	Columns int  // how many are read side by side
}

// SetAccess must be called before any column is opened, if at all.
func (g *GroupReader) SetAccess(a Access) { g.access = a }

// UseBudget makes g take its buffers from memory, and yield its thread during long steps.
// It must be called before anything is read.
func (g *GroupReader) UseBudget(b *budget.Budget, memory *budget.Allocator) {
	g.budget, g.memory, g.pools = b, memory, budget.PoolsOf[pools](b)
}

// pause is called between the steps of filling a large buffer.
func (g *GroupReader) pause(buffers ...[]byte) error {
	if g.budget == nil {
		return nil
	}
	g.memory.Evict(buffers...)
	return g.budget.Yield(g.ctx)
}

func (g *GroupReader) wait(wait func() error) error {
	if g.budget == nil {
		return wait()
	}
	return g.budget.Wait(g.ctx, wait)
}

// aloneIfLarge runs a step that cannot pause, and touches so many bytes.
func (g *GroupReader) aloneIfLarge(bytes int, step func() error) error {
	if g.budget == nil || bytes < largePage {
		return step()
	}
	return g.budget.Alone(g.ctx, step)
}

// Evict makes non-resident whatever of the pages that are in files was touched since they were read.
func (g *GroupReader) Evict() {
	for _, leaf := range g.leaves {
		leaf.evict()
		g.memory.Evict(leaf.retired...)
	}
}

// Slice says that g reads only some rows, and that readers with the same Shared read the rest.
// If that is not nil, g must be closed.
func (g *GroupReader) Slice(rows RowRange, shared *Shared) {
	g.rows, g.shared = rows, shared
	if shared != nil {
		shared.enter()
	}
}

// ExpectLastRequests says that each column will be asked at most once more. It then gives up its
// last page as soon as it can, so that the next column takes the same memory.
func (g *GroupReader) ExpectLastRequests() { g.ending = true }

// Close gives back the memory of its ColumnReaders, and of all they returned.
func (g *GroupReader) Close() {
	for _, leaf := range g.leaves {
		leaf.close()
	}
	if g.scratch != nil {
		g.pools.scratch.Put(g.scratch)
	}
	if g.shared != nil {
		g.shared.leave(g.rows.To == g.group.Rows)
	}
	g.leaves, g.scratch, g.shared, g.borrowed = nil, nil, nil, nil
}

// Column returns a reader of c. It reads nothing yet.
func (g *GroupReader) Column(c *Column) (*ColumnReader, error) {
	for _, leaf := range c.Leaves() {
		if g.group.Chunks[leaf.Leaf].Encrypted {
			return nil, fmt.Errorf("column %q is encrypted, which is not supported", leaf.name())
		}
	}
	first := len(g.leaves)
	r := g.newColumnReader(c, 0)
	r.leaves = g.leaves[first:]
	for _, leaf := range r.leaves {
		leaf.nested = !c.isLeaf()
	}
	return r, nil
}

// newColumnReader takes the definition level from which an entry has a place in c's vector.
func (g *GroupReader) newColumnReader(c *Column, place uint8) *ColumnReader {
	r := &ColumnReader{column: c, convert: c.newConverter(), place: place}
	switch {
	case c.fill != nil:
		r.constant = c.fill
	case c.node == nil:
		r.constant = vector.Of(c.typ, vector.Value{Null: true})
	case c.shape != nil:
		r.leaf, place = newLeafReader(g, c.shape, c.shape.Field.Type), c.shape.Defined
	case c.isLeaf():
		r.leaf = newLeafReader(g, c.node, c.readAs)
	}
	if r.constant != nil || !c.isLeaf() {
		r.out = new(vector.Vector)
	}
	if r.leaf != nil {
		r.leaf.place = place
		g.leaves = append(g.leaves, r.leaf)
	}
	for _, child := range c.children {
		childPlace := r.place
		if c.readAs.Kind != vector.Struct {
			childPlace = c.node.Defined + 1
		}
		r.children = append(r.children, g.newColumnReader(child, childPlace))
	}
	return r
}

// Restrict promises that the readers made so far will be asked only for the given
// rows, and returns the bytes that they may then read.
func (g *GroupReader) Restrict(rows []RowRange) ([]store.Range, error) {
	whole := len(rows) == 1 && rows[0] == RowRange{0, g.group.Rows}
	locate := g.pageLocations
	if g.shared != nil {
		locate = g.findPages
	}
	var ranges []store.Range
	for _, leaf := range g.leaves {
		leaf.pager.readAhead = min(usualReadAhead, allReadAhead/int64(len(g.leaves)))
		if !whole {
			locations, err := locate(leaf.leaf)
			if err != nil {
				return nil, err
			}
			if locations != nil {
				leaf.locations = locations
				leaf.spans = spansOf(leaf.pager.chunk, locations, rows)
			}
		}
		ranges = append(ranges, leaf.spans...)
	}
	return ranges, nil
}

// spansOf returns the dictionary and the pages that hold any of the rows.
func spansOf(chunk *Chunk, pages []pageLocation, rows []RowRange) []store.Range {
	var spans []store.Range
	add := func(r store.Range) {
		if last := len(spans) - 1; last >= 0 && spans[last].End() == r.Offset {
			spans[last].Length += r.Length
		} else if r.Length > 0 {
			spans = append(spans, r)
		}
	}
	add(store.Range{Offset: chunk.Bytes.Offset, Length: pages[0].bytes.Offset - chunk.Bytes.Offset})
	for _, page := range pages {
		for len(rows) > 0 && rows[0].To <= page.firstRow {
			rows = rows[1:]
		}
		if len(rows) == 0 {
			break
		}
		if rows[0].From < page.firstRow+page.rows {
			add(page.bytes)
		}
	}
	return spans
}

// UseSource switches to another reader of the same file, such as one that holds
// fetched ranges. Reads take at least readAhead bytes where they can, in all leaves together.
func (g *GroupReader) UseSource(source store.Reader, readAhead int64) {
	const worthARequest = 2 << 20
	g.source = source
	for _, leaf := range g.leaves {
		leaf.pager.readAhead = max(leaf.pager.readAhead, min(readAhead/int64(len(g.leaves)), worthARequest))
	}
}

// Pages returns how many data pages were decompressed, and how many are known of.
// A page that spans slices belongs to the first, and to any other that decompresses it. One that
// they share belongs to the slice that decompressed it.
func (g *GroupReader) Pages() (read, known int) {
	for _, leaf := range g.leaves {
		read += leaf.pagesRead
		indexed := 0
		for _, page := range g.locations[leaf.leaf.Leaf] {
			if g.rows.From <= page.firstRow && page.firstRow < g.rows.To {
				indexed++
			}
		}
		known += max(leaf.pagesSeen, leaf.pagesRead, indexed)
	}
	return read, known
}
