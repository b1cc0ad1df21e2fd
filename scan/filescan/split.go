package filescan

import (
	"context"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// split is a row group, or a slice of one, that statistics could not rule out.
type split struct {
	*fileScan
	run      *scan.Run
	rowGroup int
	rows     parquet.RowRange
	open     []*filter // those not proven for the whole row group
	outputs  []int     // slots

	shared *parquet.Shared // by the slices of a row group; nil for a whole one
}

func (p *split) group() *parquet.RowGroup { return &p.footer.RowGroups[p.rowGroup] }

// liveRows returns how many of its rows are not deleted.
func (p *split) liveRows() int64 {
	rows := p.rows.To - p.rows.From
	if p.deleted == nil {
		return rows
	}
	first := p.group().FirstRow + p.rows.From
	rows -= int64(p.deleted.Rank(uint64(first + rows - 1)))
	if first > 0 {
		rows += int64(p.deleted.Rank(uint64(first - 1)))
	}
	return rows
}

func (p *split) part() scan.Part {
	origin := &Origin{File: p.file, FileIndex: p.index, Footer: p.footer, RowGroup: p.rowGroup, ignoreStatistics: p.snapshot.IgnoreStatistics}
	part := scan.Part{
		Rows:    scan.Unknown,
		Produce: p.produce,
		Origin:  origin,
	}
	if len(p.open) == 0 {
		part.Rows = p.liveRows()
	}
	whole := part.Rows == p.group().Rows
	part.Bounds = func(column int) expr.Bounds {
		bounds := p.rowGroupBounds(p.rowGroup, p.outputs[column])
		if whole {
			return bounds
		}
		return scan.OfSubset(bounds)
	}
	part.Project = func(columns []int) scan.Part {
		kept := *p
		kept.outputs = vector.Pick(nil, p.outputs, columns)
		return kept.part()
	}
	if whole {
		origin.Stored = make([]*parquet.Node, len(p.outputs))
		for i, slot := range p.outputs {
			if column := p.columns[slot]; column != nil && len(p.slots[slot].Path) == 0 {
				origin.Stored[i] = column.Stored()
			}
		}
	}
	return part
}

// slotsToRead returns the stored columns that the outputs and the open filters need.
func (p *split) slotsToRead() []int {
	slots := slices.Clone(p.outputs)
	for _, f := range p.open {
		slots = append(slots, f.slots...)
	}
	slices.Sort(slots)
	return slices.DeleteFunc(slices.Compact(slots), func(slot int) bool { return p.columns[slot] == nil })
}

// chunks calls visit for each chunk behind some stored slots.
func (p *split) chunks(slots []int, visit func(*parquet.Chunk)) {
	for _, slot := range slots {
		if column := p.columns[slot]; column != nil {
			for _, leaf := range column.Leaves() {
				visit(&p.group().Chunks[leaf.Leaf])
			}
		}
	}
}

// size returns the bytes of some slots in the file, and about how much memory their
// readers take: a page in both its forms, a dictionary, and a batch.
func (p *split) size(slots []int) (stored, working int64) {
	const usualPages, vectors = 4 << 20, 32 * vector.BatchRows
	pages := int64(usualPages)
	if !p.footer.Splittable() {
		pages = 128 << 20
	}
	p.chunks(slots, func(c *parquet.Chunk) {
		stored += c.Bytes.Length
		working += min(c.Bytes.Length+max(c.Uncompressed, 0), pages) + vectors
	})
	return stored, working
}

// produce reserves memory, narrows the rows, fetches what a remote file needs, and
// only then takes a thread.
func (p *split) produce(ctx context.Context, emit func(*vector.Batch) error) error {
	env, slots := p.run.Env, p.slotsToRead()
	stored, working := p.size(slots)
	remote := p.file.Object.Store.Remote()
	// Chunks too large to hold at once are read as they are reached.
	prefetch := remote && stored <= env.Budget.Scans.Size()/2
	if prefetch {
		working += stored
	}
	release, err := env.Budget.Scans.Reserve(ctx, working)
	if err != nil {
		return err
	}
	defer release()

	r := &splitReader{split: p, counts: scan.Counts{Bytes: stored}}
	if p.rows.From > 0 {
		r.counts.Bytes = 0 // counted with the first slice
	}
	if err := r.record(); err != nil {
		return err
	}
	defer func() {
		r.release()
		_ = r.record() // the bytes were allowed above
	}()
	if err := r.prepare(ctx, slots, remote, prefetch); err != nil {
		return inFile(p.file.Object, err)
	}
	return env.Budget.Work(ctx, func() error { return r.emitBatches(ctx, emit) })
}

// splitReader is one production of a split.
type splitReader struct {
	*split
	source, fetched store.Reader
	reader          *parquet.GroupReader
	readers         []*parquet.ColumnReader      // by slot
	wanted          []parquet.RowRange           // the rows that may pass
	blooms          map[int]*parquet.BloomFilter // by slot, once read
	counts          scan.Counts
}

// prepare opens the file unless no stored column is needed.
func (r *splitReader) prepare(ctx context.Context, slots []int, remote, prefetch bool) error {
	r.wanted = []parquet.RowRange{r.rows}
	if len(slots) == 0 {
		return nil
	}
	ranges, err := r.locate(ctx, slots, true)
	switch {
	case err != nil:
		return err
	case prefetch:
		return r.fetch(ctx, ranges)
	case remote:
		const worthARequest = 2 << 20
		r.reader.UseSource(r.source, worthARequest)
	}
	return nil
}

// locate opens the readers of some slots, narrows r.wanted, and returns the bytes
// that those rows lie in.
func (r *splitReader) locate(ctx context.Context, slots []int, dictionaries bool) (_ []store.Range, err error) {
	if r.source, err = r.file.Object.Store.Open(ctx, r.file.Object); err != nil {
		return nil, err
	}
	r.reader = r.footer.OpenRowGroup(ctx, r.source, r.rowGroup)
	r.reader.Slice(r.rows, r.shared)
	r.readers = make([]*parquet.ColumnReader, len(r.slots))
	for _, slot := range slots {
		if r.readers[slot], err = r.reader.Column(r.columns[slot]); err != nil {
			return nil, err
		}
	}
	if err := r.refine(ctx, slots, dictionaries); err != nil || len(r.wanted) == 0 {
		return nil, err
	}
	return r.reader.Restrict(r.wanted)
}

// fetch brings ranges into memory, in place of those fetched before.
func (r *splitReader) fetch(ctx context.Context, ranges []store.Range) error {
	fetched, err := store.Fetch(ctx, r.source, ranges)
	if err != nil {
		return err
	}
	closeIfOpen(r.fetched)
	r.fetched = fetched
	r.reader.UseSource(fetched, 0)
	return nil
}

// splitKey identifies a split among all those of a run.
type splitKey struct {
	snapshot, file string
	rowGroup       int
	firstRow       int64
}

func (r *splitReader) record() error {
	return r.run.Record(splitKey{r.snapshot.Identity, r.file.Object.Path, r.rowGroup, r.rows.From}, r.counts)
}

func (r *splitReader) release() {
	if r.reader != nil {
		read, known := r.reader.Pages()
		r.counts.PagesRead, r.counts.PagesKnown = int64(read), int64(known)
		r.reader.Close()
	}
	closeIfOpen(r.fetched)
	closeIfOpen(r.source)
}

func closeIfOpen(r store.Reader) {
	if r != nil {
		_ = r.Close()
	}
}
