package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/snappy"
)

// sparsePage decompresses only the parts of a page that hold wanted values. That takes
// values whose place follows from their position, and a codec that can be entered in the
// middle without a weaker check for damage. Other pages are whole from the start, and
// filling them does nothing.
type sparsePage struct {
	partial snappy.Partial
	start   int // of the compressed part of the page
}

// canBeSparse reports whether the page at hand is of plain values of one width, in no list.
func (r *leafReader) canBeSparse() bool {
	h, e := r.header, r.leaf.Element
	return !r.nested && h.encoding == format.Plain && e.width() > 0 && e.Physical != format.Boolean &&
		(h.kind == format.DataPageV2 || r.leaf.Defined == 0 || h.defEncoding == format.RLE)
}

// begin starts on a Snappy page whose first bytes are in place. src must outlast its use.
func (s *sparsePage) begin(page []byte, start int, src []byte) error {
	s.start = start
	return s.partial.Begin(page[start:], src)
}

func (s *sparsePage) fill(from, to int) error { return s.partial.Fill(from-s.start, to-s.start) }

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

// fillValues fills the plain values from one position up to another.
func (r *leafReader) fillValues(from, to int) error {
	start, width := len(r.page)-len(r.plain.data), r.leaf.Element.width()
	return r.sparse.fill(start+from*width, start+to*width)
}
