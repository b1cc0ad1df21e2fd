package parquet

import (
	"cmp"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/snappy"
)

// fastparquet writes each column of up to 50M rows as one page, and DuckDB writes lists of numbers in pages of
// 100 MB. But the place of a plain number in a page follows from its position, and so does the Snappy block
// that holds it. So the blocks of such a page are located once, which also checks that they add up to it.
// Each reader then decompresses those that it needs, one at a time, and slices can start anywhere.

// indexes reports whether a page of some size is read by its blocks, if its encoding allows.
func (c *Chunk) indexes(leaf *Node, pageBytes int64, access Access) bool {
	// Locating the blocks pays where whole pages would take much fresh memory: one alone, or those of all the columns.
	const large, several, largeTogether = 4 << 20, 4 * snappy.BlockSize, 64 << 20
	pays := pageBytes >= large || pageBytes >= several && pageBytes*int64(access.Columns) >= largeTogether
	return access.Local && pays && leaf.Element.isNumber() && c.hasLoneBlocks()
}

// hasLoneBlocks reports whether any block of the chunk's pages can, most likely, be read without those before it.
func (c *Chunk) hasLoneBlocks() bool {
	return c.Codec == format.Uncompressed || c.Codec == format.Snappy && snappy.CanLocate()
}

// blockIndex is where the blocks of a page are in its body, and where its values start once it is decompressed.
type blockIndex struct {
	blocks []snappy.Block
	values int
}

// indexPage locates the blocks of the page at hand, and sets r.page to those that have its levels.
// It reports false if the page is to be read whole.
func (r *leafReader) indexPage(memory *budget.Allocator) (ok bool, err error) {
	h := r.header
	if !r.pager.chunk.indexes(r.leaf, int64(h.uncompressed), r.group.access) || !r.pager.canBeInPieces(r.leaf, h) || h.encoding != format.Plain {
		return false, nil
	}
	blocks, err := r.locateBlocks()
	if blocks == nil || err != nil {
		return false, err
	}
	var page []byte
	for size := 1; len(page) < min(size, h.uncompressed); size = r.levelBytes(page) {
		longer := paddedBuffer(memory, min((size+snappy.BlockSize-1)/snappy.BlockSize*snappy.BlockSize, h.uncompressed))
		at := copy(longer, page)
		memory.Recycle(page)
		for page = longer; at < len(page); at += snappy.BlockSize {
			if ok, err := r.readBlock(page[at:min(at+snappy.BlockSize, len(page))], blocks[at/snappy.BlockSize]); !ok || err != nil {
				memory.Recycle(page)
				return false, err
			}
		}
	}
	r.page, r.index = page, blockIndex{blocks, r.levelBytes(page)}
	return true, nil
}

func (r *leafReader) locateBlocks() (blocks []snappy.Block, _ error) {
	size, body := r.header.uncompressed, r.header.body
	if r.pager.chunk.Codec == format.Snappy {
		return snappy.Locate(size, int(body.Length), func(offset, bytes int) ([]byte, error) {
			src, err := r.viewBody(offset, bytes)
			return src, cmp.Or(err, r.group.pause())
		})
	}
	for at := 0; at < size && int64(size) == body.Length; at += snappy.BlockSize {
		blocks = append(blocks, snappy.Block{From: at, To: min(at+snappy.BlockSize, size), Stored: true})
	}
	return blocks, nil
}

// viewBody returns the stored bytes of the page at hand from an offset on: so many or more, unless it ends sooner.
func (r *leafReader) viewBody(offset, bytes int) ([]byte, error) {
	body := r.header.body
	p, err := r.pagerAt(body.Offset - 1)
	if err != nil {
		return nil, err
	}
	p.skipping = true
	src, err := p.view(body.Offset+int64(offset), int64(bytes))
	return src[:min(len(src), int(body.Length)-offset)], err
}

// readBlock reports false if the block cannot be decompressed on its own.
func (r *leafReader) readBlock(dst []byte, b snappy.Block) (ok bool, _ error) {
	if b.Stored {
		return true, r.group.source.ReadAt(r.group.ctx, dst, r.header.body.Offset+int64(b.From))
	}
	src, err := r.viewBody(b.From, b.To-b.From)
	return err == nil && snappy.DecodeBlock(dst, src[:b.To-b.From]) == nil, err
}

// heldBlock is the block of an indexed page that a leaf is reading, after the end of the one before.
type heldBlock struct {
	buffer []byte
	next   int // the number of the block after it
}

// overlap has room for the start of a value that ends in the block.
const overlap = 16

// seekBlock moves on to the block in which the value at a position ends.
func (r *leafReader) seekBlock(position int) error {
	held, width, size := &r.held, r.leaf.Element.width(), r.header.uncompressed
	start := r.index.values + position*width
	if start+width > size {
		return errShortPage
	}
	if held.buffer == nil {
		held.buffer = paddedBuffer(r.group.memory, overlap+snappy.BlockSize)
	}
	var at, end int // of the block, in the page
	for held.next = max(held.next, start/snappy.BlockSize); end < start+width; held.next++ {
		at, end = held.next*snappy.BlockSize, min((held.next+1)*snappy.BlockSize, size)
		copy(held.buffer, held.buffer[snappy.BlockSize:])
		switch ok, err := r.readBlock(held.buffer[overlap:][:end-at], r.index.blocks[held.next]); {
		case err != nil:
			return err
		case !ok:
			return r.holdWholePage()
		}
	}
	r.plain.reset(r.leaf, held.buffer[overlap+start-at:overlap+end-at])
	r.piece = piece{position, position + (end-start)/width}
	return nil
}

// holdWholePage is for a page that turns out to be damaged, or to have blocks that refer to each other.
func (r *leafReader) holdWholePage() (err error) {
	r.group.memory.Recycle(r.held.buffer)
	if r.held.buffer, err = r.readBody(r.header, r.group.memory, nil); err != nil {
		return err
	}
	r.plain.reset(r.leaf, r.held.buffer[r.index.values:])
	r.piece = piece{0, len(r.plain.data) / r.leaf.Element.width()}
	return nil
}
