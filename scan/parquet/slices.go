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
	const wastedShare = 6 // at most a sixth is read twice
	whole := []RowRange{{0, g.group.Rows}}
	pages := make([][]pageLocation, len(leaves))
	var total, largestPage int64
	var candidates []int64
	for i, leaf := range leaves {
		var err error
		pages[i], err = g.findPages(leaf)
		if err != nil || pages[i] == nil {
			return whole, err
		}
		bytes, count := g.group.Chunks[leaf.Leaf].Bytes.Length, int64(len(pages[i]))
		total += bytes
		// The edges of the largest pages are the cheapest places to cut.
		if count > 1 && bytes/count > largestPage {
			largestPage, candidates = bytes/count, candidates[:0]
			for _, page := range pages[i] {
				candidates = append(candidates, page.firstRow)
			}
		}
	}
	if len(leaves) == 0 {
		for row := leastRows; row < g.group.Rows; row += leastRows {
			candidates = append(candidates, row)
		}
	}

	var slices []RowRange
	var from int64
	for _, row := range candidates {
		if row-from < leastRows || g.group.Rows-row < leastRows/2 {
			continue
		}
		var wasted int64
		for i, leaf := range leaves {
			wasted += readTwice(&g.group.Chunks[leaf.Leaf], pages[i], row)
		}
		if float64(wasted*wastedShare) <= float64(total)*float64(row-from)/float64(g.group.Rows) {
			slices, from = append(slices, RowRange{from, row}), row
		}
	}
	return append(slices, RowRange{from, g.group.Rows}), nil
}

// readTwice returns the bytes of a chunk that the rows on both sides of a cut need.
func readTwice(chunk *Chunk, pages []pageLocation, cut int64) (bytes int64) {
	i := pageOfRow(pages, cut)
	if pages[i].firstRow < cut {
		bytes = pages[i].bytes.Length
	}
	// The pages that use the dictionary come first.
	if chunk.DataPages == 0 || i < int(chunk.DictionaryCodedPages) {
		bytes += pages[0].bytes.Offset - chunk.Bytes.Offset
	}
	return bytes
}

func pageOfRow(pages []pageLocation, row int64) int {
	return sort.Search(len(pages), func(i int) bool { return pages[i].firstRow > row }) - 1
}

// walkedPages is the key under which slices share the result of walkPages.
type walkedPages struct{ leaf *Node }

// findPages locates the data pages of a leaf by its offset index or else by their headers.
// It returns nil for a list with no index, since only its levels tell where rows start.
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
