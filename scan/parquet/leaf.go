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
