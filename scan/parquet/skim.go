package parquet

import (
	"bytes"
	"sort"
	"sync"

	"github.com/parquet-go/parquet-go/format"
)

// Without an offset index, which pyarrow leaves out by default, only the levels in a list's pages
// tell which rows they hold. But a page starts with its levels. So one that is likely to lie before
// the wanted row is skimmed: only its start is read, to count its rows.

// canSkim reports whether the chunk's codec can give the start of a page alone.
func (c *Chunk) canSkim() bool { return streamCodecs[c.Codec] != nil }

// nextPageFor moves to the next page of a list that has no offset index, and on past those
// that skimming shows to end before a row.
func (r *leafReader) nextPageFor(row int64) error {
	r.firstRow += int64(r.pageRows)
	for {
		r.useCheckpoints()
		if err := r.nextPage(); err != nil {
			return err
		}
		perRow := float64(r.pager.chunk.Values) / float64(r.group.group.Rows)
		if float64(row-r.firstRow)*perRow < float64(r.header.values) || r.sharesPage() {
			return nil
		}
		rows, ok, err := r.skim()
		if err != nil || !ok || row < r.firstRow+rows {
			return err
		}
		r.firstRow += rows
	}
}

// skim returns how many rows start in the page at hand. It reports false if that takes loading the
// page, which also tells what is wrong with a damaged one.
func (r *leafReader) skim() (rows int64, ok bool, err error) {
	defer r.leavePage()
	start, err := r.pageStart()
	if start == nil || err != nil {
		return 0, false, err
	}
	// Damage that shifts the repetition levels shows in the length of the levels after them.
	reps, _, _, damage := cutLevels(r.header, r.leaf, start)
	r.pageReps = r.group.memory.Buffer(r.header.values)
	if damage != nil || reps.decode(r.pageReps) != nil || r.firstRow == 0 && bytes.IndexByte(r.pageReps, 0) != 0 {
		return 0, false, nil
	}
	return int64(bytes.Count(r.pageReps, []byte{0})), true, nil
}

// pageStart returns enough of the page at hand to hold its levels, most likely, or else nil.
func (r *leafReader) pageStart() ([]byte, error) {
	h, codec := r.header, r.pager.chunk.Codec
	switch {
	case r.pager.isChecked(h) || h.uncompressed >= largePage:
		return nil, nil
	case h.kind == format.DataPageV2:
		return r.readStored(int64(h.repBytes + h.defBytes))
	case codec == format.Uncompressed:
		return r.readStored(min(h.body.Length, usualReadAhead+int64(h.values)/2))
	case streamCodecs[codec] == nil || h.repEncoding != format.RLE || h.defEncoding != format.RLE:
		return nil, nil
	}
	whole := streamCodecs[codec]
	err := r.beginStream(&streamCodec{open: whole.open, blockBytes: whole.blockBytes})
	return r.page, err
}

// readStored sets r.page to so many bytes from the start of the page's body, and returns it.
func (r *leafReader) readStored(length int64) ([]byte, error) {
	p, err := r.pagerAt(r.header.body.Offset - 1)
	if err != nil {
		return nil, err
	}
	stored, err := p.view(r.header.body.Offset, length)
	if err != nil {
		return nil, err
	}
	r.page = paddedBuffer(r.group.memory, int(length))
	copy(r.page, stored)
	return r.page, nil
}

// checkpoint is where a leaf stands between two pages.
type checkpoint struct{ next, unseen, firstRow int64 }

// checkpoints is those that the slices of a row group have reached in one leaf, in order.
type checkpoints struct {
	mu      sync.Mutex
	reached []checkpoint
}

// useCheckpoints notes where the leaf stands, and moves it as near to the start of its slice as
// another slice has come. So the slices do not all count the rows from the first page.
func (r *leafReader) useCheckpoints() {
	g := r.group
	if g.shared == nil {
		return
	}
	c := g.shared.checkpointsOf(r.leaf)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.reached) == 0 || c.reached[len(c.reached)-1].next < r.next {
		c.reached = append(c.reached, checkpoint{r.next, r.unseen, r.firstRow})
	}
	before := sort.Search(len(c.reached), func(i int) bool { return c.reached[i].firstRow >= g.rows.From })
	if nearest := c.reached[max(before-1, 0)]; nearest.next > r.next {
		r.next, r.unseen, r.firstRow = nearest.next, nearest.unseen, nearest.firstRow
	}
}
