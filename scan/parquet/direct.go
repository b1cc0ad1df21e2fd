package parquet

import (
	"cmp"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/snappy"
)

// ReadLocally says that the source is a local file, of which small reads cost little.
func (g *GroupReader) ReadLocally() { g.local = true }

// canReadDirectly reports whether a page is a Snappy one that hardly shrank, and is mostly still
// in a local file. The levels of a version 2 page, and the size after them, must be at hand.
func (p *pager) canReadDirectly(h pageHeader, atHand int) bool {
	const leastSaved = 128 << 10
	return p.group.local && p.chunk.Codec == format.Snappy && !h.stored && !h.hasChecksum &&
		h.uncompressed < largePage && h.body.Length >= int64(h.uncompressed-h.uncompressed/128) && h.body.Length-int64(atHand) >= leastSaved &&
		atHand >= h.repBytes+h.defBytes+binary.MaxVarintLen32
}

// readDirectly is body for such a page, given its start. It spares a copy of nearly every byte.
func (p *pager) readDirectly(h pageHeader, start []byte, memory *budget.Allocator) ([]byte, error) {
	page := paddedBuffer(memory, h.uncompressed)
	levels := copy(page, start[:h.repBytes+h.defBytes])
	first, size := h.body.Offset+int64(levels), int(h.body.Length)-levels
	var readErr error // which is no damage
	err := snappy.DecodeFrom(page[levels:], start[levels:], snappy.Source{
		Size: size,
		ReadAt: func(into []byte, offset int) error {
			if len(into) > 0 {
				readErr = p.group.source.ReadAt(p.group.ctx, into, first+int64(offset))
			}
			return readErr
		},
		Rest: func(offset int) (rest []byte, _ error) {
			rest, readErr = p.view(first+int64(offset), int64(size-offset))
			return rest[:min(len(rest), size-offset)], readErr
		},
	})
	if err := cmp.Or(readErr, damagedPage(h, err), p.group.pause(page)); err != nil {
		return nil, err
	}
	return page, nil
}
