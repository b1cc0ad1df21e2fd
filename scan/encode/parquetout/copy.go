package parquetout

import (
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/filescan"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
)

// copyColumn describes the chunks of a stored column as chunks of the output, and
// says where their bytes are. It returns nil unless all of them can be copied.
func copyColumn(column *node, origin *filescan.Origin, stored *parquet.Node) (chunks []chunk, ranges []store.Range) {
	if stored == nil {
		return nil, nil
	}
	rowGroup := &origin.Footer.RowGroups[origin.RowGroup]
	var visit func(n *node, stored *parquet.Node) bool
	visit = func(n *node, stored *parquet.Node) bool {
		// Pages hold levels, not layouts. A legacy list with the same levels has the same
		// bytes, while a required column read as optional is silent garbage.
		if n.defined != stored.Defined || n.repeated != stored.Repeated || len(n.children) != len(stored.Children) {
			return false
		}
		for i, child := range n.children {
			if !visit(child, stored.Children[i]) {
				return false
			}
		}
		if n.children != nil {
			return true
		}
		c := &rowGroup.Chunks[stored.Leaf]
		bounds, written := origin.Statistics(stored)
		if !n.storesLike(stored.Element) || !n.widelyReadable(c) || !origin.Footer.Portable(stored, c, bounds) || !startsInside(c) {
			return false
		}
		chunks = append(chunks, chunk{
			size: c.Bytes.Length, uncompressed: c.Uncompressed, values: c.Values,
			dataOffset: c.DataOffset - c.Bytes.Offset,
			codec:      c.Codec, encodings: encodingSet(c.Encodings), statistics: n.carriedStatistics(bounds, written),
		})
		ranges = append(ranges, c.Bytes)
		return true
	}
	if !visit(column, stored) {
		return nil, nil
	}
	return chunks, ranges
}

func (n *node) storesLike(e *parquet.Element) bool {
	return n.physical == e.Physical && !n.inSeconds() &&
		(n.physical != format.FixedLenByteArray || n.length == int(e.TypeLength))
}

// widelyReadable reports whether DuckDB, pyarrow and Polars all read a chunk right.
func (n *node) widelyReadable(c *parquet.Chunk) bool {
	switch c.Codec {
	case format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Zstd, format.Lz4Raw:
	default:
		return false
	}
	listed := encodingSet(c.Encodings)
	allowed := setOf(format.Plain, format.RLE)
	// Writers list BIT_PACKED for levels that are always 0 and so take no bytes. If
	// there are other levels, RLE must be there to account for them.
	if n.repeated == 0 && (n.defined == 0 || listed.has(format.RLE)) {
		allowed |= setOf(format.BitPacked)
	}
	if n.physical != format.Boolean {
		allowed |= setOf(format.PlainDictionary, format.RLEDictionary) //nolint:staticcheck // Old, but common.
	}
	switch n.physical {
	case format.Int32, format.Int64:
		allowed |= setOf(format.DeltaBinaryPacked)
	case format.Float, format.Double:
		allowed |= setOf(format.ByteStreamSplit)
	case format.ByteArray:
		allowed |= setOf(format.DeltaLengthByteArray, format.DeltaByteArray)
	}
	return !c.Encrypted && listed != 0 && listed&^allowed == 0
}

// startsInside reports whether a chunk's first data page is where a chunk can have it.
// If not, decoding either makes sense of the chunk or names the damage.
func startsInside(c *parquet.Chunk) bool {
	return c.Bytes.Offset <= c.DataOffset && c.DataOffset < c.Bytes.End()
}
