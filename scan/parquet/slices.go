package parquet

import (
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/store"
)

// Slices cuts the row group into runs of at least so many rows, which can be read apart.
//
// A page that spans a cut is read by the slices on both sides of it, and so may be a
// dictionary. A cut is made only where those are a small share of the slice before it. So a
// row group whose columns are one page each stays whole, unless its slices share pages (PlanSharing).
func (g *GroupReader) Slices(leaves []*Node, leastRows int64) ([]RowRange, error) {
	chunks := make([]pagedChunk, len(leaves))
	for i, leaf := range leaves {
		pages, err := g.findPages(leaf)
		if err != nil {
			return nil, err
		}
		chunks[i] = pagedChunk{Chunk: &g.group.Chunks[leaf.Leaf], pages: pages}
		if pages == nil {
			chunks[i].guessPages(g.group.Rows)
		}
	}
	return cutBetweenPages(chunks, g.group.Rows, leastRows), nil
}

// cutBetweenPages is Slices for a row group of so many rows, once its pages are found.
func cutBetweenPages(chunks []pagedChunk, rows, leastRows int64) []RowRange {
	if len(chunks) == 0 {
		var anywhere []int64
		for row := leastRows; row < rows; row += leastRows {
			anywhere = append(anywhere, row)
		}
		return cutAt(anywhere, nil, rows, leastRows)
	}
	// The edges of the largest pages are the cheapest places to cut. But there may be too few of
	// them, as where ids have two pages beside a hundred of text that compresses well.
	cheapest := cutAt(edgesOfLargest(chunks, pagedChunk.pageBytes), chunks, rows, leastRows)
	others := cutAt(edgesOfLargest(chunks, func(c pagedChunk) int64 { return c.Uncompressed }), chunks, rows, leastRows)
	if len(others) >= 2*len(cheapest) {
		return others
	}
	return cheapest
}

// pagedChunk is a chunk and where its data pages are.
type pagedChunk struct {
	*Chunk
	pages   []pageLocation
	guessed bool // so no cut is likely to fall between two
}

// guessPages takes the pages of a list with no offset index to be all alike. If they cannot
// be skimmed, they count as one, since a slice may have to read all those before its own.
func (c *pagedChunk) guessPages(rows int64) {
	const most = 1 << 16 // whatever the footer says
	count, start := int64(1), min(max(c.DataOffset, c.Bytes.Offset), c.Bytes.End())
	if c.canSkim() {
		count = min(c.likelyPages(), rows, most)
	}
	size := (c.Bytes.End() - start) / count
	for i := range count {
		c.pages = append(c.pages, pageLocation{bytes: store.Range{Offset: start + i*size, Length: size}, firstRow: rows / count * i})
	}
	c.guessed = true
}

func (c pagedChunk) pageBytes() int64 { return c.Bytes.Length / int64(len(c.pages)) }

// edgesOfLargest returns the rows at which the pages of a chunk start. It takes the largest that has several.
func edgesOfLargest(chunks []pagedChunk, size func(pagedChunk) int64) (rows []int64) {
	var largest int64
	for _, c := range chunks {
		if len(c.pages) > 1 && size(c) > largest {
			largest, rows = size(c), rows[:0]
			for _, page := range c.pages {
				rows = append(rows, page.firstRow)
			}
		}
	}
	return rows
}

// cutAt cuts a row group at those of the candidates that waste little.
func cutAt(candidates []int64, chunks []pagedChunk, rows, leastRows int64) (slices []RowRange) {
	const wastedShare = 6 // at most a sixth is read twice
	var total, from int64
	for _, c := range chunks {
		total += c.Bytes.Length
	}
	for _, row := range candidates {
		if row-from < leastRows || rows-row < leastRows/2 {
			continue
		}
		var wasted int64
		for _, c := range chunks {
			wasted += c.readTwice(row)
		}
		if float64(wasted*wastedShare) <= float64(total)*float64(row-from)/float64(rows) {
			slices, from = append(slices, RowRange{from, row}), row
		}
	}
	return append(slices, RowRange{from, rows})
}

// readTwice returns the bytes of a chunk that the rows on both sides of a cut need.
func (c pagedChunk) readTwice(cut int64) (bytes int64) {
	i := pageOfRow(c.pages, cut)
	if c.pages[i].firstRow < cut || c.guessed {
		bytes = c.pages[i].bytes.Length
	}
	// The pages that use the dictionary come first.
	if c.DataPages == 0 || i < int(c.DictionaryCodedPages) {
		bytes += c.pages[0].bytes.Offset - c.Bytes.Offset
	}
	return bytes
}

func pageOfRow(pages []pageLocation, row int64) int {
	return sort.Search(len(pages), func(i int) bool { return pages[i].firstRow > row }) - 1
}

// walkedPages is the key under which slices share the result of walkPages.
type walkedPages struct{ leaf *Node }

// findPages locates the data pages of a leaf by its offset index or else by their headers.
// It returns nil for a list with no index, since only its levels tell where rows start (skim.go).
func (g *GroupReader) findPages(leaf *Node) ([]pageLocation, error) {
	chunk := &g.group.Chunks[leaf.Leaf]
	indexed, err := g.pageLocations(leaf)
	if indexed != nil || err != nil || leaf.Repeated > 0 || chunk.Encrypted {
		return indexed, err
	}
	pages, err := share(g, walkedPages{leaf}, func(pages *[]pageLocation) (err error) {
		*pages, err = g.walkPages(chunk)
		return err
	})
	if err != nil {
		return nil, err
	}
	return *pages, nil
}

// walkPages reads every header of a chunk that has a value or a null for each row.
func (g *GroupReader) walkPages(chunk *Chunk) (pages []pageLocation, err error) {
	p := pager{group: g, chunk: chunk, limit: chunk.Bytes.End()}
	defer p.release()
	for offset, row := chunk.Bytes.Offset, int64(0); row < g.group.Rows; {
		if offset >= p.limit {
			return nil, errChunkEnds
		}
		h, err := p.header(offset)
		if err != nil {
			return nil, err
		}
		if (h.kind == format.DataPage || h.kind == format.DataPageV2) && h.values > 0 {
			bytes := store.Range{Offset: offset, Length: h.body.End() - offset}
			pages = append(pages, pageLocation{bytes: bytes, firstRow: row, rows: int64(h.values)})
			row += int64(h.values)
		}
		offset = h.body.End()
	}
	return pages, nil
}
