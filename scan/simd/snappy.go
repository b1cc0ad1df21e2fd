package simd

import (
	"encoding/binary"
	"errors"
)

var errSnappy = errors.New("its Snappy data is damaged")

// The kinds of element, from the low two bits of its tag.
const (
	snappyLiteral = iota
	snappyCopy1
	snappyCopy2
	snappyCopy4
)

// Unsnappy fills dst exactly from a Snappy block, or fails.
//
// Columns of numbers compress to elements of a few bytes in no predictable order, on
// which the usual decoders mispredict a branch for each. The assembly takes short
// literals and copies alike, with no branch between them, and leaves the rest to this loop.
func Unsnappy(dst, src []byte) error {
	size, read := binary.Uvarint(src)
	if read <= 0 || size != uint64(len(dst)) {
		return errSnappy
	}
	written := 0
	for read < len(src) {
		written, read = unsnappyShort(dst, src, written, read)
		length, offset, header := snappyElement(src[read:])
		if read += header; header == 0 || length > len(dst)-written {
			return errSnappy
		}
		out := dst[written : written+length]
		switch {
		case offset < 0 && length <= len(src)-read:
			read += copy(out, src[read:])
		case offset <= 0 || offset > written:
			return errSnappy
		default:
			// A copy that overlaps its own output repeats it.
			for done := 0; done < length; {
				done += copy(out[done:], dst[written-offset:written+done])
			}
		}
		written += length
	}
	if written != len(dst) {
		return errSnappy
	}
	return nil
}

// snappyElement reads the header that src starts with. A literal has an offset of -1,
// and a header that is cut short a size of 0.
func snappyElement(src []byte) (length, offset, size int) {
	tag := int(src[0])
	kind, length := tag&3, tag>>2+1
	size = [...]int{1 + max(length-60, 0), 2, 3, 5}[kind]
	if size > len(src) {
		return 0, 0, 0
	}
	for i := size - 1; i > 0; i-- {
		offset = offset<<8 | int(src[i])
	}
	switch {
	case kind == snappyLiteral && size > 1:
		return offset + 1, -1, size
	case kind == snappyLiteral:
		return length, -1, size
	case kind == snappyCopy1:
		return 4 + tag>>2&7, tag>>5<<8 | offset, size
	}
	return length, offset, size
}
