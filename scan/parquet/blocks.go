package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/snappy"
	"prunefs/scan/store"
	"prunefs/scan/zstd"
)

// streamCodec is a codec that can decompress a page bit by bit, if that is in blocks of one size.
// The pieces are those of stream.go.
type streamCodec struct {
	open       func(pageBytes int) blockDecoder // or with 0, one that starts at a later block, if those stand alone
	leastBytes int64                            // in a page that is streamed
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

// storedBlocks is the blockDecoder of a page that is not compressed.
type storedBlocks struct{}

func (storedBlocks) Next(dst []byte, offset int, src []byte) (taken int, ok bool) {
	return copy(dst[offset:], src), len(src) >= len(dst)-offset
}

var streamCodecs = map[format.CompressionCodec]*streamCodec{
	format.Snappy: {
		open:       func(size int) blockDecoder { return snappy.NewStream(size) },
		leastBytes: 2 << 20, blockBytes: snappy.BlockSize, pieceBytes: 512 << 10, heldBack: 2 * snappy.BlockSize,
	},
	format.Uncompressed: {
		open:       func(int) blockDecoder { return storedBlocks{} },
		leastBytes: largePage, blockBytes: 64 << 10, pieceBytes: 512 << 10,
	},
	format.Zstd: {
		open:       func(size int) blockDecoder { return zstd.NewStream(size) },
		leastBytes: 20 << 20, blockBytes: zstd.BlockSize, pieceBytes: 5 << 20, history: zstd.History,
	},
}

// sourceBytes is how much of the compressed page is read at once.
const sourceBytes = 512 << 10

// blockReader decompresses one page, and reads its source as it goes.
type blockReader struct {
	*streamCodec
	blocks blockDecoder
	blockPlace
}

// blockPlace is where a block of a page starts.
type blockPlace struct {
	source store.Range // what is yet to be taken from there on
	left   int         // how many bytes that gives
}

func startOf(h pageHeader) blockPlace { return blockPlace{h.body, h.uncompressed} }

func (c *streamCodec) newReader(h pageHeader) blockReader {
	return blockReader{streamCodec: c, blocks: c.open(h.uncompressed), blockPlace: startOf(h)}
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
