package zstd

import (
	"github.com/cespare/xxhash/v2"

	"prunefs/scan/vector"
)

// BlockSize is the most that a block gives. Most compressors fill all but the last.
const BlockSize = 128 << 10

// frame is what the blocks of a frame hand on to each other, and their scratch memory. Its
// methods report false for whatever they leave to the library.
type frame struct {
	progress
	sequences

	huffman  huffmanTable
	literals [BlockSize + Padding]byte
}

// progress is how far a frame is decoded.
type progress struct {
	page, whole        []byte // whole is all of the source
	source             cursor
	written, blocks    int
	hasChecksum, ended bool
}

// cursor reads little-endian fields. Past the end it gives zeros, and remembers that.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) bytes(n int) []byte {
	if n > len(c.data) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) number(size int) (n int) {
	for i, b := range c.bytes(size) {
		n |= int(b) << (8 * i)
	}
	return n
}

// begin reads the header of a page of some size. The caller sets f.page.
func (f *frame) begin(size int, src []byte) (ok bool) {
	f.progress, f.huffman.log = progress{whole: src, source: cursor{data: src}}, 0
	f.reset()
	f.hasChecksum, ok = readFrameHeader(&f.source, size)
	return ok
}

func readBlockHeader(c *cursor) (kind, size int, last bool) {
	header := c.number(3)
	return header >> 1 & 3, header >> 3, header&1 != 0
}

// next decodes one block.
func (f *frame) next() (ok bool) {
	c, dst := &f.source, f.page[:min(f.written+BlockSize, len(f.page))]
	kind, size, last := readBlockHeader(c)
	f.blocks, f.ended = f.blocks+1, last
	switch {
	case c.short:
	case kind == stored && f.written+size <= len(dst):
		f.written, ok = f.written+copy(dst[f.written:], c.bytes(size)), true
	case kind == repeated && f.written+size <= len(dst):
		vector.Fill(dst[f.written:][:size], byte(c.number(1)))
		f.written, ok = f.written+size, true
	case kind == compressed && size <= BlockSize:
		f.written, ok = f.decodeBlock(dst, f.written, &cursor{data: c.bytes(size)})
	}
	return ok
}

// isWhole checks a frame that has ended.
func (f *frame) isWhole() bool {
	c := &f.source
	if f.hasChecksum && uint32(c.number(4)) != uint32(xxhash.Sum64(f.page)) {
		return false
	}
	return f.written == len(f.page) && !c.short && len(c.data) == 0
}

// How a block, or its literals, are stored.
const (
	stored = iota
	repeated
	compressed
	sameHuffmanTable // as in an earlier block
)

func readFrameHeader(c *cursor, size int) (hasChecksum, ok bool) {
	const magic, singleSegment, checksum, reservedOrDictionary = 0xFD2FB528, 1 << 5, 1 << 2, 1<<3 | 3
	if c.number(4) != magic {
		return false, false
	}
	flags, stated := c.number(1), size
	if flags&singleSegment == 0 {
		c.bytes(1) // the size of the window, which here is the whole page
	}
	switch width := 1 << (flags >> 6); {
	case width == 2:
		stated = 256 + c.number(2)
	case width > 1 || flags&singleSegment != 0:
		stated = c.number(width)
	}
	return flags&checksum != 0, flags&reservedOrDictionary == 0 && stated == size
}

// decodeBlock writes a compressed block to dst from written on, and returns where it ends.
func (f *frame) decodeBlock(dst []byte, written int, c *cursor) (end int, ok bool) {
	literals, ok := f.readLiterals(c, dst[written:])
	if !ok {
		return 0, false
	}
	count := c.number(1)
	switch {
	case count == 255:
		count = 0x7F00 + c.number(2)
	case count >= 128:
		count = (count-128)<<8 + c.number(1)
	}
	if count > 0 {
		if !f.readTables(c) {
			return 0, false
		}
		written, literals, ok = f.execute(dst, written, literals, c.bytes(len(c.data)), count)
	}
	ok = ok && !c.short && len(c.data) == 0 && written+len(literals) <= len(dst)
	if ok && len(literals) > 0 && &literals[0] != &dst[written] {
		copy(dst[written:], literals)
	}
	return written + len(literals), ok
}

// readLiterals returns a block's literals, in f.literals. If they are the whole block, as
// they often are for floats, it may decode them straight into dst.
func (f *frame) readLiterals(c *cursor, dst []byte) (literals []byte, ok bool) {
	first := c.number(1)
	kind, layout := first&3, first>>2&3
	if kind == stored || kind == repeated {
		size := first >> 3
		if layout&1 != 0 {
			size = first>>4 | c.number(1+layout/2)<<4
		}
		if size > BlockSize {
			return nil, false
		}
		literals = f.literals[:size]
		if kind == repeated {
			vector.Fill(literals, byte(c.number(1)))
		} else {
			copy(literals, c.bytes(size))
		}
		return literals, true
	}
	width := 6 + 4*max(layout, 1)
	sizes := first>>4 | c.number(width/4)<<4
	size, coded := sizes&(1<<width-1), cursor{data: c.bytes(sizes >> width)}
	if c.short || size == 0 || size > BlockSize || kind == compressed && !f.huffman.read(&coded) || f.huffman.log == 0 {
		return nil, false
	}
	if noSequences := len(c.data) == 1 && c.data[0] == 0; !noSequences || size > len(dst) {
		dst = f.literals[:]
	}
	end := len(f.whole) - len(f.source.data) - len(c.data)
	return dst[:size], f.huffman.decode(dst[:size], f.whole[end-len(coded.data)-lookBehind:end], layout != 0)
}
