package parquetout

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of parquet.thrift that the library encodes for us. Row groups,
// which are nearly all of a footer, and page headers are written without its reflection.

var compact thrift.CompactProtocol

// footerHead is the fields of FileMetaData that come before the row groups.
type footerHead struct {
	Version int32                  `thrift:"1,required"`
	Schema  []format.SchemaElement `thrift:"2,required"`
	Rows    int64                  `thrift:"3,required"`
}

// footerTail is the fields after the row groups, which are field 4. The protocol
// writes each id as a step from the one before, so these count from there.
type footerTail struct {
	KeyValues    []format.KeyValue `thrift:"1,optional"`
	CreatedBy    string            `thrift:"2,required"`
	ColumnOrders []columnOrder     `thrift:"3,required"`
}

type columnOrder struct {
	OfType struct{} `thrift:"1,required"`
}

// structWriter appends the fields of a struct in the compact protocol. Their ids must
// ascend, in steps of at most 15.
type structWriter struct {
	out  *[]byte
	last byte
}

func (w *structWriter) field(id byte, t thrift.Type) {
	*w.out, w.last = append(*w.out, (id-w.last)<<4|byte(t)), id
}

func (w *structWriter) end() { *w.out = append(*w.out, byte(thrift.STOP)) }

func (w *structWriter) int32(id byte, n int32) {
	w.field(id, thrift.I32)
	w.intItem(int64(n))
}

func (w *structWriter) int64(id byte, n int64) {
	w.field(id, thrift.I64)
	w.intItem(n)
}

func (w *structWriter) bool(id byte, b bool) {
	if b {
		w.field(id, thrift.TRUE)
	} else {
		w.field(id, thrift.FALSE)
	}
}

func (w *structWriter) string(id byte, s string) {
	w.field(id, thrift.BINARY)
	w.stringItem(s)
}

// nested begins a struct, which must end before w goes on.
func (w *structWriter) nested(id byte) structWriter {
	w.field(id, thrift.STRUCT)
	return w.structItem()
}

// list begins a list, whose items must follow.
func (w *structWriter) list(id byte, of thrift.Type, size int) {
	const long = 15
	w.field(id, thrift.LIST)
	*w.out = append(*w.out, byte(min(size, long))<<4|byte(of))
	if size >= long {
		*w.out = binary.AppendUvarint(*w.out, uint64(size))
	}
}

func (w *structWriter) intItem(n int64) { *w.out = binary.AppendVarint(*w.out, n) }

func (w *structWriter) stringItem(s string) {
	*w.out = append(binary.AppendUvarint(*w.out, uint64(len(s))), s...)
}

func (w *structWriter) structItem() structWriter { return structWriter{out: w.out} }
