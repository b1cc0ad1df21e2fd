package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// toPlain rewrites count values, at least one, as PLAIN in a new buffer, so that only PLAIN
// and dictionary codes need kernels that can select.
func toPlain(memory *budget.Allocator, e *Element, encoding format.Encoding, data []byte, count int) ([]byte, error) {
	width := e.width()
	switch {
	case encoding == format.DeltaBinaryPacked && e.isInteger():
		plain := paddedBuffer(memory, count*width)
		var err error
		if width == 4 {
			_, err = decodeDeltas(vector.Cast[int32](plain), data)
		} else {
			_, err = decodeDeltas(vector.Cast[int64](plain), data)
		}
		return plain, err
	case encoding == format.DeltaLengthByteArray && e.isBytes():
		return joinByteArrays(memory, data, count, width, false)
	case encoding == format.DeltaByteArray && e.isBytes():
		return joinByteArrays(memory, data, count, width, true)
	case encoding == format.ByteStreamSplit && width > 0:
		return joinByteStreams(memory, data, count, width)
	default:
		return nil, fmt.Errorf("the encoding %s of %s values is not supported", encoding, e.Physical)
	}
}

func joinByteStreams(memory *budget.Allocator, data []byte, count, width int) (plain []byte, err error) {
	if len(data) != count*width {
		return nil, errShortPage
	}
	plain = paddedBuffer(memory, len(data))
	switch streams := new(bytestreamsplit.Encoding); width {
	case 4:
		_, err = streams.DecodeInt32(vector.Cast[int32](plain), data)
	case 8:
		_, err = streams.DecodeInt64(vector.Cast[int64](plain), data)
	default:
		for stream := range width {
			for i, b := range data[stream*count : (stream+1)*count] {
				plain[i*width+stream] = b
			}
		}
	}
	return plain, err
}

var errBadDeltas = errors.New("its delta encoding is damaged")

// decodeDeltas fills dst from DELTA_BINARY_PACKED data, and returns what follows it.
// Sums wrap around, as the format requires.
func decodeDeltas[T int32 | int64](dst []T, data []byte) (rest []byte, err error) {
	number := func() uint64 {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			err = errBadDeltas
			return 0
		}
		data = data[n:]
		return value
	}
	signed := func() T {
		zigzag := number()
		return T(int64(zigzag>>1) ^ -int64(zigzag&1))
	}
	blockSize, miniBlocks, count, last := number(), number(), number(), signed()
	if err != nil || miniBlocks == 0 || blockSize > maxPageValues || blockSize < miniBlocks ||
		blockSize/miniBlocks%8 != 0 || count != uint64(len(dst)) {
		return nil, errBadDeltas
	}
	perMiniBlock := int(blockSize / miniBlocks)
	dst[0], dst = last, dst[1:]
	for len(dst) > 0 {
		least := signed()
		if err != nil || uint64(len(data)) < miniBlocks {
			return nil, errBadDeltas
		}
		widths := data[:miniBlocks]
		data = data[miniBlocks:]
		for ; len(widths) > 0 && len(dst) > 0; widths = widths[1:] {
			deltas, width := dst[:min(perMiniBlock, len(dst))], int(widths[0])
			if width > 64 || len(deltas)*width > 8*len(data) {
				return nil, errBadDeltas
			}
			switch {
			case width == 0:
				clear(deltas)
			case width <= 8*int(unsafe.Sizeof(last)):
				bitpack.Unpack(deltas, data, uint(width))
			default: // DuckDB takes the differences of 32-bit numbers in 64 bits, of which the low ones suffice
				for i := range deltas {
					deltas[i] = T(unpack(data, uint(i*width), 32))
				}
			}
			for i, delta := range deltas {
				last += least + delta
				deltas[i] = last
			}
			dst, data = dst[len(deltas):], data[min(perMiniBlock/8*width, len(data)):]
		}
	}
	return data, nil
}

// joinByteArrays decodes DELTA_LENGTH_BYTE_ARRAY or, with shared, DELTA_BYTE_ARRAY,
// in which each value starts with some of the one before.
func joinByteArrays(memory *budget.Allocator, data []byte, count, width int, shared bool) (plain []byte, err error) {
	scratch := memory.Buffer(8 * count)
	defer memory.Recycle(scratch)
	prefixes, suffixes := vector.Cast[int32](scratch[:4*count]), vector.Cast[int32](scratch[4*count:])
	if shared {
		data, err = decodeDeltas(prefixes, data)
	} else {
		clear(prefixes)
	}
	if err == nil {
		data, err = decodeDeltas(suffixes, data)
	}
	if err != nil {
		return nil, err
	}
	size, used, previous := 0, 0, 0
	for i, suffix := range suffixes {
		length := int(prefixes[i]) + int(suffix)
		if suffix < 0 || prefixes[i] < 0 || int(prefixes[i]) > previous || width > 0 && length != width {
			return nil, errBadDeltas
		}
		size, used, previous = size+4+length, used+int(suffix), length
	}
	if used > len(data) {
		return nil, errShortPage
	}
	if size > maxPageBytes {
		return nil, fmt.Errorf("its %d bytes of values are past the limit of %d MiB", size, maxPageBytes>>20)
	}
	plain = paddedBuffer(memory, size)[:0]
	for i, start := 0, 0; i < count; i++ {
		if width == 0 {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(prefixes[i]+suffixes[i]))
		}
		prefix := plain[start : start+int(prefixes[i])]
		start = len(plain)
		plain = append(append(plain, prefix...), data[:suffixes[i]]...)
		data = data[suffixes[i]:]
		if start/largePage != len(plain)/largePage { // a small page can expand to any size
			memory.Evict(plain)
		}
	}
	return plain, nil
}
