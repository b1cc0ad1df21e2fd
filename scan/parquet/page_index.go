package parquet

import (
	"prunefs/scan/expr"
	"prunefs/scan/store"
)

// An index that is damaged proves nothing, so it is ignored and the pages are read.

// pageLocation is an entry of an offset index.
type pageLocation struct {
	bytes    store.Range
	firstRow int64
	rows     int64
}

// PageBounds is what a page index proves about the rows of one page.
type PageBounds struct {
	Rows   RowRange
	Bounds expr.Bounds
}

// IndexRanges returns where c's page index lies, so that it can be fetched ahead.
func (g *GroupReader) IndexRanges(c *Column, withBounds bool) []store.Range {
	var ranges []store.Range
	for _, leaf := range c.Leaves() {
		chunk := &g.group.Chunks[leaf.Leaf]
		if g.usable(chunk.OffsetIndex) {
			ranges = append(ranges, chunk.OffsetIndex)
		}
		if withBounds && g.usable(chunk.ColumnIndex) {
			ranges = append(ranges, chunk.ColumnIndex)
		}
	}
	return ranges
}

func (g *GroupReader) usable(index store.Range) bool {
	return index.Offset > 0 && index.Length > 0 && index.Length <= min(maxIndexBytes, g.footer.dataEnd-index.Offset)
}

// readIndex returns nil if there is no index that can be used.
func (g *GroupReader) readIndex(index store.Range) ([]byte, error) {
	if !g.usable(index) {
		return nil, nil
	}
	data := make([]byte, index.Length)
	return data, g.source.ReadAt(g.ctx, data, index.Offset)
}

func (g *GroupReader) pageLocations(leaf *Node) ([]pageLocation, error) {
	chunk := &g.group.Chunks[leaf.Leaf]
	if pages, ok := g.locations[leaf.Leaf]; ok || chunk.Encrypted || !g.usable(chunk.OffsetIndex) {
		return pages, nil
	}
	pages, err := share(g, leaf, func(pages *[]pageLocation) error {
		data, err := g.readIndex(chunk.OffsetIndex)
		if err == nil {
			*pages = decodeOffsetIndex(data, chunk.Bytes, g.group.Rows)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if g.locations == nil {
		g.locations = map[int][]pageLocation{}
	}
	g.locations[leaf.Leaf] = *pages
	return *pages, nil
}

func decodeOffsetIndex(data []byte, chunk store.Range, rows int64) []pageLocation {
	var pages []pageLocation
	c := newCursor(data)
	for id := range c.fields {
		if id == 1 {
			for range c.items() {
				pages = append(pages, c.pageLocation())
			}
		}
	}
	if c.err != nil || len(pages) == 0 || pages[0].firstRow != 0 || pages[0].bytes.Offset < chunk.Offset {
		return nil
	}
	endRow, endByte := rows, chunk.End()
	for i := len(pages) - 1; i >= 0; i-- {
		page := &pages[i]
		page.rows = endRow - page.firstRow
		if page.rows <= 0 || page.firstRow < 0 || page.bytes.Offset < 0 || page.bytes.Length <= 0 ||
			page.bytes.Length > endByte-page.bytes.Offset {
			return nil
		}
		// Some writers leave the header out of a page's size.
		page.bytes.Length = endByte - page.bytes.Offset
		endRow, endByte = page.firstRow, page.bytes.Offset
	}
	return pages
}

func (c *cursor) pageLocation() pageLocation {
	var page pageLocation
	for id := range c.fields {
		switch id {
		case 1:
			page.bytes.Offset = c.int64()
		case 2:
			page.bytes.Length = c.int64()
		case 3:
			page.firstRow = c.int64()
		}
	}
	return page
}

// PageBounds returns the bounds of each of c's pages, or nil if it has no page index.
func (g *GroupReader) PageBounds(c *Column) ([]PageBounds, error) {
	if !c.isLeaf() || !g.usable(g.group.Chunks[c.node.Leaf].ColumnIndex) {
		return nil, nil
	}
	pages, err := share(g, c, func(pages *[]PageBounds) (err error) {
		*pages, err = g.readPageBounds(c)
		return err
	})
	if err != nil {
		return nil, err
	}
	return *pages, nil
}

func (g *GroupReader) readPageBounds(c *Column) ([]PageBounds, error) {
	locations, err := g.pageLocations(c.node)
	if len(locations) < 2 {
		return nil, err
	}
	data, err := g.readIndex(g.group.Chunks[c.node.Leaf].ColumnIndex)
	if err != nil {
		return nil, err
	}
	statistics := decodeColumnIndex(data, len(locations))
	if statistics == nil {
		return nil, nil
	}
	pages := make([]PageBounds, len(locations))
	chunk := &g.group.Chunks[c.node.Leaf]
	noNaN := chunk.Statistics.NaNs == 0
	// parquet-go, told to keep no bounds for a column, leaves out those of the chunk but fills
	// its index with zeros. Programs that use it may give any name as the writer's.
	unbounded := chunk.Statistics.Max == nil && chunk.Statistics.LegacyMax == nil
	for i, location := range locations {
		if unbounded {
			statistics[i].Min, statistics[i].Max = nil, nil
		}
		bounds := c.converted(g.footer.trusted(c.node, chunk, &statistics[i], location.rows))
		bounds.Exact, bounds.NoNaN = false, bounds.NoNaN || noNaN
		pages[i] = PageBounds{RowRange{location.firstRow, location.firstRow + location.rows}, bounds}
	}
	return pages, nil
}

// decodeColumnIndex returns each page's statistics. A page marked as all null only
// loses its bounds: writers also mark pages so when they kept no statistics, and the
// null count says whether it is true.
func decodeColumnIndex(data []byte, pages int) []Statistics {
	statistics := make([]Statistics, pages)
	marked := make([]bool, pages)
	for i := range statistics {
		statistics[i] = Statistics{Nulls: -1, NaNs: -1}
	}
	c := newCursor(data)
	read := map[int16]func(page int){
		1: func(page int) { marked[page] = c.bool() },
		2: func(page int) { statistics[page].Min = c.bytes() },
		3: func(page int) { statistics[page].Max = c.bytes() },
		5: func(page int) { statistics[page].Nulls = c.int64() },
		8: func(page int) { statistics[page].NaNs = c.int64() },
	}
	for id := range c.fields {
		if read[id] == nil {
			continue
		}
		count := 0
		for page := range c.items() {
			count++
			if page < pages {
				read[id](page)
			}
		}
		if count != pages {
			return nil
		}
	}
	if c.err != nil {
		return nil
	}
	for i := range statistics {
		if marked[i] {
			statistics[i].Min, statistics[i].Max = nil, nil
			if statistics[i].Nulls == 0 {
				statistics[i].Nulls = -1
			}
		}
	}
	return statistics
}
