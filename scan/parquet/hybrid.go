package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

var errShortPage = errors.New("it holds fewer values than its header says")

// hybrid decodes the mix of repeated and bit-packed runs that holds levels and
// dictionary codes. Values are asked for by position, never going back, and the
// runs in between are stepped over without unpacking.
type hybrid struct {
	data  []byte // padded
	width uint
	next  int // where the header of the next run is

	// The current run covers positions start up to end.
	start, end int
	packed     bool
	first      int // where its bits, or the value that it repeats, are
}

func newHybrid(data []byte, width uint) (hybrid, error) {
	if width > 32 {
		return hybrid{}, fmt.Errorf("its values are %d bits wide", width)
	}
	return hybrid{data: data, width: width}, nil
}

// seek moves to the run that holds a position.
func (h *hybrid) seek(position int) error {
	if position < h.end {
		return nil
	}
	data, width, next, end := h.data, int(h.width), h.next, h.end
	for next < len(data) {
		header, n := int(data[next]), 1
		if header >= 0x80 {
			header, n = longRunHeader(data[next:])
			if n == 0 {
				break
			}
		}
		first, count, size := next+n, header>>1, (width+7)/8
		packed := header&1 != 0
		if packed {
			count, size = 8*count, count*width
		}
		if size > len(data)-first {
			if !packed {
				break
			}
			// Some writers do not pad the last run to its stated length.
			size = len(data) - first
			count = 8 * size / width
		}
		next, end = first+size, end+count
		if position < end {
			h.next, h.start, h.end, h.packed, h.first = next, end-count, end, packed && width > 0, first
			return nil
		}
	}
	return errShortPage
}

// shortRunHeader reads a header of one byte or two without a branch between them. It gives
// a size of 0 for a longer one.
func shortRunHeader(data []byte, offset int) (header, size int) {
	both := int(binary.LittleEndian.Uint16(data[offset : offset+2]))
	if both&0x8080 == 0x8080 {
		return 0, 0
	}
	more := both >> 7 & 1
	return both&0x7F | both>>8<<7&-more, 1 + more
}

// longRunHeader gives a size of 0 for a header that is damaged.
func longRunHeader(data []byte) (header, size int) {
	n, size := binary.Uvarint(data)
	if size <= 0 || n>>1 > 1<<31 {
		return 0, 0
	}
	return int(n), size
}

// word returns the eight bytes from an offset, which the padding allows anywhere.
func word(data []byte, offset int) uint64 { return binary.LittleEndian.Uint64(data[offset : offset+8]) }

// repeated returns the value of a run that is not packed.
func (h *hybrid) repeated() int32 {
	return int32(word(h.data, h.first) & (1<<((h.width+7)&56) - 1))
}

// unpack returns the value whose lowest bit is at a place in data.
func unpack(data []byte, bit, width uint) int32 {
	return int32(word(data, int(bit/8)) >> (bit % 8) & (1<<(width&63) - 1))
}

// read fills dst with the values from a position on.
func (h *hybrid) read(dst []int32, position int) error {
	for len(dst) > 0 {
		if position == h.end {
			written, taken := simd.UnpackRuns(dst, h.data[h.next:], h.width)
			dst, position, h.next, h.end = dst[written:], position+written, h.next+taken, h.end+written
		}
		if err := h.seek(position); err != nil {
			return err
		}
		run := dst[:min(len(dst), h.end-position)]
		bit := uint(8*h.first) + uint(position-h.start)*h.width
		dst, position = dst[len(run):], position+len(run)
		if !h.packed {
			vector.Fill(run, h.repeated())
			continue
		}
		for ; bit%8 != 0 && len(run) > 0; bit += h.width {
			run[0], run = unpack(h.data, bit, h.width), run[1:]
		}
		if len(run) > 0 {
			bitpack.Unpack(run, h.data[bit/8:], h.width)
		}
	}
	return nil
}

// pick fills dst with the values at ascending positions.
func (h *hybrid) pick(dst, positions []int32) error {
	dst, data, width := dst[:len(positions)], h.data, h.width
	for i := 0; i < len(positions); {
		if err := h.seek(int(positions[i])); err != nil {
			return err
		}
		if !h.packed {
			for value := h.repeated(); i < len(positions) && int(positions[i]) < h.end; i++ {
				dst[i] = value
			}
			continue
		}
		origin, end := uint(8*h.first)-uint(h.start)*width, h.end
		for ; i < len(positions) && int(positions[i]) < end; i++ {
			dst[i] = unpack(data, origin+uint(positions[i])*width, width)
		}
	}
	return nil
}

// isBitmapUpTo reports whether the current run has one bit for each value from the first to a
// position, as a page of plain booleans does.
func (h *hybrid) isBitmapUpTo(position int) bool {
	return h.width == 1 && h.packed && h.start == 0 && position < h.end
}

// readAndPick is pick by way of unpacking all the values from the first to the last.
func (h *hybrid) readAndPick(dst, positions []int32, scratch *[]int32) error {
	first := positions[0]
	*scratch = vector.Resize(*scratch, int(positions[len(positions)-1]-first)+1)
	err := h.read(*scratch, int(first))
	simd.Add(dst, positions, -first)
	vector.Pick(dst, *scratch, dst[:len(positions)])
	return err
}
