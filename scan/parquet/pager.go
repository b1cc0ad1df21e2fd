package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/gzip"
	"prunefs/scan/simd"
	"prunefs/scan/store"
	"prunefs/scan/zstd"
)

// padding follows every page in memory, so that unpacking may read whole words, and codecs write past its end.
const padding = max(simd.RunPadding, gzip.Padding, zstd.Padding)

// pageHeader is the part of a PageHeader that reading needs.
type pageHeader struct {
	kind         format.PageType
	body         store.Range
	uncompressed int
	checksum     uint32
	hasChecksum  bool

	values   int // nulls included
	encoding format.Encoding
	// Version 1 pages:
	defEncoding, repEncoding format.Encoding
	// Version 2 pages, whose levels are never compressed:
	rows, defBytes, repBytes int
	stored                   bool // nor are the values
}

func (c *cursor) pageHeader() pageHeader {
	h := pageHeader{kind: -1, values: -1}
	for id := range c.fields {
		switch id {
		case 1:
			h.kind = format.PageType(c.int32())
		case 2:
			h.uncompressed = int(c.int32())
		case 3:
			h.body.Length = int64(c.int32())
		case 4:
			h.hasChecksum = c.pending == thrift.I32
			h.checksum = uint32(c.int32())
		case 5, 7:
			c.valuesHeader(&h)
		case 8:
			c.valuesHeaderV2(&h)
		}
	}
	return h
}

// valuesHeader reads the header of a dictionary or of a version 1 page.
func (c *cursor) valuesHeader(h *pageHeader) {
	for id := range c.fields {
		switch id {
		case 1:
			h.values = int(c.int32())
		case 2:
			h.encoding = format.Encoding(c.int32())
		case 3:
			h.defEncoding = format.Encoding(c.int32())
		case 4:
			h.repEncoding = format.Encoding(c.int32())
		}
	}
}

func (c *cursor) valuesHeaderV2(h *pageHeader) {
	for id := range c.fields {
		switch id {
		case 1:
			h.values = int(c.int32())
		case 3:
			h.rows = int(c.int32())
		case 4:
			h.encoding = format.Encoding(c.int32())
		case 5:
			h.defBytes = int(c.int32())
		case 6:
			h.repBytes = int(c.int32())
		case 7:
			h.stored = !c.bool()
		}
	}
}

// pager reads the headers and bodies of one chunk's pages through a window.
type pager struct {
	group *GroupReader
	chunk *Chunk
	// readAhead is the least to read at once. No read passes limit.
	readAhead int64
	skipping  bool // reading ahead is off
	limit     int64
	expected  store.Range // where a page is thought to lie, so that one read can bring it all

	window []byte
	start  int64
}

// atHand returns what the window has from offset on.
func (p *pager) atHand(offset int64) []byte {
	if offset < p.start || offset >= p.start+int64(len(p.window)) {
		return nil
	}
	return p.window[offset-p.start:]
}

// nextHeader is how far past a page a read goes, to bring the next header with it.
const nextHeader = 256

// view returns the bytes from offset on, at least n of them if the limit allows.
func (p *pager) view(offset, n int64) ([]byte, error) {
	n = min(n, p.limit-offset)
	kept := p.atHand(offset)
	if int64(len(kept)) >= n {
		return kept, nil
	}
	if offset == p.expected.Offset {
		n = max(n, p.expected.Length)
	}
	n += nextHeader
	if !p.skipping {
		n = max(n, p.readAhead)
	}
	window := p.group.memory.Buffer(int(min(n, p.limit-offset)))
	have := copy(window, kept)
	p.release()
	p.window, p.start = window, offset
	step := len(window)
	if p.group.memory.IsMapped(window) {
		step = pageStep
	}
	for ; have < len(window); have += step {
		err := p.group.source.ReadAt(p.group.ctx, window[have:min(have+step, len(window))], offset+int64(have))
		if err := cmp.Or(err, p.group.pause(window)); err != nil {
			p.release()
			return nil, err
		}
	}
	return window, nil
}

// dropBefore gives up the window if little of it lies from offset on. The next column
// then reads into the same memory, which is still in the processor's cache. A window within
// readAhead stays, since it may be the whole chunk, with a dictionary yet to be read.
func (p *pager) dropBefore(offset int64) {
	if rest := p.window[offset-p.start:]; len(rest) < len(p.window)/8 && int64(len(p.window)) > p.readAhead {
		kept := append(p.group.memory.Buffer(len(rest))[:0], rest...)
		p.release()
		p.window, p.start = kept, offset
	}
}

func (p *pager) release() {
	p.group.memory.Recycle(p.window)
	p.window = nil
}

// header reads the header of the page at offset.
func (p *pager) header(offset int64) (pageHeader, error) {
	// A header's length is known only once it is parsed, and statistics can make it long.
	const maxHeaderBytes = 64 << 20
	for want := int64(64); ; {
		data, err := p.view(offset, want)
		if err != nil {
			return pageHeader{}, err
		}
		c := newCursor(data)
		h := c.pageHeader()
		if c.err == nil {
			h.body.Offset = offset + int64(c.at)
			return h, p.check(h)
		}
		want = 8 * int64(len(data))
		if offset+int64(len(data)) >= p.limit || want > maxHeaderBytes {
			return h, fmt.Errorf("damaged page header at byte %d: %w", offset, c.err)
		}
	}
}

func (p *pager) check(h pageHeader) error {
	const plausible = 16 << 20
	holdsValues := h.kind != format.IndexPage
	levels := h.defBytes + h.repBytes
	switch {
	case h.kind < format.DataPage || h.kind > format.DataPageV2 || holdsValues && h.values < 0 ||
		h.body.Length < 0 || h.uncompressed < 0 || h.defBytes < 0 || h.repBytes < 0 || h.rows < 0 ||
		levels > h.uncompressed || int64(levels) > h.body.Length:
		return fmt.Errorf("damaged page header before byte %d", h.body.Offset)
	case h.body.End() > p.limit:
		return fmt.Errorf("the page at byte %d runs past the end of its column", h.body.Offset)
	case h.uncompressed > maxPageBytes || h.values > maxPageValues:
		return fmt.Errorf("a page of %d bytes and %d values is past the limit of %d MiB and %d values",
			h.uncompressed, h.values, maxPageBytes>>20, maxPageValues)
	case h.uncompressed > plausible && int64(h.uncompressed) > p.chunk.Uncompressed,
		h.kind != format.DictionaryPage && int64(h.values) > p.chunk.Values:
		return fmt.Errorf("the page at byte %d claims more than its whole column holds", h.body.Offset)
	}
	return nil
}

// body returns a page's uncompressed bytes in a padded buffer from memory. If
// sparse is not nil, some may be left to it, and the pager must not move until it is done.
func (p *pager) body(h pageHeader, memory *budget.Allocator, sparse *sparsePage) ([]byte, error) {
	if start := p.atHand(h.body.Offset); p.canReadDirectly(h, len(start)) {
		return p.readDirectly(h, start, memory)
	}
	raw, err := p.view(h.body.Offset, h.body.Length)
	if err != nil {
		return nil, err
	}
	raw = raw[:h.body.Length]
	if p.isChecked(h) && p.checksum(raw) != h.checksum {
		return nil, damagedPage(h, errChecksum)
	}
	codec := p.chunk.Codec
	if h.stored && !p.group.footer.writer.has(compressedAnyway) {
		codec = format.Uncompressed
	}
	page := paddedBuffer(memory, h.uncompressed)
	levels := copy(page, raw[:h.repBytes+h.defBytes])
	switch dst, src := page[levels:], raw[levels:]; {
	case len(dst) >= largePage:
		err = p.decompressLarge(codec, dst, src, page)
	case sparse != nil && len(dst) > 0:
		return page, damagedPage(h, sparse.begin(&p.group.pools.codecs, codec, page, levels, src))
	default:
		err = p.group.pools.codecs.decompress(codec, dst, src)
	}
	if err != nil {
		return nil, damagedPage(h, err)
	}
	if len(raw) > 0 {
		p.dropBefore(h.body.End())
	}
	return page, nil
}

var errChecksum = errors.New("its checksum does not match")

func (p *pager) isChecked(h pageHeader) bool {
	return h.hasChecksum && (h.checksum != 0 || !p.group.footer.writer.has(zeroChecksums))
}

// pageStep is how much of a large page is read or decompressed between pauses.
const pageStep = 4 << 20

func (p *pager) checksum(raw []byte) (sum uint32) {
	for piece := range slices.Chunk(raw, pageStep) {
		sum = crc32.Update(sum, crc32.IEEETable, piece)
		p.group.memory.Evict(p.window)
	}
	return sum
}

// decompressLarge fills dst, a part of page, without keeping the thread or much memory for long.
func (p *pager) decompressLarge(codec format.CompressionCodec, dst, src, page []byte) error {
	pause := func() error { return p.group.pause(page, p.window) }
	err := p.group.pools.codecs.decompressInSteps(codec, dst, src, pause)
	if !errors.Is(err, errNoSteps) {
		return err
	}
	return p.group.aloneIfLarge(len(dst), func() error { return cmp.Or(p.group.pools.codecs.decompress(codec, dst, src), pause()) })
}

func paddedBuffer(memory *budget.Allocator, n int) []byte { return memory.Buffer(n + padding)[:n] }

type pageError struct{ error }

func (e pageError) Unwrap() error { return e.error }

// damagedPage says in which page a cause lies, unless it is nil or says so already.
func damagedPage(h pageHeader, cause error) error {
	if cause == nil || errors.As(cause, new(pageError)) {
		return cause
	}
	return pageError{fmt.Errorf("cannot read the page at byte %d: %w", h.body.Offset, cause)}
}
