package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/snappy"
	quickzstd "prunefs/scan/zstd"
)

// sparsePage decompresses only the parts of a page that wanted values need. That takes plain
// values, and a codec that can do so without a weaker check for damage. Other pages are whole
// from the start, and filling them does nothing.
type sparsePage struct {
	blocks snappy.Partial    // gives any blocks, so it is for values whose place follows from their position
	prefix quickzstd.Partial // gives the page up to some block

	codecs   *codecs
	dst, src []byte // the compressed part of the page, and its source
	start    int    // of dst in the page
}

// canBeSparse reports whether the page at hand is of plain values, in no list.
func (r *leafReader) canBeSparse() bool {
	h, e, codec := r.header, r.leaf.Element, r.pager.chunk.Codec
	return r.leaf.Repeated == 0 && h.encoding == format.Plain && !r.isBoolean() &&
		(codec == format.Zstd || codec == format.Snappy && e.width() > 0) &&
		(h.kind == format.DataPageV2 || r.leaf.Defined == 0 || h.defEncoding == format.RLE)
}

// begin starts on a page whose first bytes are in place. src must outlast its use.
func (s *sparsePage) begin(c *codecs, codec format.CompressionCodec, page []byte, start int, src []byte) error {
	s.codecs, s.dst, s.src, s.start = c, page[start:], src, start
	switch {
	case codec == format.Snappy:
		return s.blocks.Begin(s.dst, src)
	case s.prefix.Begin(&c.quickZstd, s.dst, src):
		return nil
	}
	return c.decompress(codec, s.dst, src)
}

func (s *sparsePage) end() {
	s.blocks.End()
	s.prefix.End()
	s.dst, s.src = nil, nil
}

func (s *sparsePage) fill(from, to int) error {
	if !s.prefix.Fill(to - s.start) {
		return s.codecs.decompressZstd(s.dst, s.src)
	}
	return s.blocks.Fill(from-s.start, to-s.start)
}

// fillLevels fills the definition levels that a version 1 page starts with.
func (r *leafReader) fillLevels() error {
	const prefix = 4
	if r.header.kind == format.DataPageV2 || r.leaf.Defined == 0 || len(r.page) < prefix {
		return nil
	}
	if err := r.sparse.fill(0, prefix); err != nil {
		return err
	}
	return r.sparse.fill(0, prefix+int(binary.LittleEndian.Uint32(r.page)))
}

// fillValues fills the plain values from one position up to another or, if positions is not nil,
// only those of them.
func (r *leafReader) fillValues(from, to int, positions []int32) error {
	start, width := len(r.page)-len(r.plain.data), r.leaf.Element.width()
	switch {
	case r.sparse.dst == nil:
		return nil
	case width == 0:
		return r.fillArrays(from, to)
	case positions == nil:
		return r.sparse.fill(start+from*width, start+to*width)
	}
	for _, position := range positions {
		at := start + int(position)*width
		if err := r.sparse.fill(at, at+width); err != nil {
			return err
		}
	}
	return nil
}

// fillArrays is fillValues for byte arrays, which are found by following their lengths. It moves
// r.plain along to the first, so that most are followed only once. Lengths that lead out of the
// page fill it all, and are reported by whatever reads them.
func (r *leafReader) fillArrays(from, to int) error {
	for ahead := r.plain; ; {
		filled, unfinished := r.sparse.prefix.Filled()
		if !unfinished {
			return nil
		}
		filled += r.sparse.start
		missing := len(r.page) - filled
		if ahead.next < from {
			ahead.skip(from, missing)
			r.plain = ahead
		}
		if ahead.skip(to, missing); ahead.next == to {
			return nil
		}
		if err := r.sparse.fill(0, filled+1); err != nil {
			return err
		}
	}
}
