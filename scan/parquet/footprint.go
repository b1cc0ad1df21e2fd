package parquet

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/snappy"
	"prunefs/scan/vector"
)

// What the footer says about the memory that reading takes. These are estimates to plan
// by: the reader measures what it really holds.

// largePage is the size from which a page is decoded in steps, and never held with another.
const largePage = 16 << 20

// DecodedBytes returns about how large the chunk is in vectors, if no string is repeated.
func (c *Chunk) DecodedBytes() int64 {
	const absurd = 1 << 48 // keeps sums of damaged sizes from overflowing
	return min(max(c.Uncompressed, min(c.Values, absurd)*vector.ValueBytes, 0), absurd)
}

// likelyPages returns about how many data pages the chunk has. Writers that keep neither
// counts nor an index, such as DuckDB, tend to write one.
func (c *Chunk) likelyPages() int64 {
	const indexEntry = 12
	if c.DataPages > 0 {
		return int64(c.DataPages)
	}
	return max(c.OffsetIndex.Length/indexEntry, 1)
}

// SnappyBytes returns at most about how large the chunk is with the codec that data.parquet has.
func (c *Chunk) SnappyBytes() int64 {
	if c.Codec == format.Snappy {
		return c.Bytes.Length
	}
	return c.Uncompressed
}

// UsualPageBytes returns about the size of one of the chunk's pages, decompressed.
func (c *Chunk) UsualPageBytes() int64 { return c.Uncompressed / c.likelyPages() }

// onlyEncoding returns the encoding of the chunk's values, or -1 if it has several.
func (c *Chunk) onlyEncoding() format.Encoding {
	set := uint64(c.Encodings &^ levelEncodings)
	if bits.OnesCount64(set) != 1 {
		return -1
	}
	return format.Encoding(bits.TrailingZeros64(set))
}

// isIndexed reports whether the pages of a leaf's chunk are likely to be read by their blocks.
func (c *Chunk) isIndexed(leaf *Node, access Access) bool {
	return c.onlyEncoding() == format.Plain && c.indexes(leaf, c.UsualPageBytes(), access)
}

// isResumed reports whether slices are likely each to stream the pages of a leaf's chunk.
func (c *Chunk) isResumed(leaf *Node, access Access) bool {
	return c.onlyEncoding() == format.Plain && c.resumes(leaf, c.UsualPageBytes(), access)
}

// loadedBytes returns about how much memory all the pages of a leaf's chunk take once they are loaded.
func (c *Chunk) loadedBytes(leaf *Node, access Access) int64 {
	bytes, entries := min(max(c.Uncompressed, 0), c.DecodedBytes()), min(c.Values, c.DecodedBytes()/vector.ValueBytes)
	switch {
	case c.isIndexed(leaf, access) || c.isResumed(leaf, access):
		bytes = entries / 2 // a bit for each, packed and then with counts
	case c.Encodings&(1<<format.DeltaBinaryPacked) != 0:
		bytes = c.DecodedBytes()
	case c.Encodings&(1<<format.DeltaLengthByteArray) != 0:
		bytes += 4 * entries
	}
	if leaf.Defined > 1 || leaf.Repeated > 0 {
		bytes += 2 * entries // of levels
	}
	return bytes
}

// PageBytes returns about how much memory the reader of a leaf's chunk holds between batches,
// and how much more it takes for a moment while it loads a page.
func (c *Chunk) PageBytes(leaf *Node, local bool) (held, loading int64) {
	access := Access{Local: local} // pages of a usual size may have checksums, and then are held whole however many they are
	pages, decompressed := c.likelyPages(), min(max(c.Uncompressed, 0), c.DecodedBytes())
	dictionary := min(2*max(c.DataOffset-c.Bytes.Offset, 0), decompressed)
	held, loading = (decompressed-dictionary)/pages, c.Bytes.Length/pages
	switch {
	case c.isIndexed(leaf, access):
		return c.loadedBytes(leaf, access)/pages + 2*snappy.BlockSize, sourceBytes
	case c.streams(leaf, held, access) && streamCodecs[c.Codec].takes(leaf, c.onlyEncoding(), c.Values):
		loading = int64(streamCodecs[c.Codec].pieceBytes)
		held = min(held, loading+sourceBytes+vector.BatchBytes)
	case leaf.Element.Physical == format.ByteArray && pages > 1 && held < largePage:
		held *= 2 // a batch may point into two
	}
	if leaf.Repeated > 0 {
		held += c.DecodedBytes() / vector.ValueBytes / pages * 4 // levels, and where rows start
	}
	return held + 2*dictionary + min(c.Bytes.Length, usualReadAhead), loading
}
