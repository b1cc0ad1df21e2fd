package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// levelRuns is one kind of a page's levels, still encoded.
type levelRuns struct {
	data    []byte
	highest uint8
	legacy  bool // packed from the top bit down, with no runs
}

// cutLevels splits a page into its repetition levels, definition levels and values.
func cutLevels(h pageHeader, leaf *Node, page []byte) (reps, defs levelRuns, values []byte, err error) {
	if h.kind == format.DataPageV2 {
		end := h.repBytes + h.defBytes
		return levelRuns{data: page[:h.repBytes], highest: leaf.Repeated},
			levelRuns{data: page[h.repBytes:end], highest: leaf.Defined}, page[end:], nil
	}
	reps, page, err = cutLevelsV1(page, h.repEncoding, leaf.Repeated, h.values)
	if err != nil {
		return reps, defs, nil, err
	}
	defs, page, err = cutLevelsV1(page, h.defEncoding, leaf.Defined, h.values)
	return reps, defs, page, err
}

func cutLevelsV1(page []byte, encoding format.Encoding, highest uint8, count int) (levelRuns, []byte, error) {
	runs := levelRuns{highest: highest}
	var err error
	switch {
	case highest == 0:
	case encoding == format.RLE:
		runs.data, page, err = cutPrefixed(page)
	case encoding == format.BitPacked:
		size := (count*bits.Len8(highest) + 7) / 8
		if size > len(page) {
			return runs, nil, errShortPage
		}
		runs.data, runs.legacy, page = page[:size], true, page[size:]
	default:
		err = fmt.Errorf("levels in the encoding %s are not supported", encoding)
	}
	return runs, page, err
}

// cutPrefixed splits off bytes that follow their own four-byte length.
func cutPrefixed(data []byte) (item, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

var errBadLevel = errors.New("it holds a level that its column cannot have")

// allHighest reports whether the first run gives the highest level to count entries.
func (l levelRuns) allHighest(count int) bool {
	runs := hybrid{data: l.data, width: uint(bits.Len8(l.highest))}
	return !l.legacy && runs.seek(0) == nil && !runs.packed && runs.end >= count && runs.repeated() == int32(l.highest)
}

// decode fills dst with one level for each of the page's entries.
func (l levelRuns) decode(dst []uint8) error {
	switch {
	case l.highest == 0:
		clear(dst)
		return nil
	case l.legacy:
		return l.decodeLegacy(dst)
	}
	runs := hybrid{data: l.data, width: uint(bits.Len8(l.highest))}
	for at := 0; at < len(dst); at = runs.end {
		if err := runs.seek(at); err != nil {
			return err
		}
		run := dst[at:min(runs.end, len(dst))]
		if runs.packed {
			if !unpackLevels(run, l.data[runs.first:], runs.width, l.highest) {
				return errBadLevel
			}
		} else if level := uint8(runs.repeated()); level <= l.highest {
			vector.Fill(run, level)
		} else {
			return errBadLevel
		}
	}
	return nil
}

// Levels are below 128, so a word holds eight with a spare bit above each.
const (
	eachByte  = 0x0101010101010101
	spareBits = 0x80 * eachByte
)

// eachAtLeast sets the spare bit of those of eight levels that are at least another.
func eachAtLeast(eight uint64, least uint8) uint64 {
	return (eight + uint64(0x80-least)*eachByte) & spareBits
}

// countAtLeast returns how many levels are at least another.
func countAtLeast(levels []uint8, least uint8) (count int) {
	for ; len(levels) >= 8; levels = levels[8:] {
		count += bits.OnesCount64(eachAtLeast(word(levels, 0), least))
	}
	for _, level := range levels {
		count += int(atLeast(level, least))
	}
	return count
}

// markBelow sets dst to whether each level is below another.
func markBelow(dst []bool, levels []uint8, least uint8) {
	flags, whole := vector.Cast[uint8](dst[:len(levels)]), len(levels)&^7
	for i := 0; i < whole; i += 8 {
		binary.LittleEndian.PutUint64(flags[i:i+8], eachAtLeast(word(levels, i), least)>>7^eachByte)
	}
	for i := whole; i < len(levels); i++ {
		dst[i] = levels[i] < least
	}
}

// appendLevels appends the levels at shift plus each of the offsets.
func appendLevels(dst, levels []uint8, offsets []int32, shift int) []uint8 {
	dst = extend(dst, len(dst), len(offsets))
	added := dst[len(dst)-len(offsets):]
	for i, offset := range offsets {
		added[i] = levels[int(offset)+shift]
	}
	return dst
}

// unpackLevels reports whether none is above the highest. Eight levels take width bytes, so one load
// has them all. It moves them apart by halves.
func unpackLevels(dst, packed []byte, width uint, highest uint8) bool {
	width &= 7
	four, two, one := uint64(1)<<(4*width)-1, (uint64(1)<<(2*width)-1)*(1<<32+1), (uint64(1)<<width-1)*0x0001000100010001
	var above uint64
	for offset := 0; len(dst) > 0; offset += int(width) {
		eight := word(packed, offset)
		eight = eight&four | eight>>(4*width)&four<<32
		eight = eight&two | eight>>(2*width)&two<<16
		eight = eight&one | eight>>width&one<<8
		if len(dst) < 8 { // what follows the last may be anything
			eight &= 1<<(8*len(dst)) - 1
			copy(dst, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), eight))
			return above|eachAtLeast(eight, highest+1) == 0
		}
		binary.LittleEndian.PutUint64(dst, eight)
		above, dst = above|eachAtLeast(eight, highest+1), dst[8:]
	}
	return above == 0
}

func (l levelRuns) decodeLegacy(dst []uint8) error {
	width := bits.Len8(l.highest)
	for i := range dst {
		bit := i * width
		dst[i] = uint8(binary.BigEndian.Uint16(l.data[bit/8:bit/8+2]) << (bit % 8) >> (16 - width))
		if dst[i] > l.highest {
			return errBadLevel
		}
	}
	return nil
}
