package parquet

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/snappy"
)

// ReadLocally says that the source is a local file, of which small reads cost little.
func (g *GroupReader) ReadLocally() { g.local = true }

// readsDirectly reports whether Snappy pages of a local file hardly shrank, and are large enough
// to repay the reads that go to each of their literals.
func (p *pager) readsDirectly(stored, uncompressed int64) bool {
	const leastBytes = 160 << 10
	return p.group.local && p.chunk.Codec == format.Snappy && stored >= max(uncompressed-uncompressed/128, leastBytes)
}

// canReadDirectly is readsDirectly for one page, which must be mostly still in its file. The
// levels of a version 2 page, and the size after them, must be at hand.
func (p *pager) canReadDirectly(h pageHeader, atHand int) bool {
	return p.readsDirectly(h.body.Length, int64(h.uncompressed)) && !h.stored && h.uncompressed < largePage &&
		atHand >= h.repBytes+h.defBytes+binary.MaxVarintLen32 && int64(atHand) < h.body.Length/2
}

// readDirectly is body for such a page, given its start. It spares a copy of nearly every byte.
func (p *pager) readDirectly(h pageHeader, start []byte, memory *budget.Allocator) ([]byte, error) {
	page := paddedBuffer(memory, h.uncompressed)
	levels := copy(page, start[:h.repBytes+h.defBytes])
	source := &pageSource{pager: p, header: h}
	source.passed(start)
	err := snappy.DecodeFrom(page[levels:], start[levels:], int(h.body.Length)-levels, source)
	if source.read == h.body.Length && p.isChecked(h) && source.checksum != h.checksum {
		err = errChecksum
	}
	if err := cmp.Or(source.err, damagedPage(h, err), p.group.pause(page)); err != nil {
		return nil, err
	}
	return page, nil
}

// pageSource is the snappy.Source of a page's body.
type pageSource struct {
	pager  *pager
	header pageHeader

	read     int64  // how much of the body
	checksum uint32 // of that
	err      error  // from the file, and so no sign of damage
}

func (s *pageSource) passed(data []byte) {
	s.read += int64(len(data))
	if s.header.hasChecksum {
		s.checksum = crc32.Update(s.checksum, crc32.IEEETable, data)
	}
}

func (s *pageSource) ReadNext(p []byte) error {
	if g := s.pager.group; len(p) > 0 {
		s.err = g.source.ReadAt(g.ctx, p, s.header.body.Offset+s.read)
		s.passed(p)
	}
	return s.err
}

func (s *pageSource) Rest(back int) ([]byte, error) {
	size := s.header.body.Length - s.read + int64(back)
	rest, err := s.pager.view(s.header.body.End()-size, size)
	if s.err = err; err != nil {
		return nil, err
	}
	s.passed(rest[back:size])
	return rest[:size], nil
}
