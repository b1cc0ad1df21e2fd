package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/geoparquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length and the magic
)

// ReadFooter reads the footer of a file of the given size, in one read where it fits.
func ReadFooter(ctx context.Context, r store.Reader, size int64) (*Footer, error) {
	if size == 0 {
		return nil, errors.New("not a Parquet file: it is empty")
	}
	if size < int64(len(magic))+trailerBytes {
		return nil, fmt.Errorf("not a Parquet file, or cut short: it has only %d bytes", size)
	}
	tail := budget.Buffer(int(min(size, max(16<<10, min(size/64, 64<<10)))))
	if err := r.ReadAt(ctx, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	defer budget.Recycle(tail)
	tail, trailer := tail[:len(tail)-trailerBytes], tail[len(tail)-trailerBytes:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return nil, errors.New("the file is encrypted, which is not supported")
	default:
		return nil, errors.New("not a Parquet file, or cut short: it does not end in " + magic)
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	start := size - trailerBytes - length
	if length > maxFooterBytes {
		return nil, fmt.Errorf("its footer of %d bytes is past the limit of %d MiB", length, maxFooterBytes>>20)
	}
	if start < int64(len(magic)) {
		return nil, fmt.Errorf("damaged footer: %d bytes cannot fit in the file", length)
	}
	encoded := make([]byte, length)
	missing := max(len(encoded)-len(tail), 0)
	copy(encoded[missing:], tail[len(tail)-(len(encoded)-missing):])
	if missing > 0 {
		if err := r.ReadAt(ctx, encoded[:missing], start); err != nil {
			return nil, err
		}
	}
	return parseFooter(encoded, start)
}

// parseFooter decodes a footer that starts at dataEnd, and keeps encoded.
func parseFooter(encoded []byte, dataEnd int64) (*Footer, error) {
	model := modelFooter()
	f, err := decodeFooter(encoded, model)
	if err != nil {
		return nil, fmt.Errorf("damaged footer: %w", err)
	}
	if err := f.resolveSchema(model); err != nil {
		return nil, err
	}
	f.writer, f.calendar, f.dataEnd = identifyWriter(f.CreatedBy), f.readCalendar(), dataEnd
	claimed := f.Rows
	f.Rows = 0
	for i := range f.RowGroups {
		if err := f.placeRowGroup(&f.RowGroups[i], dataEnd); err != nil {
			return nil, fmt.Errorf("damaged footer: row group %d: %w", i, err)
		}
	}
	// Some writers leave the total too low. One that is too high means lost row groups,
	// or a bad total; only an intact layout tells the second from the first.
	if claimed > f.Rows && !f.fillsData(dataEnd) {
		return nil, fmt.Errorf("damaged footer: it counts %d rows, but its row groups hold %d", claimed, f.Rows)
	}
	return f, nil
}

// lookup returns an entry of the file's key-value metadata.
func (f *Footer) lookup(key string) (value string, found bool) {
	for _, entry := range f.KeyValues {
		if entry.Key == key {
			return entry.Value, true
		}
	}
	return "", false
}

// applyGeoMetadata marks the types of the columns that a GeoParquet entry describes.
func (f *Footer) applyGeoMetadata() {
	entry, found := f.lookup(geoparquet.Key)
	if !found {
		return
	}
	described := geoparquet.Parse(entry)
	for _, node := range f.Columns {
		marked := *node.Field.Type
		marked.Geometry = described[node.Field.Name]
		node.Field.Type = &marked
	}
}

// fillsData reports whether the chunks reach from the file's start to its indexes.
func (f *Footer) fillsData(dataEnd int64) bool {
	used := int64(len(magic))
	for _, group := range f.RowGroups {
		for i := range group.Chunks {
			c := &group.Chunks[i]
			used = max(used, c.Bytes.End(), c.ColumnIndex.End(), c.OffsetIndex.End(), c.BloomFilter.End())
		}
	}
	// A writer may repeat the last chunk's metadata after it.
	const slack = 1 << 10
	return len(f.RowGroups) > 0 && dataEnd-used < slack || used == dataEnd
}

// placeRowGroup numbers a row group's rows and works out where its chunks lie.
func (f *Footer) placeRowGroup(group *RowGroup, dataEnd int64) error {
	if group.Rows < 0 || f.Rows+group.Rows < 0 {
		return fmt.Errorf("it has %d rows", group.Rows)
	}
	if len(group.Chunks) != len(f.Leaves) {
		return fmt.Errorf("it has %d columns and the schema has %d", len(group.Chunks), len(f.Leaves))
	}
	group.FirstRow = f.Rows
	f.Rows += group.Rows
	for i, leaf := range f.Leaves {
		c := &group.Chunks[i]
		if c.Encrypted {
			continue
		}
		if c.Values < group.Rows || leaf.Repeated == 0 && c.Values != group.Rows {
			return fmt.Errorf("it has %d rows, but column %q has %d values", group.Rows, leaf.name(), c.Values)
		}
		c.Bytes.Offset = c.DataOffset
		if c.DictionaryOffset > 0 && (c.DictionaryOffset < c.DataOffset || c.DataOffset == 0) {
			c.Bytes.Offset = c.DictionaryOffset
		}
		if c.Values == 0 {
			continue
		}
		if c.Bytes.Offset < int64(len(magic)) || c.Bytes.Length <= 0 || c.Bytes.Length > dataEnd-c.Bytes.Offset {
			return fmt.Errorf("column %q lies outside the file's data", leaf.name())
		}
		if f.writer.has(shortChunkSizes) {
			const dictionaryHeader = 100
			c.Bytes.Length = min(c.Bytes.Length+dictionaryHeader, dataEnd-c.Bytes.Offset)
		}
	}
	return nil
}

// Fields returns the file's top-level columns.
func (f *Footer) Fields() []vector.Field { return fieldsOf(f.Columns) }

// Size returns about how many bytes the footer keeps in memory.
func (f *Footer) Size() int64 {
	const perElement = int64(unsafe.Sizeof(Element{}) + unsafe.Sizeof(Node{}) + unsafe.Sizeof(vector.Type{}) + 64)
	return f.Length + int64(len(f.Elements))*perElement +
		int64(len(f.RowGroups)*len(f.Leaves))*int64(unsafe.Sizeof(Chunk{}))
}
