package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack"

	"prunefs/scan/vector"
)

var errShortPage = errors.New("it holds fewer values than its header says")

// hybrid decodes the mix of repeated and bit-packed runs that holds levels and
// dictionary codes. Values are asked for by position, never going back, and the
// runs in between are stepped over without unpacking.
type hybrid struct {
	rest  []byte // padded
	width uint

	// The current run covers positions start up to end.
	start, end int
	packed     []byte // nil if the run repeats value
	value      int32
}

func newHybrid(data []byte, width uint) (hybrid, error) {
	if width > 32 {
		return hybrid{}, fmt.Errorf("its values are %d bits wide", width)
	}
	return hybrid{rest: data, width: width}, nil
}

// seek moves to the run that holds a position.
func (h *hybrid) seek(position int) error {
	for position >= h.end {
		header, n := binary.Uvarint(h.rest)
		if n <= 0 || header>>1 > 1<<31 {
			return errShortPage
		}
		h.rest, h.start, h.packed, h.value = h.rest[n:], h.end, nil, 0
		count := int(header >> 1)
		switch {
		case header&1 == 0:
			size := int(h.width+7) / 8
			if size > len(h.rest) {
				return errShortPage
			}
			h.value = int32(binary.LittleEndian.Uint32(h.rest[:4]) & (1<<(8*size) - 1))
			h.rest = h.rest[size:]
		case h.width == 0:
			count *= 8
		default:
			// Some writers do not pad the last run to its stated length.
			size := count * int(h.width)
			if count *= 8; size > len(h.rest) {
				size = len(h.rest)
				count = size * 8 / int(h.width)
			}
			h.packed, h.rest = h.rest[:size], h.rest[size:]
		}
		h.end += count
	}
	return nil
}

// unpackOne returns the value at an offset into the current bit-packed run.
func (h *hybrid) unpackOne(offset int) int32 {
	bit := uint(offset) * h.width
	return int32(binary.LittleEndian.Uint64(h.packed[bit/8:bit/8+8]) >> (bit % 8) & (1<<(h.width&63) - 1))
}

// read fills dst with the values from a position on.
func (h *hybrid) read(dst []int32, position int) error {
	for len(dst) > 0 {
		if err := h.seek(position); err != nil {
			return err
		}
		run := dst[:min(len(dst), h.end-position)]
		offset := position - h.start
		dst, position = dst[len(run):], position+len(run)
		if h.packed == nil {
			fill(run, h.value)
			continue
		}
		for ; offset%8 != 0 && len(run) > 0; offset++ {
			run[0], run = h.unpackOne(offset), run[1:]
		}
		if len(run) > 0 {
			bitpack.Unpack(run, h.packed[offset/8*int(h.width):], h.width)
		}
	}
	return nil
}

// pick fills dst with the values at ascending positions.
func (h *hybrid) pick(dst, positions []int32) error {
	for i, position := range positions {
		if int(position) >= h.end {
			if err := h.seek(int(position)); err != nil {
				return err
			}
		}
		if dst[i] = h.value; h.packed != nil {
			dst[i] = h.unpackOne(int(position) - h.start)
		}
	}
	return nil
}

// readAndPick is pick by way of unpacking all the values from the first to the last.
func (h *hybrid) readAndPick(dst, positions []int32, scratch *[]int32) error {
	first := positions[0]
	stretch := vector.Resize(*scratch, int(positions[len(positions)-1]-first)+1)
	*scratch = stretch
	err := h.read(stretch, int(first))
	for i, position := range positions {
		dst[i] = stretch[position-first]
	}
	return err
}

// fill doubles what it has written, since copying is faster than a loop of stores.
func fill[T any](dst []T, value T) {
	const seed = 16
	for i := range dst[:min(len(dst), seed)] {
		dst[i] = value
	}
	for done := seed; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
