package parquet

import "github.com/parquet-go/parquet-go/format"

// Sharing is what it takes for slices to share their pages and dictionaries.
type Sharing struct {
	Bytes int64 // about how much memory
	// SerialText is the bytes of text that more threads do not decompress sooner: its largest shared page,
	// or all the pages of long values that each slice streams.
	SerialText int64
}

// PlanSharing returns the cost of cutting some leaves into so many slices at any rows. It reports
// false if their pages cannot be found, or the footer cannot tell their size.
func (g *GroupReader) PlanSharing(leaves []*Node, slices int64) (s Sharing, ok bool) {
	const longText = 256 // with shorter values, decompressing is a small part of the work
	var resumed int64
	for _, leaf := range leaves {
		chunk := &g.group.Chunks[leaf.Leaf]
		if chunk.Encrypted || chunk.Encodings&(1<<format.DeltaByteArray) != 0 {
			return s, false
		}
		p := pager{group: g, chunk: chunk, limit: chunk.Bytes.End()}
		first, headerErr := p.header(chunk.Bytes.Offset)
		p.release()
		pages, err := g.findPages(leaf)
		if headerErr != nil || err != nil {
			return s, false
		}
		var access Access // as for a remote file, whose pages are whole
		if p.canBeInPieces(leaf, first) {
			access = g.access
		}
		bytes := chunk.loadedBytes(leaf, access)
		if first.kind == format.DictionaryPage {
			s.Bytes += int64(dictionaryBytes(first, leaf.Field.Type))
			bytes = max(bytes-int64(first.uncompressed), 0)
		}
		count, shared := chunk.likelyPages(), bytes
		if pages != nil { // only those that span a cut are shared
			count = int64(len(pages))
			shared = bytes / count * min(count, slices)
		} else if chunk.staysUnshared() {
			shared = 0
		}
		s.Bytes += shared
		switch {
		case chunk.isResumed(leaf, access):
			if chunk.Uncompressed/longText > chunk.Values {
				resumed += chunk.Uncompressed
			}
		case leaf.Element.Physical == format.ByteArray:
			s.SerialText = max(s.SerialText, bytes/count)
		}
	}
	s.SerialText = max(s.SerialText, resumed)
	return s, true
}

// staysUnshared is for a list with no offset index, any of whose pages may span slices. If they are
// many, it is cheaper for each slice to skim up to its own than for all to stay in memory.
func (c *Chunk) staysUnshared() bool {
	const manyPages = 16
	return c.canSkim() && c.likelyPages() >= manyPages
}

// sharedPage is a page that one slice loaded for all of them. It outlives that slice, so its
// buffers are from no allocator. Each reader moves through a copy of it.
type sharedPage struct {
	loaded  loadedPage
	present presence
	plain   plainPage
}

func (p *sharedPage) recycle() { p.loaded.recycle(nil) }

type pageKey struct {
	offset int64
	leaf   *Node
	nested bool // its levels are kept
}

func (g *GroupReader) sharesPages() bool { return g.shared != nil && g.shared.PageBytes > 0 }

// sharesPage reports whether other slices may need the page at hand.
func (r *leafReader) sharesPage() bool {
	if g := r.group; !g.sharesPages() || g.borrowedBytes > g.shared.PageBytes { // the footer may have understated them
		return false
	}
	if r.locations == nil {
		return !r.pager.chunk.staysUnshared()
	}
	rows, page := r.group.rows, r.locations[pageOfRow(r.locations, r.firstRow)]
	return page.firstRow < rows.From || page.firstRow+page.rows > rows.To
}

// borrowPage loads the page at hand unless another slice has.
func (r *leafReader) borrowPage() error {
	if r.firstRow >= r.group.rows.From {
		r.pagesSeen-- // it counts for the slice that loads it
	}
	shared, err := share(r.group, pageKey{r.header.body.Offset, r.leaf, r.nested}, r.loadForAll)
	if err != nil {
		return err
	}
	r.borrowed, r.group.borrowed = true, append(r.group.borrowed, shared)
	r.group.borrowedBytes += int64(len(shared.loaded.page))
	r.loadedPage, r.present, r.plain.plainPage = shared.loaded, shared.present, shared.plain
	if r.points != nil {
		r.stream = &pageStream{blockReader: streamCodecs[r.pager.chunk.Codec].newReader(r.header), values: r.present.rank(r.header.values)}
	}
	return nil
}

// loadForAll leaves the leaf with none of the page's memory, even if it fails.
func (r *leafReader) loadForAll(shared *sharedPage) error {
	r.plain.plainPage, r.pagesSeen, r.pagesRead = plainPage{}, r.pagesSeen+1, r.pagesRead+1
	load := r.loadShared
	if r.canResume() {
		load = r.loadLevels
	}
	err := load()
	*shared = sharedPage{r.loadedPage, r.present, r.plain.plainPage}
	r.loadedPage, r.present = loadedPage{}, presence{}
	return err
}

// loadShared is loadForAll for a page that is kept whole, or by its index.
func (r *leafReader) loadShared() error {
	indexed, err := r.indexPage(nil)
	if !indexed && err == nil {
		r.page, err = r.readBody(r.header, nil, nil)
	}
	if err == nil {
		err = damagedPage(r.header, r.decodePage(nil))
	}
	if err == nil && r.plain.data != nil && r.plain.starts == nil && r.leaf.Element.width() == 0 {
		r.plain.mark(r.present.rank(r.header.values))
	}
	return err
}
