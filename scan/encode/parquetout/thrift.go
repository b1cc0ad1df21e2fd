package parquetout

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of parquet.thrift that we write. The library's own structs
// cannot leave out a null count, and a count of 0 makes readers skip real nulls.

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

type rowGroup struct {
	Columns      []columnChunk `thrift:"1,required"`
	Uncompressed int64         `thrift:"2,required"`
	Rows         int64         `thrift:"3,required"`
	FileOffset   int64         `thrift:"5,required"`
	Size         int64         `thrift:"6,required"`
}

type columnChunk struct {
	FileOffset int64          `thrift:"2,required"` // deprecated, and 0
	MetaData   columnMetaData `thrift:"3,required"`
}

type columnMetaData struct {
	Type             format.Type                `thrift:"1,required"`
	Encodings        []format.Encoding          `thrift:"2,required"`
	Path             []string                   `thrift:"3,required"`
	Codec            format.CompressionCodec    `thrift:"4,required"`
	Values           int64                      `thrift:"5,required"`
	Uncompressed     int64                      `thrift:"6,required"`
	Size             int64                      `thrift:"7,required"`
	DataOffset       int64                      `thrift:"9,required"`
	DictionaryOffset int64                      `thrift:"11,optional"`
	Statistics       encodedStatistics          `thrift:"12,optional"`
	PageCounts       []format.PageEncodingStats `thrift:"13,optional"`
}

type encodedStatistics struct {
	LegacyMax thrift.Null[string] `thrift:"1,optional"`
	LegacyMin thrift.Null[string] `thrift:"2,optional"`
	Nulls     thrift.Null[int64]  `thrift:"3,optional"`
	Distinct  thrift.Null[int64]  `thrift:"4,optional"`
	Max       thrift.Null[string] `thrift:"5,optional"`
	Min       thrift.Null[string] `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]   `thrift:"7,optional"`
	MinExact  thrift.Null[bool]   `thrift:"8,optional"`
	NaNs      thrift.Null[int64]  `thrift:"9,optional"`
}

type pageHeader struct {
	Type         format.PageType   `thrift:"1,required"`
	Uncompressed int32             `thrift:"2,required"`
	Size         int32             `thrift:"3,required"`
	Data         *dataHeader       `thrift:"5,optional"`
	Dictionary   *dictionaryHeader `thrift:"7,optional"`
}

type dataHeader struct {
	Values      int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	Definitions format.Encoding `thrift:"3,required"`
	Repetitions format.Encoding `thrift:"4,required"`
}

type dictionaryHeader struct {
	Values   int32           `thrift:"1,required"`
	Encoding format.Encoding `thrift:"2,required"`
}
