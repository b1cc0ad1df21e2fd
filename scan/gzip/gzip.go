// Package gzip is a quick way to decompress gzip pages whose size is known.
//
// The libraries in Go are made for streams: they read a byte at a time, and copy through a window.
// With the whole page at hand, neither is needed, and this package takes a quarter to a half of their time.
//
// Its inner loop is written for AVX2 and BMI2, with just enough around it to read a page that is one
// member with the shortest header (RFC 1952 and RFC 1951). The caller gives everything else to the
// library: other processors, several members, and whatever looks damaged. So the library is
// the portable twin, and words every error.
package gzip

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"prunefs/scan/budget"
)

// Padding is how much spare capacity a page needs. It may be overwritten.
const Padding = 32

// Decoder keeps tables from one page to the next. Its zero value is ready, and may be used in parallel.
type Decoder struct{ inflaters budget.Pool[inflater] }

// Try fills dst exactly, or reports false and leaves anything in it.
func (d *Decoder) Try(dst, src []byte) bool { return d.TryInSteps(dst, src, len(dst)+1, nil) }

// TryInSteps is Try with a call of pause after about each step bytes. It gives up if that fails.
func (d *Decoder) TryInSteps(dst, src []byte, step int, pause func() error) bool {
	const magicMethodAndFlags, headerSize = "\x1f\x8b\x08\x00", 10
	if !hasKernel() || cap(dst)-len(dst) < Padding || len(src) < headerSize+trailerSize || !bytes.HasPrefix(src, []byte(magicMethodAndFlags)) {
		return false
	}
	f := d.inflaters.TakeOrNew()
	f.stream = stream{dst: dst, src: src[headerSize:]}
	defer func() {
		f.stream = stream{}
		d.inflaters.Put(f)
	}()
	var checksum uint32
	for last, paused := false, 0; !last; {
		start := f.written
		last = f.take(1) == 1
		if !f.decodeBlock() || f.read > len(f.src) {
			return false
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, dst[start:f.written])
		if f.written-paused >= step {
			if paused = f.written; pause() != nil {
				return false
			}
		}
	}
	trailer := f.toByte()
	return f.written == len(dst) && len(trailer) == trailerSize &&
		binary.LittleEndian.Uint64(trailer) == uint64(checksum)|uint64(len(dst))<<32
}
