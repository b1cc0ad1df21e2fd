package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/snappy"
	"prunefs/scan/store"
	"prunefs/scan/zstd"
)

// streamCodec is a codec that can decompress a page bit by bit, if that is in blocks of one size.
// The pieces are those of stream.go.
type streamCodec struct {
	open       func(pageBytes int) blockDecoder
	blockBytes int
	pieceBytes int // with the rest, and padding
	history    int // how far a block may refer back
	// heldBack is how far decompression stays ahead of the values that are read. It is for a codec
	// whose damage may show only in the blocks after it, which it puts out of step.
	heldBack int
}

type blockDecoder interface {
	Next(dst []byte, offset int, src []byte) (taken int, ok bool)
}

var streamCodecs = map[format.CompressionCodec]*streamCodec{
	format.Snappy: {
		open:       func(size int) blockDecoder { return snappy.NewStream(size) },
		blockBytes: snappy.BlockSize, pieceBytes: 512 << 10, heldBack: 2 * snappy.BlockSize,
	},
	format.Zstd: {
		open:       func(size int) blockDecoder { return zstd.NewStream(size) },
		blockBytes: zstd.BlockSize, pieceBytes: 5 << 20, history: zstd.History,
	},
}

// sourceBytes is how much of the compressed page is read at once.
const sourceBytes = 512 << 10

// blockReader decompresses one page, and reads its source as it goes.
type blockReader struct {
	*streamCodec
	blocks blockDecoder
	source store.Range // what blocks has yet to take
	left   int         // how many bytes it has yet to give
}

func (c *streamCodec) newReader(h pageHeader) blockReader {
	return blockReader{streamCodec: c, blocks: c.open(h.uncompressed), source: h.body, left: h.uncompressed}
}

// fill decompresses the next blocks into buffer from an offset on. It reports false if the
// page is damaged or not in blocks, which the decoder of whole pages tells apart.
func (b *blockReader) fill(p *pager, buffer []byte, offset int) (ok bool, err error) {
	longestBlock := int64(b.blockBytes) * 5 / 4
	readBytes := max(int64(min(sourceBytes-nextHeader, b.pieceBytes)), longestBlock)
	for ; offset < len(buffer); offset += b.blockBytes {
		src := p.atHand(b.source.Offset)
		if int64(len(src)) < min(longestBlock, b.source.Length) {
			if src, err = p.view(b.source.Offset, min(readBytes, b.source.Length)); err != nil {
				return false, err
			}
		}
		dst := buffer[:min(offset+b.blockBytes, len(buffer))]
		taken, ok := b.blocks.Next(dst, offset, src[:min(int64(len(src)), b.source.Length)])
		if !ok {
			return false, nil
		}
		b.source.Offset, b.source.Length = b.source.Offset+int64(taken), b.source.Length-int64(taken)
		if b.left -= len(dst) - offset; b.left%pageStep < b.blockBytes {
			if err := p.group.pause(buffer); err != nil {
				return false, err
			}
		}
	}
	return b.left > 0 || b.source.Length == 0, nil
}

// readsInBlocks reports whether a page whose source takes so many bytes is decompressed as that is read, which
// spares holding both. Each read of a remote one would be a request.
func (c *Chunk) readsInBlocks(storedBytes int64, local bool) bool {
	return local && streamCodecs[c.Codec] != nil && storedBytes >= 8*sourceBytes
}

// readInBlocks is body for such a page. It returns nil if the page is to be read whole after all.
func (p *pager) readInBlocks(h pageHeader, memory *budget.Allocator) ([]byte, error) {
	if !p.chunk.readsInBlocks(h.body.Length, p.group.local) || h.kind == format.DataPageV2 || p.isChecked(h) {
		return nil, nil
	}
	page, blocks := paddedBuffer(memory, h.uncompressed), streamCodecs[p.chunk.Codec].newReader(h)
	if ok, err := blocks.fill(p, page, 0); !ok || err != nil {
		memory.Recycle(page)
		return nil, err
	}
	p.dropBefore(h.body.End())
	return page, nil
}
