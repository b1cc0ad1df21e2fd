package parquetout

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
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

func (s encodingSet) list() (encodings []format.Encoding) {
	for e := format.Encoding(0); s>>e != 0; e++ {
		if s.has(e) {
			encodings = append(encodings, e)
		}
	}
	return encodings
}

// writeFooter may be called once every stretch is described.
func (f *file) writeFooter(ctx context.Context, emit func([]byte) error) error {
	return f.run.Env.Budget.Work(ctx, func() error {
		groups, err := f.rowGroups()
		if err != nil {
			return err
		}
		w := footerWriter{emit: emit}
		w.thrift = compact.NewWriter(&w.buffer)
		w.encoder = thrift.NewEncoder(w.thrift)
		return w.write(f, groups)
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
				if open = append(open, g.chunks...); len(open) < len(f.leaves) {
					continue
				}
				g.chunks, open = open, nil
			}
			whole = append(whole, g)
		}
	}
	return whole, nil
}

// footerWriter streams a FileMetaData, so that the row groups of a large file are
// never all in memory in their bulky thrift form.
type footerWriter struct {
	buffer  bytes.Buffer
	thrift  thrift.Writer
	encoder *thrift.Encoder
	emit    func([]byte) error
	emitted int64
}

func (w *footerWriter) write(f *file, groups []group) error {
	head := footerHead{Version: 1, Schema: schemaElements(f.columns)}
	for _, g := range groups {
		head.Rows += g.rows
	}
	if err := w.encoder.Encode(&head); err != nil {
		return err
	}
	w.buffer.Truncate(w.buffer.Len() - 1) // the mark that ends a struct
	err := errors.Join(
		w.thrift.WriteField(thrift.Field{ID: 1, Delta: true, Type: thrift.LIST}),
		w.thrift.WriteList(thrift.List{Size: int32(len(groups)), Type: thrift.STRUCT}))
	if err != nil {
		return err
	}
	if err := w.writeRowGroups(f.leaves, groups); err != nil {
		return err
	}
	tail := footerTail{CreatedBy: createdBy, ColumnOrders: make([]columnOrder, len(f.leaves))}
	if schema := arrowSchema(f.columns); schema != "" {
		tail.KeyValues = []format.KeyValue{{Key: "ARROW:schema", Value: schema}}
	}
	if err := w.encoder.Encode(&tail); err != nil {
		return err
	}
	length := w.emitted + int64(w.buffer.Len())
	if length > math.MaxInt32 {
		return errors.New("the footer of data.parquet would exceed 2 GiB; ask for larger row groups with rowgroup/N")
	}
	w.buffer.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	return w.flush()
}

func (w *footerWriter) writeRowGroups(leaves []*node, groups []group) error {
	const blockSize = 1 << 20
	offset := int64(len(magic))
	columns := make([]columnChunk, len(leaves))
	for _, g := range groups {
		encoded := rowGroup{Columns: columns, Rows: g.rows, FileOffset: offset}
		for i := range g.chunks {
			c := &g.chunks[i]
			columns[i].MetaData = c.metadata(leaves[i], offset)
			encoded.Uncompressed += c.uncompressed
			encoded.Size += c.size
			offset += c.size
		}
		if err := w.encoder.Encode(&encoded); err != nil {
			return err
		}
		if w.buffer.Len() >= blockSize {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *footerWriter) flush() error {
	block := budget.Buffer(w.buffer.Len())
	w.emitted += int64(copy(block, w.buffer.Bytes()))
	w.buffer.Reset()
	return w.emit(block)
}

func (c *chunk) metadata(leaf *node, offset int64) columnMetaData {
	m := columnMetaData{
		Type: leaf.physical, Encodings: c.encodings.list(), Path: leaf.path, Codec: c.codec,
		Values: c.values, Uncompressed: c.uncompressed, Size: c.size,
		DataOffset: offset + c.dataOffset, Statistics: c.statistics.encoded(leaf),
	}
	if c.dataOffset > 0 {
		m.DictionaryOffset = offset
	}
	if c.dictionaryPages > 0 {
		m.PageCounts = []format.PageEncodingStats{
			{PageType: format.DictionaryPage, Encoding: format.Plain, Count: 1},
			{PageType: format.DataPage, Encoding: format.RLEDictionary, Count: c.dictionaryPages},
		}
	}
	if c.plainPages > 0 {
		m.PageCounts = append(m.PageCounts,
			format.PageEncodingStats{PageType: format.DataPage, Encoding: format.Plain, Count: c.plainPages})
	}
	return m
}
