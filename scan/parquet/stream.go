package parquet

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// DuckDB writes pages of up to 100 MB, and fastparquet larger ones. Decompressing one whole would take
// that much fresh memory, and none of it would be in the processor's cache when its values are read. So a
// large page is decompressed a piece at a time, and each piece stands in for the page.
//
// Numbers are streamed only in zstd, and otherwise left to block_index.go. Their Snappy blocks are so regular
// that damage can shift them all unnoticed until the end of the page. Nor is text in Snappy streamed if
// its lengths all come first, as they would not show a shift.

// streams reports whether a page of some size is streamed, if its encoding allows. Each piece of a
// remote one would take a request.
func (c *Chunk) streams(leaf *Node, pageBytes int64, access Access) bool {
	codec, e := streamCodecs[c.Codec], leaf.Element
	return codec != nil && access.Local && pageBytes >= codec.leastBytes && (e.Physical == format.ByteArray || e.isNumber() && c.Codec == format.Zstd)
}

// takes reports whether it streams a page of so many values of a leaf in an encoding. If their
// lengths come first, those and the levels must be sure to fit in the first piece.
func (c *streamCodec) takes(leaf *Node, encoding format.Encoding, values int64) bool {
	const mostBytesPerValue = 16
	return encoding == format.Plain || encoding == format.DeltaLengthByteArray && leaf.Element.isBytes() &&
		c.heldBack == 0 && values <= int64(c.pieceBytes/mostBytesPerValue)
}

// pageStream is how far a page has been read.
type pageStream struct {
	blockReader
	filledFrom blockPlace // where it stood before the piece
	ahead      int        // how many bytes that it gave are held back, after the piece in its buffer

	rest   int // how many bytes of the piece follow its last whole value
	values int // in the page
}

// piece is the positions of the values that lie whole in the part of a page that is at hand.
type piece struct{ from, to int }

// unseen returns how many bytes of the page follow the piece.
func (s *pageStream) unseen() int { return s.ahead + s.left }

// canStream reports whether the page at hand is streamed.
func (r *leafReader) canStream() bool {
	h, chunk := r.header, r.pager.chunk
	return chunk.streams(r.leaf, int64(h.uncompressed), r.group.access) && r.pager.canBeInPieces(r.leaf, h) &&
		streamCodecs[chunk.Codec].takes(r.leaf, h.encoding, int64(h.values))
}

// canBeInPieces reports whether a page starts with levels that say how long they are, and has
// no checksum, which must be verified before any of it is used.
func (p *pager) canBeInPieces(leaf *Node, h pageHeader) bool {
	return !p.isChecked(h) && h.kind == format.DataPage &&
		(leaf.Defined == 0 || h.defEncoding == format.RLE) && (leaf.Repeated == 0 || h.repEncoding == format.RLE)
}

// levelBytes returns the size of those levels, or else at least enough to learn more of it, given the start of the page.
func (r *leafReader) levelBytes(start []byte) (size int) {
	for range min(r.leaf.Repeated, 1) + min(r.leaf.Defined, 1) {
		size += prefixedSize(start[min(size, len(start)):])
	}
	return size
}

// beginStream makes a first piece that has all the levels.
func (r *leafReader) beginStream(codec *streamCodec) error {
	r.stream = &pageStream{blockReader: codec.newReader(r.header)}
	_, err := r.nextPiece(0, 0)
	for err == nil && r.levelBytes(r.page) > len(r.page) && r.stream.unseen() > 0 {
		_, err = r.nextPiece(len(r.page), r.levelBytes(r.page))
	}
	return err
}

// prefixedSize returns the size of an item that starts with its length, as far as that is known.
func prefixedSize(start []byte) int {
	if len(start) < lengthBytes {
		return lengthBytes
	}
	return lengthBytes + int(binary.LittleEndian.Uint32(start))
}

// nextPiece replaces r.page by one that ends with its last so many bytes and those that follow
// them, and returns that end. It has at least leastBytes, if the page does.
func (r *leafReader) nextPiece(keep, leastBytes int) ([]byte, error) {
	s, unread := r.stream, keep+r.stream.unseen()
	history := min(max(s.history-keep, 0), len(r.page)-keep)
	kept := r.page[len(r.page)-keep-history : len(r.page)+s.ahead]
	blocks := (max(history+leastBytes+s.heldBack+s.blockBytes, s.pieceBytes-padding) - len(kept)) / s.blockBytes
	buffer := paddedBuffer(r.group.memory, len(kept)+min(max(blocks, 1)*s.blockBytes, s.left))
	copy(buffer, kept)
	r.dropPage()
	r.page, s.ahead, s.filledFrom = buffer, 0, s.blockPlace
	ok, err := s.fill(&r.pager, buffer, len(kept))
	switch {
	case err != nil:
		return nil, err
	case !ok:
		r.dropPage()
		if r.page, err = r.readBody(r.header, r.group.memory, nil); err != nil {
			return nil, err
		}
		s.left, history = 0, len(r.page)-unread
	case s.left > 0:
		r.page, s.ahead = buffer[:len(buffer)-s.heldBack], s.heldBack
	}
	if s.left == 0 {
		r.pager.release()
	}
	return r.page[history:], nil
}

// findFirstValues is findValues for all that follows the levels, in a page of so many values.
func (r *leafReader) findFirstValues(data []byte, count int) error {
	r.stream.values = count
	if r.header.encoding == format.DeltaLengthByteArray {
		if err := r.decodeLengths(data, count, r.stream.unseen(), r.group.memory); err != nil {
			return err
		}
		data = r.plain.data
	}
	r.findValues(data)
	return nil
}

// findValues points r.plain at the values that lie whole in some bytes that end the piece.
func (r *leafReader) findValues(data []byte) {
	s, next := r.stream, r.piece.to
	r.plain.reset(r.leaf, data)
	if r.arrayStarts != nil {
		starts := vector.Cast[int32](r.arrayStarts)[next:]
		whole := sort.Search(len(starts), func(i int) bool { return int(starts[i]-starts[0]) > len(data) }) - 1
		r.plain.starts = starts[:whole+1]
		r.piece, s.rest = piece{next, next + whole}, len(data)-int(starts[whole]-starts[0])
		return
	}
	if width := r.leaf.Element.width(); width > 0 {
		whole := min(len(data)/width, s.values-next)
		r.piece, s.rest = piece{next, next + whole}, len(data)-whole*width
		return
	}
	ahead := r.plain
	ahead.skip(s.values-next, 0)
	r.piece, s.rest = piece{next, next + ahead.next}, len(ahead.data)
}

// seekPiece moves on to the piece that has the value at a position.
func (r *leafReader) seekPiece(position int) error {
	for s := r.stream; position >= r.piece.to; {
		if r.points != nil {
			if moved, err := r.resumeNear(position); err != nil {
				return err
			} else if moved {
				continue
			}
		}
		next, needed := r.piece.to, prefixedSize(r.page[len(r.page)-s.rest:])
		if starts := vector.Cast[int32](r.arrayStarts); next+1 < len(starts) {
			needed = int(starts[next+1] - starts[next])
		} else if width := r.leaf.Element.width(); width > 0 {
			needed = width
		}
		if needed > s.rest+s.unseen() || next == s.values {
			return errShortPage
		}
		data, err := r.nextPiece(s.rest, needed)
		if err != nil {
			return err
		}
		r.findValues(data)
	}
	return nil
}

// readPieces is readPlain for a page that is streamed or indexed. It changes positions.
func (r *leafReader) readPieces(at, first, count int, positions []int32) error {
	seek := r.seekPiece
	if r.stream == nil {
		seek = r.seekBlock
	}
	for s := &r.piece; count > 0; {
		if positions != nil {
			first = int(positions[0])
		}
		if first >= s.to {
			if err := seek(first); err != nil {
				return err
			}
		}
		n, some := min(count, s.to-first), positions
		if positions != nil {
			n, _ = slices.BinarySearch(positions, int32(s.to))
			some, positions = positions[:n], positions[n:]
			simd.Add(some, some, -int32(s.from))
		}
		if err := r.readPlain(at, first-s.from, n, some); err != nil {
			return err
		}
		at, first, count = at+n, first+n, count-n
	}
	return nil
}
