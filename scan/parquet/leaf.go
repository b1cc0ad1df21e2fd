package parquet

import (
	"cmp"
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
	group  *GroupReader
	leaf   *Node
	as     *vector.Type // the leaf's type, or another stored in the same way
	pager  pager
	nested bool // whether its levels are needed, to assemble what is around it

	// The dictionary is read out of turn, if at all, so it has a window of its own.
	dictionaryPager pager

	locations []pageLocation // the offset index, if it is in use
	spans     []store.Range  // the parts of the chunk that may be read

	next     int64 // the offset of the next page
	unseen   int64 // the entries from there on; unused with locations
	header   pageHeader
	firstRow int64 // of the current page; inside lists, the row that starts next
	entry    int   // inside lists, the first entry of the page not yet passed
	loaded   bool
	codes    hybrid
	coded    bool

	dictionaryHeader *pageHeader
	entries          *vector.Vector // the dictionary's values, and then a null
	dictionary       *vector.Vector // entries, with or without that null

	page, dictionaryPage []byte
	pagesSeen, pagesRead int
}

// leafScratch is memory worth keeping from one chunk to the next.
type leafScratch struct {
	out, ownEntries, flattened               vector.Vector
	plain                                    plainValues
	present                                  presence
	sparse                                   sparsePage
	pageDefs, pageReps                       []uint8
	defs, reps                               []uint8 // of the rows last read, if asked for
	filled                                   filling // of the rows being appended
	gaps, positions, picked, packed, stretch []int32
	retired                                  [][]byte // pages that out may still point into
}

var idleLeafReaders budget.ColumnPools[leafReader]

func newLeafReader(g *GroupReader, leaf *Node, as *vector.Type, nested bool) *leafReader {
	const readAhead = 32 << 10
	chunk := &g.group.Chunks[leaf.Leaf]
	r := idleLeafReaders.Of(leaf.Leaf).TakeOrNew()
	r.leafState = leafState{
		group: g, leaf: leaf, as: as, nested: nested,
		pager: pager{group: g, chunk: chunk, readAhead: readAhead}, dictionaryPager: pager{group: g, chunk: chunk},
		spans: []store.Range{chunk.Bytes}, next: chunk.Bytes.Offset, unseen: chunk.Values,
	}
	// Knowing a page's extent saves reading its header first.
	const worthOneRead = 4 << 20
	r.dictionaryPager.expected = store.Range{Offset: chunk.Bytes.Offset, Length: min(chunk.DataOffset-chunk.Bytes.Offset, readAhead)}
	if g.footer.writer.singlePages && chunk.Bytes.Length <= worthOneRead {
		r.pager.expected = store.Range{Offset: chunk.DataOffset, Length: chunk.Bytes.End() - chunk.DataOffset}
	}
	return r
}

func (r *leafReader) close() {
	r.retired = append(r.retired, r.page, r.dictionaryPage)
	r.recycle()
	r.sparse.partial.End()
	r.pager.release()
	r.dictionaryPager.release()
	// Stale strings would keep whole pages from the collector.
	for _, strings := range [][]string{r.out.Strings, r.ownEntries.Strings, r.flattened.Strings, r.plain.arrays} {
		clear(strings[:cap(strings)])
	}
	pool := idleLeafReaders.Of(r.leaf.Leaf)
	r.leafState, r.out.Dict, r.plain.data = leafState{}, nil, nil
	pool.Put(r)
}

func (r *leafReader) recycle() {
	for _, page := range r.retired {
		budget.Recycle(page)
	}
	clear(r.retired)
	r.retired = r.retired[:0]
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

func (r *leafReader) readBody(h pageHeader, sparse *sparsePage) ([]byte, error) {
	p, err := r.pagerAt(h.body.Offset - 1)
	if err != nil {
		return nil, err
	}
	return p.body(h, sparse)
}

// nextPage moves to the next data page without loading it.
func (r *leafReader) nextPage() error {
	if r.page != nil {
		r.retired = append(r.retired, r.page)
	}
	r.page, r.loaded, r.entry = nil, false, 0
	r.sparse.partial.End()
	for {
		h, err := r.readHeader(r.next)
		if err != nil {
			return err
		}
		r.next = h.body.End()
		switch h.kind {
		case format.DictionaryPage:
			if r.dictionaryHeader != nil && *r.dictionaryHeader != h {
				return errors.New("it has two dictionaries")
			}
			r.dictionaryHeader = &h
		case format.DataPage, format.DataPageV2:
			r.header = h
			if r.firstRow >= r.group.rows.From {
				r.pagesSeen++
			}
			if r.unseen -= int64(h.values); r.unseen < 0 {
				return errors.New("its pages hold more values than the footer says")
			}
			return nil
		}
	}
}

// jump moves to the page that the offset index gives for a row, and returns how
// many rows that page should hold.
func (r *leafReader) jump(row int64) (rows int64, err error) {
	i := sort.Search(len(r.locations), func(i int) bool { return r.locations[i].firstRow > row }) - 1
	location := r.locations[i]
	r.next, r.firstRow = location.bytes.Offset, location.firstRow
	r.pager.expected = location.bytes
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
	r.coded = h.encoding == format.RLEDictionary || h.encoding == legacyDictionary
	var sparse *sparsePage
	if few && r.canBeSparse() {
		sparse = &r.sparse
	}
	var err error
	if r.page, err = r.readBody(h, sparse); err != nil {
		return err
	}
	if err := r.decodePage(); err != nil {
		return damagedPage(h, err)
	}
	r.loaded = true
	r.pagesRead++
	if r.coded && r.present.rank(h.values) > 0 {
		return r.loadDictionary()
	}
	r.coded = false
	return nil
}

func (r *leafReader) decodePage() error {
	h := r.header
	if err := r.fillLevels(); err != nil {
		return err
	}
	reps, defs, values, err := cutLevels(h, r.leaf, r.page)
	if err != nil {
		return err
	}
	if err := r.present.decode(defs, h.values, &r.pageDefs); err != nil {
		return err
	}
	if r.nested {
		r.pageDefs, r.pageReps = vector.Resize(r.pageDefs, h.values), vector.Resize(r.pageReps, h.values)
		if err := cmp.Or(defs.decode(r.pageDefs), reps.decode(r.pageReps)); err != nil {
			return err
		}
	}
	count := r.present.rank(h.values)
	switch {
	case count == 0:
		return nil
	case r.leaf.Field.Type.Kind == vector.Null:
		return errors.New("a column of the null type holds values")
	case r.coded && len(values) == 0:
		return errShortPage
	case r.coded:
		r.codes, err = newHybrid(values[1:], uint(values[0]))
		return err
	}
	return r.startPlain(&r.plain, &r.page, h.encoding, values, count)
}

// startPlain points p at count values that lie in *page, which it may replace.
func (r *leafReader) startPlain(p *plainValues, page *[]byte, encoding format.Encoding, values []byte, count int) error {
	plain, err := toPlain(r.leaf.Element, encoding, values, count)
	if err != nil {
		return err
	}
	if plain != nil {
		budget.Recycle(*page)
		*page, values = plain, plain
	}
	least := r.leaf.Element.width()
	if least == 0 {
		least = 4 // a byte array's length
	}
	if len(values) < count*least {
		return errShortPage
	}
	p.reset(r.leaf, values)
	return nil
}
