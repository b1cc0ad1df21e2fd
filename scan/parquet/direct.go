package parquet

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/snappy"
	"prunefs/scan/store"
)

// readsDirectly reports whether pages of a local file are stored as they are, or as Snappy that
// hardly shrank, and are large enough to repay more reads than one.
func (p *pager) readsDirectly(stored, uncompressed int64) bool {
	const leastBytes = 96 << 10
	codec := p.chunk.Codec
	return p.group.access.Local && (codec == format.Snappy || codec == format.Uncompressed) && stored >= max(uncompressed-uncompressed/128, leastBytes)
}

// expect says where a page is thought to lie, so that one read can bring it all with its header.
func (p *pager) expect(leaf *Node, page store.Range) {
	likelySize := float64(page.Length) / float64(p.chunk.Bytes.Length) * float64(p.chunk.Uncompressed)
	inPieces := p.chunk.streams(leaf, int64(likelySize), p.group.access) || p.chunk.isIndexed(leaf, p.group.access)
	if !p.group.sharesPages() && !p.readsDirectly(page.Length, int64(likelySize)) && !inPieces {
		p.expected = page
	}
}

// canReadDirectly is readsDirectly for one page, which must be mostly still in its file. The
// levels of a version 2 page, and the size after them, must be at hand.
func (p *pager) canReadDirectly(h pageHeader, atHand int) bool {
	return p.readsDirectly(h.body.Length, int64(h.uncompressed)) && (!h.stored || p.chunk.Codec == format.Uncompressed) &&
		h.uncompressed < largePage && atHand >= h.repBytes+h.defBytes+binary.MaxVarintLen32 && int64(atHand) < h.body.Length/2
}

// readDirectly is body for such a page, given its start. It spares a copy of nearly every byte.
func (p *pager) readDirectly(h pageHeader, start []byte, memory *budget.Allocator) ([]byte, error) {
	page := paddedBuffer(memory, h.uncompressed)
	source := &pageSource{pager: p, header: h}
	source.passed(start)
	var err error
	switch {
	case p.chunk.Codec == format.Snappy:
		levels := copy(page, start[:h.repBytes+h.defBytes])
		err = snappy.DecodeFrom(page[levels:], start[levels:], int(h.body.Length)-levels, source)
	case int64(len(page)) != h.body.Length:
		err = errPageSize
	default:
		err = source.ReadNext(page[copy(page, start):])
	}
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
