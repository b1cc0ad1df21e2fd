package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// The numbers in this file are the field ids of parquet.thrift.

func decodeFooter(encoded []byte, model *Footer) (*Footer, error) {
	f := &Footer{Length: int64(len(encoded))}
	hasRowGroups := false
	c := newCursor(encoded)
	for id := range c.fields {
		switch id {
		case 1:
			f.Version = c.int32()
		case 2:
			f.decodeElements(c, model)
		case 3:
			f.Rows = c.int64()
		case 4:
			hasRowGroups = true
			// Each row group is given room for as many chunks as the last really had, so
			// that a damaged footer cannot claim memory out of proportion to its size.
			chunks := max(len(f.Elements)-1, 0)
			for range c.items() {
				group := c.rowGroup(len(f.Elements), chunks)
				f.RowGroups, chunks = append(f.RowGroups, group), len(group.Chunks)
			}
		case 5:
			for range c.items() {
				f.KeyValues = append(f.KeyValues, c.keyValue())
			}
		case 6:
			f.CreatedBy = c.string()
		case 7:
			for range c.items() {
				f.orders = append(f.orders, c.columnOrder())
			}
		}
	}
	if len(f.Elements) == 0 || !hasRowGroups {
		c.fail(errors.New("it lacks the schema or the row groups"))
	}
	return f, c.err
}

func (c *cursor) element() Element {
	e := Element{Converted: -1}
	named := false
	for id := range c.fields {
		switch id {
		case 1:
			e.Physical, e.HasPhysical = format.Type(c.int32()), true
		case 2:
			e.TypeLength = c.int32()
		case 3:
			e.Repetition = format.FieldRepetitionType(c.int32())
		case 4:
			e.Name, named = c.string(), true
		case 5:
			e.NumChildren = c.int32()
		case 6:
			e.Converted = c.int32()
		case 7:
			e.Scale = c.int32()
		case 8:
			e.Precision = c.int32()
		case 9:
			e.FieldID, e.HasFieldID = c.int32(), true
		case 10:
			e.Logical = c.logical()
		}
	}
	if !named {
		c.fail(errors.New("a column has no name"))
	}
	return e
}

func (c *cursor) logical() Logical {
	var l Logical
	for kind := range c.fields {
		l.Kind = LogicalKind(kind)
		temporal := l.Kind == LogicalTime || l.Kind == LogicalTimestamp
		for id := range c.fields {
			switch {
			case l.Kind == LogicalDecimal && id == 1:
				l.Scale = c.int32()
			case l.Kind == LogicalDecimal && id == 2:
				l.Precision = c.int32()
			case l.Kind == LogicalInteger && id == 1:
				l.Bits = int(c.int32())
			case l.Kind == LogicalInteger && id == 2:
				l.Signed = c.bool()
			case temporal && id == 1:
				l.UTC = c.bool()
			case temporal && id == 2:
				for unit := range c.fields {
					l.Unit = timeUnits[unit]
				}
			}
		}
	}
	return l
}

var timeUnits = map[int16]vector.Unit{1: vector.Millis, 2: vector.Micros, 3: vector.Nanos}

func (c *cursor) keyValue() KeyValue {
	var entry KeyValue
	for id := range c.fields {
		switch id {
		case 1:
			entry.Key = c.string()
		case 2:
			entry.Value, entry.HasValue = vector.AsString(c.bytes()), true
		}
	}
	return entry
}

func (c *cursor) columnOrder() ColumnOrder {
	order := OrderUnknown
	for id := range c.fields {
		switch id {
		case 1:
			order = OrderOfType
		case 2:
			order = OrderIEEE754
		}
	}
	return order
}

func (c *cursor) rowGroup(elements, chunks int) RowGroup {
	group := RowGroup{Rows: -1}
	for id := range c.fields {
		switch id {
		case 1:
			group.Chunks = make([]Chunk, 0, chunks)
			for i := range c.items() {
				group.Chunks = append(group.Chunks, Chunk{})
				c.chunk(&group.Chunks[i])
			}
		case 3:
			group.Rows = c.int64()
		}
	}
	if group.Rows < 0 || len(group.Chunks) == 0 && elements > 1 {
		c.fail(errors.New("a row group lacks its row count or its columns"))
	}
	return group
}

func (c *cursor) chunk(chunk *Chunk) {
	chunk.Statistics = Statistics{Nulls: -1, NaNs: -1, Distinct: -1}
	described := false
	for id := range c.fields {
		switch id {
		case 1:
			if path := c.string(); path != "" {
				c.fail(fmt.Errorf("it places a column in another file, %q, which is not supported", path))
			}
		case 3:
			described = true
			c.chunkMetadata(chunk)
		case 4:
			chunk.OffsetIndex.Offset = c.int64()
		case 5:
			chunk.OffsetIndex.Length = c.int64()
		case 6:
			chunk.ColumnIndex.Offset = c.int64()
		case 7:
			chunk.ColumnIndex.Length = c.int64()
		case 8, 9:
			chunk.Encrypted = true
		}
	}
	if !described && !chunk.Encrypted {
		c.fail(errors.New("a column chunk has no metadata"))
	}
}

const (
	levelEncodings      = 1<<format.RLE | 1<<format.BitPacked
	dictionaryEncodings = 1<<legacyDictionary | 1<<format.RLEDictionary
)

func (c *cursor) chunkMetadata(chunk *Chunk) {
	var dataEncodings uint32
	for id := range c.fields {
		switch id {
		case 2:
			for range c.items() {
				chunk.Encodings |= encodingBit(c.int32())
			}
		case 4:
			chunk.Codec = format.CompressionCodec(c.int32())
		case 5:
			chunk.Values = c.int64()
		case 6:
			chunk.Uncompressed = c.int64()
		case 7:
			chunk.Bytes.Length = c.int64()
		case 9:
			chunk.DataOffset = c.int64()
		case 11:
			chunk.DictionaryOffset = c.int64()
		case 12:
			c.statistics(&chunk.Statistics)
		case 13:
			for range c.items() {
				dataEncodings |= c.pageEncodingStats(chunk)
			}
		case 14:
			chunk.BloomFilter.Offset = c.int64()
		case 15:
			chunk.BloomFilter.Length = c.int64()
		}
	}
	// Without the counts of pages, a listed PLAIN may be the dictionary page's own
	// encoding or a fallback, so it rules the proof out.
	if dataEncodings == 0 {
		dataEncodings = chunk.Encodings &^ levelEncodings
	}
	chunk.OnlyDictionary = dataEncodings != 0 && dataEncodings&^dictionaryEncodings == 0
}

func encodingBit(encoding int32) uint32 { return 1 << min(uint32(encoding), 31) }

// pageEncodingStats adds a PageEncodingStats to the chunk's counts, and returns the bit of
// its encoding, or 0 if it is not of data pages.
func (c *cursor) pageEncodingStats(chunk *Chunk) uint32 {
	var pageType, encoding, count int32
	for id := range c.fields {
		switch id {
		case 1:
			pageType = c.int32()
		case 2:
			encoding = c.int32()
		case 3:
			count = c.int32()
		}
	}
	if format.PageType(pageType) == format.DictionaryPage {
		return 0
	}
	chunk.DataPages += count
	if encodingBit(encoding)&dictionaryEncodings != 0 {
		chunk.DictionaryCodedPages += count
	}
	return encodingBit(encoding)
}

func (c *cursor) statistics(s *Statistics) {
	for id := range c.fields {
		switch id {
		case 1:
			s.LegacyMax = c.bytes()
		case 2:
			s.LegacyMin = c.bytes()
		case 3:
			s.Nulls = c.int64()
		case 4:
			s.Distinct = c.int64()
		case 5:
			s.Max = c.bytes()
		case 6:
			s.Min = c.bytes()
		case 7:
			s.MaxExact = c.flag()
		case 8:
			s.MinExact = c.flag()
		case 9:
			s.NaNs = c.int64()
		}
	}
}

func (c *cursor) flag() Flag {
	if c.bool() {
		return True
	}
	return False
}
