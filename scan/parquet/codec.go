package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"prunefs/scan/budget"
	quickgzip "prunefs/scan/gzip"
	"prunefs/scan/snappy"
	quickzstd "prunefs/scan/zstd"
)

var errPageSize = errors.New("its size differs from its header's")

// codecs keeps decoders for reuse. Its zero value is ready, and may be used in parallel.
type codecs struct {
	brotli budget.Pool[brotli.Reader]
	gzip   budget.Pool[gzip.Reader]
	zstd   budget.Pool[zstd.Decoder]

	quickGzip quickgzip.Decoder
	quickZstd quickzstd.Decoder
}

// decompress fills dst exactly, or fails. No codec may grow the buffer.
func (c *codecs) decompress(codec format.CompressionCodec, dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	switch codec {
	case format.Uncompressed:
		copy(dst, src)
		return exactly(len(dst), len(src), nil)
	case format.Snappy:
		return snappy.Decode(dst, src)
	case format.Zstd:
		if c.quickZstd.Try(dst, src) {
			return nil
		}
		return c.decompressZstd(dst, src)
	case format.Gzip:
		if c.quickGzip.Try(dst, src) {
			return nil
		}
		r := c.gzip.TakeOrNew()
		defer c.gzip.Put(r)
		if err := r.Reset(bytes.NewReader(src)); err != nil {
			return err
		}
		return drain(dst, r)
	case format.Brotli:
		r := c.brotli.TakeOrNew()
		defer c.brotli.Put(r)
		r.Reset(bytes.NewReader(src))
		return drain(dst, r)
	case format.Lz4Raw:
		return decompressLZ4Block(dst, src)
	case format.Lz4:
		// Writers have used this codec id for three different framings.
		if decompressHadoopLZ4(dst, src) == nil || drain(dst, lz4.NewReader(bytes.NewReader(src))) == nil {
			return nil
		}
		return decompressLZ4Block(dst, src)
	default:
		return fmt.Errorf("the compression codec %s is not supported", codec)
	}
}

var errNoSteps = errors.New("the codec decompresses only whole pages")

// decompressInSteps is decompress with a call of pause after each pageStep bytes.
func (c *codecs) decompressInSteps(codec format.CompressionCodec, dst, src []byte, pause func() error) error {
	var stream io.Reader = bytes.NewReader(src)
	switch codec {
	case format.Uncompressed:
	case format.Snappy:
		return snappy.DecodeInSteps(dst, src, pageStep, pause)
	case format.Zstd:
		if c.quickZstd.TryInSteps(dst, src, pageStep, pause) {
			return nil
		}
		r, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer r.Close()
		stream = r
	case format.Gzip:
		if c.quickGzip.TryInSteps(dst, src, pageStep, pause) {
			return nil
		}
		r, err := gzip.NewReader(stream)
		if err != nil {
			return err
		}
		stream = r
	case format.Brotli:
		stream = brotli.NewReader(stream)
	default:
		return errNoSteps
	}
	for piece := range slices.Chunk(dst, pageStep) {
		_, err := io.ReadFull(stream, piece)
		if err := cmp.Or(err, pause()); err != nil {
			return err
		}
	}
	return drain(nil, stream)
}

func exactly(want, got int, err error) error {
	if err == nil && got != want {
		return errPageSize
	}
	return err
}

// drain also reads the end of the stream, where its checksum is verified.
func drain(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	extra, err := io.CopyN(io.Discard, r, 1)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return exactly(0, int(extra), err)
}

// decompressZstd is for the pages that quickZstd leaves to the library.
func (c *codecs) decompressZstd(dst, src []byte) (err error) {
	decoder := c.zstd.Take()
	if decoder == nil {
		decoder, err = zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
	}
	defer c.zstd.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0])
	if err == nil && len(out) == len(dst) && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return exactly(len(dst), len(out), err)
}

func decompressLZ4Block(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return exactly(len(dst), n, err)
}

// decompressHadoopLZ4 reads frames of a big-endian raw size and then blocks, each
// with its own compressed size, until that many bytes are made.
func decompressHadoopLZ4(dst, src []byte) error {
	size := func() (n int, ok bool) {
		if len(src) < 4 {
			return 0, false
		}
		n, src = int(binary.BigEndian.Uint32(src)), src[4:]
		return n, true
	}
	for len(src) > 0 {
		frame, ok := size()
		if !ok || frame > len(dst) {
			return errPageSize
		}
		for frame > 0 {
			block, ok := size()
			if !ok || block > len(src) {
				return errPageSize
			}
			n, err := lz4.UncompressBlock(src[:block], dst[:frame])
			if err != nil {
				return err
			}
			src, dst, frame = src[block:], dst[n:], frame-n
		}
	}
	return exactly(0, len(dst), nil)
}
