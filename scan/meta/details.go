package meta

import (
	"context"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/parquet"
)

// details are the fields of a footer that no scan needs, and so the cache leaves out.
// The numbers are the field ids of parquet.thrift.
type details struct {
	RowGroups  []groupDetails `thrift:"4"`
	Encryption struct {
		GCM *struct{} `thrift:"1"`
		CTR *struct{} `thrift:"2"`
	} `thrift:"8"`
	SigningKey []byte `thrift:"9"`
}

type groupDetails struct {
	Chunks []struct {
		FileOffset int64        `thrift:"2"`
		MetaData   chunkDetails `thrift:"3"`
	} `thrift:"1"`
	Bytes           int64              `thrift:"2"`
	CompressedBytes thrift.Null[int64] `thrift:"6"`
}

type chunkDetails struct {
	Encodings []format.Encoding `thrift:"2"`
	Size      int64             `thrift:"7"`
	KeyValues []struct {
		Key   string `thrift:"1"`
		Value string `thrift:"2"`
	} `thrift:"8"`
	IndexOffset      thrift.Null[int64] `thrift:"10"`
	DictionaryOffset thrift.Null[int64] `thrift:"11"`
	Geospatial       struct {
		Box   *boundingBox `thrift:"1"`
		Types []int32      `thrift:"2"`
	} `thrift:"17"`
}

type boundingBox struct {
	XMin thrift.Null[float64] `thrift:"1"`
	XMax thrift.Null[float64] `thrift:"2"`
	YMin thrift.Null[float64] `thrift:"3"`
	YMax thrift.Null[float64] `thrift:"4"`
	ZMin thrift.Null[float64] `thrift:"5"`
	ZMax thrift.Null[float64] `thrift:"6"`
	MMin thrift.Null[float64] `thrift:"7"`
	MMax thrift.Null[float64] `thrift:"8"`
}

// details reads the footer again. The reader has already found its lists whole.
func (s source) details(ctx context.Context) (*details, error) {
	const trailer = 8
	reader, err := s.Object.Store.Open(ctx, s.Object)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	encoded := make([]byte, s.footer.Length)
	if err := reader.ReadAt(ctx, encoded, s.Object.Size-trailer-s.footer.Length); err != nil {
		return nil, err
	}
	// A Decoder, unlike Unmarshal, accepts the signature that may follow a footer.
	var d details
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(encoded)).Decode(&d); err != nil {
		return nil, fmt.Errorf("%s: damaged footer: %w", s.Object.URL(), err)
	}
	if !slices.EqualFunc(d.RowGroups, s.footer.RowGroups, func(a groupDetails, b parquet.RowGroup) bool {
		return len(a.Chunks) == len(b.Chunks)
	}) {
		return nil, fmt.Errorf("%s: damaged footer: it lists its row groups twice", s.Object.URL())
	}
	return &d, nil
}

func (d *details) algorithm() any {
	if d.Encryption.CTR != nil {
		return "AES_GCM_CTR_V1"
	}
	return nullUnless(d.Encryption.GCM != nil, "AES_GCM_V1")
}

func optional[T any](n thrift.Null[T]) any { return nullUnless(n.Valid, n.V) }
