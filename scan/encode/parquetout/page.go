package parquetout

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"

	"prunefs/scan/budget"
)

// pageWriter puts together one version 1 page at a time, and compresses it.
type pageWriter struct {
	body    []byte
	err     error // the first since begin
	scratch []byte
	header  bytes.Buffer
	encoder *thrift.Encoder
}

func (w *pageWriter) begin() { w.body, w.err = w.body[:0], nil }

func (w *pageWriter) putLevels(levels []uint8, highest uint8) {
	if highest == 0 || w.err != nil {
		return
	}
	encoding := rle.Encoding{BitWidth: bits.Len8(highest)}
	w.scratch, w.err = encoding.EncodeLevels(w.scratch, levels)
	w.body = append(binary.LittleEndian.AppendUint32(w.body, uint32(len(w.scratch))), w.scratch...)
}

func (w *pageWriter) putCodes(codes []int32, width int) {
	if w.err != nil {
		return
	}
	encoding := rle.Encoding{BitWidth: width}
	w.scratch, w.err = encoding.EncodeInt32(w.scratch, codes)
	w.body = append(append(w.body, byte(width)), w.scratch...)
}

// putBooleans packs bytes of 0 and 1 into bits.
func (w *pageWriter) putBooleans(values []byte) {
	var packed []byte
	w.body, packed = extend(w.body, (len(values)+7)/8)
	clear(packed)
	for i, value := range values {
		packed[i/8] |= value << (i % 8)
	}
}

// seal returns the finished page, and adds its sizes to those of its chunk.
func (w *pageWriter) seal(header pageHeader, c *chunk) ([]byte, error) {
	if w.err != nil {
		return nil, w.err
	}
	bound := s2.MaxEncodedLen(len(w.body))
	if bound < 0 || bound > math.MaxInt32 {
		return nil, errors.New("one row holds more than the 2 GiB that fit in a Parquet page")
	}
	room := budget.Buffer(bound)
	defer budget.Recycle(room)
	compressed := s2.EncodeSnappy(room, w.body)

	header.Uncompressed, header.Size = int32(len(w.body)), int32(len(compressed))
	if w.header.Reset(); w.encoder == nil {
		w.encoder = thrift.NewEncoder(compact.NewWriter(&w.header))
	}
	if err := w.encoder.Encode(&header); err != nil {
		return nil, err
	}
	page := budget.Buffer(w.header.Len() + len(compressed))
	copy(page[copy(page, w.header.Bytes()):], compressed)
	c.size += int64(len(page))
	c.uncompressed += int64(w.header.Len() + len(w.body))
	return page, nil
}
