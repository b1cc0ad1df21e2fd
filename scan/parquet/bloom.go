package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// BloomFilter answers whether a row group lacks a value of one column.
type BloomFilter struct {
	leaf   *Node
	blocks bloom.SplitBlockFilter
}

// HasBloomFilter reports whether BloomFilter is worth calling.
func (g *GroupReader) HasBloomFilter(c *Column) bool {
	if !c.isLeaf() || c.conversions != nil {
		return false
	}
	chunk := &g.group.Chunks[c.node.Leaf]
	return chunk.BloomFilter.Offset > 0 && !chunk.Encrypted
}

// BloomFilter reads the filter of a column that has one. One that cannot be used
// comes back empty, and lacks nothing.
func (g *GroupReader) BloomFilter(c *Column) (*BloomFilter, error) {
	filter := &BloomFilter{leaf: c.node}
	extent := g.group.Chunks[c.node.Leaf].BloomFilter
	if extent.Length == 0 {
		const enoughForHeader = 64
		extent.Length = min(enoughForHeader, g.footer.dataEnd-extent.Offset)
	}
	data, err := g.readIndex(extent)
	if err != nil {
		return filter, err
	}
	start, size := decodeBloomHeader(data)
	if size <= 0 || size%bloom.BlockSize != 0 {
		return filter, nil
	}
	data = data[start:]
	if g.group.Chunks[c.node.Leaf].BloomFilter.Length == 0 { // only the header was read
		data, err = g.readIndex(store.Range{Offset: extent.Offset + start, Length: size})
	}
	if err == nil && int64(len(data)) == size {
		filter.blocks = vector.Cast[bloom.Block](append([]byte(nil), data...)) // the copy aligns it
	}
	return filter, err
}

// decodeBloomHeader returns a size of 0 unless the filter is an uncompressed,
// split-block one over xxHash, each of which is the first member of its union.
func decodeBloomHeader(data []byte) (start, size int64) {
	c := newCursor(data)
	known := 0
	for id := range c.fields {
		if id == 1 {
			size = c.int64()
			continue
		}
		for member := range c.fields {
			if id <= 4 && member == 1 {
				known++
			}
		}
	}
	if c.err != nil || known != 3 {
		return 0, 0
	}
	return int64(c.at), size
}

// Lacks reports that no row equals the value.
func (f *BloomFilter) Lacks(value vector.Value) bool {
	stored, ok := physicalBytes(f.leaf, value)
	return ok && len(f.blocks) > 0 && !f.blocks.Check(bloom.XXH64{}.Sum64(stored))
}

// physicalBytes returns the bytes that a writer hashed for a value. It fails where
// equal values can be stored in several ways: zeros, NaNs, decimals of no fixed size.
// An integer too large for the leaf is cut short, which is harmless, as no row holds it.
func physicalBytes(leaf *Node, value vector.Value) ([]byte, bool) {
	e, t := leaf.Element, leaf.Field.Type
	little := binary.LittleEndian
	switch {
	case t.Kind == vector.Float && (value.Float == 0 || math.IsNaN(value.Float)):
		return nil, false
	case e.Physical == format.Float:
		return little.AppendUint32(nil, math.Float32bits(float32(value.Float))), true
	case e.Physical == format.Double:
		return little.AppendUint64(nil, math.Float64bits(value.Float)), true
	case e.Physical == format.Int64 && t.Storage() == vector.Wides:
		return little.AppendUint64(nil, value.Wide.Lo), true
	case e.isInteger():
		return little.AppendUint64(nil, uint64(value.Int))[:e.width()], true
	case t.IsText() || t.Kind == vector.Binary || t.Kind == vector.UUID:
		return []byte(value.Text), true
	case t.Kind == vector.Decimal && e.Physical == format.FixedLenByteArray && e.width() <= 16 && t.Storage() != vector.Strings:
		n := value.Wide
		if t.Storage() == vector.Ints {
			n = vector.Widen(value.Int)
		}
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n.Hi)), n.Lo)[16-e.width():], true
	}
	return nil, false
}
