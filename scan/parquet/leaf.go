package parquet

import (
	"errors"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// leafReader steps through the pages of one chunk. An entry is a place in a page,
// with a value or without; outside lists there is one for each row.
type leafReader struct {
	leafState
	leafScratch
}

type leafState struct {
	group *GroupReader
	*appendScratch
	leaf   *Node
	as     *vector.Type // the leaf's type, or another stored in the same way
	number int          // among those that are read, which picks its pools
	pager  pager
	nested bool  // whether its levels are needed, to assemble what is around it
	place  uint8 // in a list, the definition level from which an entry has a place in out

	// The dictionary is read out of turn, if at all, so it has a window of its own.
	dictionaryPager pager

	locations []pageLocation // where the pages are, if that is known and not all are wanted
	spans     []store.Range  // the parts of the chunk that may be read

	next     int64 // the offset of the next page
	unseen   int64 // the entries from there on; unused with locations
	header   pageHeader
	firstRow int64 // the first that starts in the current page
	loaded   bool
	loadedPage
	stream   *pageStream // nil unless page is only a piece of the page
	held     heldBlock   // of an indexed page
	piece    piece       // of either
	borrowed bool        // the page belongs to all the slices
	pinned   bool        // out points into page

	dictionaryHeader pageHeader // of another kind until it is found
	dictionaryPage   []byte
	entries          *vector.Vector   // the dictionary's values, and then a zero
	dictionary       *vector.Vector   // entries, without that zero or with it as a null
	paged            *pagedDictionary // in place of those two, if it is too large
	entryCount       int              // without the zero
	truths           []int32          // see loadTruths
	longestEntry     int              // in bytes, if they are strings

	request request
	limit   int // about how many bytes to decode at once
	decoded decoded
	pending pendingEntries
	taken   levels
	sliced  vector.Vector // the part of out that was taken

	pagesSeen, pagesRead int
}

// loadedPage is a data page that is decompressed. Its levels are kept only for a nested leaf.
type loadedPage struct {
	page               []byte
	arrayStarts        []byte // see plainValues.starts
	pageDefs, pageReps []byte
	rowStarts          []byte // of int32
	pageRows           int    // how many start in it
	codes              hybrid
	coded              bool
	index              blockIndex    // if it has blocks, page may end after the levels
	points             *resumePoints // unless nil, each slice streams the page itself
}

func (p *loadedPage) recycle(memory *budget.Allocator) {
	for _, buffer := range [...][]byte{p.page, p.arrayStarts, p.pageDefs, p.pageReps, p.rowStarts} {
		memory.Recycle(buffer)
	}
}

// leafScratch is memory worth keeping from one chunk to the next.
type leafScratch struct {
	out, ownEntries, flattened vector.Vector
	plain                      plainValues
	present                    presence
	sparse                     sparsePage
	levels                              // of the rows in out, if nested
	copied                     []byte   // strings of out that would otherwise point into a page
	entryNulls                 []bool   // of the dictionary
	retired                    [][]byte // earlier pages that out points into
}

// appendScratch is what a leaf needs only while it decodes rows. The leaves of a row group take
// turns with it, so that it stays in the processor's cache.
type appendScratch struct {
	validity                           validity // of the rows being appended
	positions, picked, packed, stretch []int32
}

// usualReadAhead is the least that a leaf reads at once, which spares small pages a read each.
// Thousands of leaves share allReadAhead instead.
const (
	usualReadAhead = 32 << 10
	allReadAhead   = 8 << 20
)

func newLeafReader(g *GroupReader, leaf *Node, as *vector.Type) *leafReader {
	chunk := &g.group.Chunks[leaf.Leaf]
	if g.pools == nil {
		g.pools = new(pools)
	}
	if g.scratch == nil {
		g.scratch = g.pools.scratch.TakeOrNew()
	}
	r := g.pools.leaves.Of(len(g.leaves)).TakeOrNew()
	r.leafState = leafState{
		group: g, appendScratch: g.scratch, leaf: leaf, as: as, number: len(g.leaves),
		pager: pager{group: g, chunk: chunk, readAhead: usualReadAhead}, dictionaryPager: pager{group: g, chunk: chunk},
		spans: []store.Range{chunk.Bytes}, next: chunk.Bytes.Offset, unseen: chunk.Values,
	}
	// Knowing a page's extent saves reading its header first.
	const worthOneRead = 4 << 20
	r.dictionaryPager.expected = store.Range{Offset: chunk.Bytes.Offset, Length: min(chunk.DataOffset-chunk.Bytes.Offset, usualReadAhead)}
	if chunk.likelyPages() == 1 && chunk.Bytes.Length <= worthOneRead {
		r.pager.expect(leaf, store.Range{Offset: chunk.DataOffset, Length: chunk.Bytes.End() - chunk.DataOffset})
	}
	return r
}

func (r *leafReader) close() {
	r.leavePage()
	r.recycleRetired()
	r.group.memory.Recycle(r.dictionaryPage)
	if r.paged != nil {
		r.group.memory.Recycle(r.paged.starts)
	}
	r.pager.release()
	r.dictionaryPager.release()
	// Stale strings would keep whole pages from the collector.
	for _, strings := range [][]string{r.out.Strings, r.flattened.Strings, r.plain.arrays} {
		clear(strings[:cap(strings)])
	}
	pool := r.group.pools.leaves.Of(r.number)
	r.leafState, r.out.Dict, r.plain.plainPage = leafState{}, nil, plainPage{}
	detach(&r.ownEntries)
	pool.Put(r)
}

// leavePage gives back the buffers of the current page.
func (r *leafReader) leavePage() {
	r.sparse.end()
	if !r.borrowed || r.stream != nil {
		r.dropPage()
	}
	if r.borrowed {
		r.borrowed, r.present, r.pinned = false, presence{}, false
	} else {
		r.recycle(r.group.memory)
	}
	r.group.memory.Recycle(r.held.buffer)
	r.loaded, r.loadedPage, r.stream, r.held, r.piece = false, loadedPage{}, nil, heldBlock{}, piece{}
}

// dropPage gives back r.page, or keeps it for as long as out needs it.
func (r *leafReader) dropPage() {
	if r.pinned {
		r.group.memory.Evict(r.page)
		r.retired = append(r.retired, r.page)
	} else {
		r.group.memory.Recycle(r.page)
	}
	r.page, r.pinned = nil, false
}

func (r *leafReader) recycleRetired() {
	for _, page := range r.retired {
		r.group.memory.Recycle(page)
	}
	clear(r.retired)
	r.retired = r.retired[:0]
}

// evict makes the leaf's buffers non-resident if they are in files.
func (r *leafReader) evict() {
	r.group.memory.Evict(r.page, r.arrayStarts, r.pageDefs, r.pageReps, r.rowStarts, r.dictionaryPage, r.pager.window, r.held.buffer)
}

var errChunkEnds = errors.New("its pages end before its last row")

// pagerAt returns the pager for an offset, which must lie in one of the spans.
func (r *leafReader) pagerAt(offset int64) (*pager, error) {
	i := sort.Search(len(r.spans), func(i int) bool { return r.spans[i].End() > offset })
	if i == len(r.spans) || offset < r.spans[i].Offset {
		return nil, errChunkEnds
	}
	p := &r.pager
	if chunk := p.chunk; offset < chunk.DataOffset && chunk.Bytes.Length > p.readAhead {
		p = &r.dictionaryPager
	}
	p.limit = r.spans[i].End()
	return p, nil
}

func (r *leafReader) readHeader(offset int64) (pageHeader, error) {
	p, err := r.pagerAt(offset)
	if err != nil {
		return pageHeader{}, err
	}
	return p.header(offset)
}

func (r *leafReader) readBody(h pageHeader, memory *budget.Allocator, sparse *sparsePage) ([]byte, error) {
	p, err := r.pagerAt(h.body.Offset - 1)
	if err != nil {
		return nil, err
	}
	return p.body(h, memory, sparse)
}

// nextPage moves to the next data page without loading it.
func (r *leafReader) nextPage() error {
	// After a large page that was of no use, or was read straight into its place, the next is likely to be so too.
	size := r.header.body.Length
	uncopied := !r.loaded || r.pager.readsDirectly(size, int64(r.header.uncompressed))
	r.pager.skipping = uncopied && size > usualReadAhead && r.pager.readAhead <= usualReadAhead
	r.leavePage()
	for {
		h, err := r.readHeader(r.next)
		if err != nil {
			return err
		}
		r.next = h.body.End()
		switch h.kind {
		case format.DictionaryPage:
			if r.dictionaryHeader.kind == format.DictionaryPage && r.dictionaryHeader != h {
				return errors.New("it has two dictionaries")
			}
			r.dictionaryHeader = h
		case format.DataPage, format.DataPageV2:
			r.header = h
			if r.firstRow >= r.group.rows.From {
				r.pagesSeen++
			}
			r.unseen -= int64(h.values)
			if r.unseen < 0 {
				return errors.New("its pages hold more values than the footer says")
			}
			return nil
		}
	}
}

// jump moves to the page that the offset index gives for a row, and returns how
// many rows that page should hold.
func (r *leafReader) jump(row int64) (rows int64, err error) {
	location := r.locations[pageOfRow(r.locations, row)]
	r.next, r.firstRow = location.bytes.Offset, location.firstRow
	r.pager.expect(r.leaf, location.bytes)
	return location.rows, r.nextPage()
}

var errIndexMismatch = errors.New("a page's rows differ from its offset index")

// load decompresses the current page and prepares its levels and values. few says that
// hardly any of its rows are likely to be wanted.
func (r *leafReader) load(few bool) error {
	if r.loaded {
		return nil
	}
	h := r.header
	sparse := few && r.canBeSparse() && h.uncompressed < largePage
	var err error
	if r.sharesPage() {
		err = r.borrowPage()
	} else {
		err = r.readPage(sparse)
	}
	if err != nil {
		return err
	}
	r.loaded = true
	r.coded = r.coded && r.present.rank(h.values) > 0
	if r.coded {
		err = r.loadDictionary()
	}
	if r.next >= r.pager.chunk.Bytes.End() && !sparse && r.stream == nil {
		r.pager.release() // with thousands of columns, even small windows add up
	}
	return err
}

// readPage loads a page that is the leaf's own.
func (r *leafReader) readPage(sparse bool) (err error) {
	r.pagesRead++
	switch indexed, indexErr := r.indexPage(r.group.memory); {
	case indexed || indexErr != nil:
		err = indexErr
	case sparse:
		r.page, err = r.readBody(r.header, r.group.memory, &r.sparse)
	case r.canStream():
		err = r.beginStream(streamCodecs[r.pager.chunk.Codec])
	default:
		r.page, err = r.readBody(r.header, r.group.memory, nil)
	}
	if err != nil {
		return err
	}
	return damagedPage(r.header, r.decodePage(r.group.memory))
}

// decodeLevels finds the entries that have values and, for a nested leaf, keeps the levels.
func (r *leafReader) decodeLevels(reps, defs levelRuns, memory *budget.Allocator) error {
	count := r.header.values
	presenceKnown, err := r.present.decodeRuns(defs, count)
	if err != nil || presenceKnown && !r.nested {
		return err
	}
	r.pageDefs = memory.Buffer(count)
	if err := defs.decode(r.pageDefs); err != nil {
		return err
	}
	if !presenceKnown {
		r.present.fromLevels(r.pageDefs, defs.highest)
	}
	if r.leaf.Repeated == 0 {
		return nil
	}
	r.pageReps = memory.Buffer(count)
	if err := reps.decode(r.pageReps); err != nil {
		return err
	}
	r.findRowStarts(memory)
	return nil
}

// decodePage prepares the levels and values of r.page, which came from memory.
func (r *leafReader) decodePage(memory *budget.Allocator) error {
	h := r.header
	r.coded = h.refersToDictionary() || r.isBoolean()
	if err := r.fillLevels(); err != nil {
		return err
	}
	reps, defs, values, err := cutLevels(h, r.leaf, r.page)
	if err != nil {
		return err
	}
	if err := r.decodeLevels(reps, defs, memory); err != nil {
		return err
	}
	count := r.present.rank(h.values)
	switch {
	case count == 0:
		return nil
	case r.leaf.Field.Type.Kind == vector.Null:
		return errors.New("a column of the null type holds values")
	case r.isBoolean() && !h.refersToDictionary():
		r.codes, err = booleanCodes(h.encoding, values, count)
		return err
	case r.coded && len(values) == 0:
		return errShortPage
	case r.coded:
		r.codes, err = newHybrid(values[1:], uint(values[0]))
		return err
	case r.index.blocks != nil && r.index.values+count*r.leaf.Element.width() > h.uncompressed:
		return errShortPage
	case r.index.blocks != nil:
		return nil
	case r.stream != nil:
		return r.findFirstValues(values, count)
	case h.encoding == format.DeltaLengthByteArray && r.leaf.Element.Physical == format.ByteArray:
		return r.decodeLengths(values, count, 0, memory)
	}
	if h.encoding != format.Plain {
		values, err = r.rewriteAsPlain(values, count, memory)
		if err != nil {
			return err
		}
	}
	return r.startPlain(&r.plain, values, count)
}

// decodeLengths points r.plain at count byte arrays whose lengths come first. unseen is how
// many bytes of a streamed page follow values.
func (r *leafReader) decodeLengths(values []byte, count, unseen int, memory *budget.Allocator) error {
	r.arrayStarts = memory.Buffer(4 * (count + 1))
	return r.plain.resetToLengths(r.leaf, values, vector.Cast[int32](r.arrayStarts), unseen)
}

// rewriteAsPlain replaces the page by its values in the PLAIN encoding.
func (r *leafReader) rewriteAsPlain(values []byte, count int, memory *budget.Allocator) ([]byte, error) {
	encoded := r.page
	defer memory.Recycle(encoded)
	r.page = nil
	err := r.group.aloneIfLarge(max(len(encoded), count*vector.ValueBytes), func() (err error) {
		r.page, err = toPlain(memory, r.leaf.Element, r.header.encoding, values, count)
		memory.Evict(r.page, encoded)
		return err
	})
	return r.page, err
}

// startPlain points p at count values.
func (r *leafReader) startPlain(p *plainValues, values []byte, count int) error {
	least := r.leaf.Element.width()
	if least == 0 {
		least = lengthBytes
	}
	if len(values) < count*least {
		return errShortPage
	}
	p.reset(r.leaf, values)
	return nil
}
