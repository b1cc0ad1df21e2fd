package parquetout

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/geoparquet"
)

// createdBy has the shape that parquet-mr must find before it trusts string bounds.
const createdBy = "prunefs version 1"

// chunk is what the footer says of a column chunk, apart from where it starts.
type chunk struct {
	size, uncompressed int64
	values             int64
	dataOffset         int64 // from the chunk's start; above 0 if it declares a dictionary
	statistics         statistics
	codec              format.CompressionCodec
	encodings          encodingSet
	// The data pages of each encoding. They are 0 for a copied chunk.
	dictionaryPages, plainPages int32
}

// encodingSet has bit n set for format.Encoding n.
type encodingSet uint32

func setOf(encodings ...format.Encoding) (set encodingSet) {
	for _, e := range encodings {
		set |= 1 << e
	}
	return set
}

func (s encodingSet) has(e format.Encoding) bool { return s&setOf(e) != 0 }

// writeFooter may be called once every stretch is described.
func (f *file) writeFooter(ctx context.Context, emit func([]byte) error) error {
	return f.run.Env.Budget.Work(ctx, func() error {
		groups, err := f.rowGroups()
		if err != nil {
			return err
		}
		return (&footerWriter{emit: emit}).write(f, groups)
	})
}

// rowGroups joins the stretches into whole row groups.
func (f *file) rowGroups() ([]group, error) {
	var whole []group
	var open []chunk
	for _, s := range f.stretches {
		groups := s.Load()
		if groups == nil {
			return nil, fmt.Errorf("%w: the Parquet footer was asked for before the data", budget.ErrInternal)
		}
		for _, g := range *groups {
			if len(g.chunks) < len(f.leaves) {
				open = slices.Grow(open, len(f.leaves)-len(open))
				open = append(open, g.chunks...)
				if len(open) < len(f.leaves) {
					continue
				}
				g.chunks, open = open, nil
			}
			whole = append(whole, g)
		}
	}
	return whole, nil
}

// footerWriter streams a FileMetaData, so that a large one is never all in memory. The
// numbers below are the field ids of parquet.thrift.
type footerWriter struct {
	buffer  []byte
	emit    func([]byte) error
	emitted int64
}

const footerBlock = 256 << 10

func (w *footerWriter) write(f *file, groups []group) (err error) {
	head := footerHead{Version: 1, Schema: schemaElements(f.columns)}
	for _, g := range groups {
		head.Rows += g.rows
	}
	w.buffer, err = thrift.Marshal(&compact, &head)
	if err != nil {
		return err
	}
	w.buffer = w.buffer[:len(w.buffer)-1] // the mark that ends a struct
	footer := structWriter{out: &w.buffer, last: 3}
	footer.list(4, thrift.STRUCT, len(groups))
	offset := int64(len(magic))
	for _, g := range groups {
		if len(w.buffer) >= footerBlock {
			if err := w.flush(); err != nil {
				return err
			}
		}
		offset = g.write(footer.structItem(), f.leaves, offset)
	}
	tail := footerTail{CreatedBy: createdBy, ColumnOrders: make([]columnOrder, len(f.leaves))}
	if schema := arrowSchema(f.columns); schema != "" {
		tail.KeyValues = []format.KeyValue{{Key: "ARROW:schema", Value: schema}}
	}
	if entry := geoparquet.Entry(f.fields); entry != "" {
		tail.KeyValues = append(tail.KeyValues, format.KeyValue{Key: geoparquet.Key, Value: entry})
	}
	encoded, err := thrift.Marshal(&compact, &tail)
	if err != nil {
		return err
	}
	w.buffer = append(w.buffer, encoded...)
	length := w.emitted + int64(len(w.buffer))
	if length > math.MaxInt32 {
		return errors.New("the footer of data.parquet would exceed 2 GiB; ask for larger row groups with rowgroup/N")
	}
	w.buffer = append(binary.LittleEndian.AppendUint32(w.buffer, uint32(length)), magic...)
	return w.flush()
}

func (w *footerWriter) flush() error {
	block := budget.Buffer(len(w.buffer))
	w.emitted += int64(copy(block, w.buffer))
	w.buffer = w.buffer[:0]
	return w.emit(block)
}

// write writes a RowGroup that starts at an offset, and returns where it ends.
func (g *group) write(w structWriter, leaves []*node, start int64) (end int64) {
	var uncompressed int64
	end = start
	w.list(1, thrift.STRUCT, len(g.chunks))
	for i := range g.chunks {
		c, column := &g.chunks[i], w.structItem()
		column.int64(2, 0) // an offset that is deprecated, but required
		c.write(column.nested(3), leaves[i], end)
		column.end()
		end, uncompressed = end+c.size, uncompressed+c.uncompressed
	}
	w.int64(2, uncompressed)
	w.int64(3, g.rows)
	w.int64(5, start)
	w.int64(6, end-start)
	w.end()
	return end
}

// write writes a ColumnMetaData.
func (c *chunk) write(w structWriter, leaf *node, offset int64) {
	w.int32(1, int32(leaf.physical))
	w.list(2, thrift.I32, bits.OnesCount32(uint32(c.encodings)))
	for set := uint32(c.encodings); set != 0; set &= set - 1 {
		w.intItem(int64(bits.TrailingZeros32(set)))
	}
	w.list(3, thrift.BINARY, len(leaf.path))
	for _, name := range leaf.path {
		w.stringItem(name)
	}
	w.int32(4, int32(c.codec))
	w.int64(5, c.values)
	w.int64(6, c.uncompressed)
	w.int64(7, c.size)
	w.int64(9, offset+c.dataOffset)
	if c.dataOffset > 0 {
		w.int64(11, offset)
	}
	c.statistics.write(w.nested(12), leaf)
	if counts := c.pageCounts(); len(counts) > 0 {
		w.list(13, thrift.STRUCT, len(counts))
		for _, count := range counts {
			item := w.structItem()
			item.int32(1, int32(count.PageType))
			item.int32(2, int32(count.Encoding))
			item.int32(3, count.Count)
			item.end()
		}
	}
	w.end()
}

func (c *chunk) pageCounts() (counts []format.PageEncodingStats) {
	if c.dictionaryPages > 0 {
		counts = []format.PageEncodingStats{
			{PageType: format.DictionaryPage, Encoding: format.Plain, Count: 1},
			{PageType: format.DataPage, Encoding: format.RLEDictionary, Count: c.dictionaryPages},
		}
	}
	if c.plainPages > 0 {
		counts = append(counts, format.PageEncodingStats{PageType: format.DataPage, Encoding: format.Plain, Count: c.plainPages})
	}
	return counts
}
