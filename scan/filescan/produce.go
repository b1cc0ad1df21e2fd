package filescan

import (
	"context"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// footprint is about how much memory producing a split takes.
type footprint struct {
	pages     int64 // the readers' buffers, which they allocate as they go
	batches   int64 // a batch, and what its consumer makes of it
	resident  int64 // the part of those two that the disk cannot take, since each column is in use
	readAhead int64 // for a remote file that is read as its pages are reached
	fetched   int64 // for one that is fetched before it is decoded
}

func (p *split) footprint(slots []int) (f footprint) {
	// An encoder holds a batch as cells and as blocks, and text is larger than its values.
	const copiesOfABatch, requestBytes = 4, 2 << 20
	// A leaf's reader, vectors and encoder take about this much however few its rows are.
	const leafOverhead = 4 << 10
	var decoded, loading int64
	leaves := p.leaves(slots)
	for _, leaf := range leaves {
		chunk := &p.group().Chunks[leaf.Leaf]
		held, whileLoading := chunk.PageBytes(leaf, !p.file.Object.Store.Remote())
		f.pages += held
		f.resident += min(held, budget.MappingUnit) + leafOverhead
		loading = max(loading, whileLoading)
		decoded += chunk.DecodedBytes()
	}
	f.pages = max(f.pages, p.sharedBytes()) + loading
	f.batches = copiesOfABatch*min(decoded/p.group().Rows*p.batchRows(), decoded, vector.BatchBytes) + leafOverhead*int64(len(leaves))

	largest := p.run.Env.Budget.Scans.Largest()
	switch stored := p.storedBytes(slots); {
	case !p.file.Object.Store.Remote():
	case stored <= largest:
		f.fetched = stored
	default:
		f.readAhead = min(requestBytes*int64(len(leaves)), largest/2)
	}
	return f
}

// produce reserves memory, narrows the rows, fetches what a remote file needs, and
// only then takes a thread.
func (p *split) produce(ctx context.Context, emit func(*vector.Batch) error) error {
	ctx = budget.InTask(ctx)
	env, slots := p.run.Env, p.slotsToRead()
	f := p.footprint(slots)
	reservation, err := env.Budget.Scans.ReserveAtLeast(ctx, sourceOf(p.file.Object.Store), f.pages+f.batches+f.readAhead+f.fetched, f.resident)
	if err != nil {
		return err
	}
	defer reservation.Release()
	memory := env.Budget.NewAllocator(reservation, env.SpillDir)
	defer memory.Close()
	// Pages keep half of a reservation that was cut short, or even small ones would go to disk.
	memory.Charge(min(f.batches+f.fetched, reservation.Size()-min(f.pages, reservation.Size()/2)))

	r := &splitReader{split: p, memory: memory}
	// A row group's bytes are counted with its first slice, or with the filters of its strips.
	if p.rows.From == 0 && p.known == nil {
		r.counts.Bytes = p.storedBytes(slots) + p.laterBytes
	}
	if err := r.record(); err != nil {
		return err
	}
	defer func() {
		r.release()
		_ = r.record() // the bytes were allowed above
	}()
	if err := r.prepare(ctx, slots, f); err != nil {
		return inFile(p.file.Object, err)
	}
	return env.Budget.Work(ctx, func() error { return r.emitBatches(ctx, emit) })
}

// splitReader is one production of a split.
type splitReader struct {
	*split
	memory          *budget.Allocator // nil if no page will be read
	source, fetched store.Reader
	tinyChunks      store.Range // empty unless they are yet to be fetched together
	reader          *parquet.GroupReader
	readers         []*parquet.ColumnReader      // by slot
	wanted          []parquet.RowRange           // the rows that may pass
	blooms          map[int]*parquet.BloomFilter // by slot, once read
	counts          scan.Counts
}

// prepare opens the file unless no stored column is needed.
func (r *splitReader) prepare(ctx context.Context, slots []int, f footprint) error {
	r.wanted = r.takenRanges()
	if len(slots) == 0 {
		return nil
	}
	ranges, err := r.locate(ctx, slots, true)
	switch {
	case err != nil:
		return err
	case f.fetched > 0:
		return r.fetch(ctx, ranges)
	case f.readAhead > 0:
		r.reader.UseSource(r.source, f.readAhead)
	case !r.file.Object.Store.Remote():
		r.tinyChunks = spanOfTiny(ranges)
	}
	return nil
}

// spanOfTiny returns one range that holds some others, if they are many, tiny and side by side.
// The system calls of a local read for each would cost more than a second copy does.
func spanOfTiny(ranges []store.Range) (span store.Range) {
	const many, tiny, most = 6, 8 << 10, 4 << 20
	if len(ranges) < many {
		return store.Range{}
	}
	from, to, total := ranges[0].Offset, int64(0), int64(0)
	for _, r := range ranges {
		from, to, total = min(from, r.Offset), max(to, r.End()), total+r.Length
	}
	if to-from > min(total+total/16, tiny*int64(len(ranges)), most) {
		return store.Range{}
	}
	return store.Range{Offset: from, Length: to - from}
}

// fetchTinyChunks is called when some row has passed the filters, so that all the chunks are needed.
func (r *splitReader) fetchTinyChunks(ctx context.Context) error {
	span := r.tinyChunks
	if span.Length == 0 {
		return nil
	}
	r.tinyChunks = store.Range{}
	r.memory.Charge(span.Length)
	return inFile(r.file.Object, r.fetch(ctx, []store.Range{span}))
}

// locate opens the readers of some slots, narrows r.wanted, and returns the bytes
// that those rows lie in.
func (r *splitReader) locate(ctx context.Context, slots []int, dictionaries bool) (_ []store.Range, err error) {
	object, shares := r.file.Object, r.run.Env.Budget
	r.source, err = object.Store.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	if object.Store.Remote() {
		r.source = remoteReader{r.source, shares}
	}
	r.reader = r.footer.OpenRowGroup(ctx, r.source, r.rowGroup)
	r.reader.UseBudget(shares, r.memory)
	r.reader.Slice(r.rows, r.shared)
	r.reader.SetAccess(r.access(slots))
	r.readers = make([]*parquet.ColumnReader, len(r.slots))
	for _, slot := range slots {
		r.readers[slot], err = r.reader.Column(r.columns[slot])
		if err != nil {
			return nil, err
		}
	}
	if err := r.refine(ctx, slots, dictionaries); err != nil || len(r.wanted) == 0 {
		return nil, err
	}
	return r.reader.Restrict(r.wanted)
}

// remoteReader lends out the caller's thread, if it has one, while a read waits for the network.
type remoteReader struct {
	store.Reader
	budget *budget.Budget
}

func (r remoteReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return r.budget.Wait(ctx, func() error { return r.Reader.ReadAt(ctx, p, offset) })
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
	snapshot, file  string
	rowGroup, strip int
	firstRow        int64
}

func (r *splitReader) record() error {
	return r.run.Record(splitKey{r.snapshot.Identity, r.file.Object.Path, r.rowGroup, r.strip, r.rows.From}, r.counts)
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
