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
		run, highest := dst[at:min(runs.end, len(dst))], uint8(0)
		if runs.packed {
			highest = unpackLevels(run, l.data[runs.first:], runs.width)
		} else {
			highest = uint8(runs.repeated())
			vector.Fill(run, highest)
		}
		if highest > l.highest {
			return errBadLevel
		}
	}
	return nil
}

// unpackLevels returns the highest level. Eight levels take width bytes, so one load has them all.
func unpackLevels(dst, packed []byte, width uint) (highest uint8) {
	mask := uint8(1<<width - 1)
	for offset := 0; len(dst) > 0; offset += int(width) {
		eight, levels := word(packed, offset), dst[:min(8, len(dst))]
		for i := range levels {
			levels[i] = uint8(eight) & mask
			highest = max(highest, levels[i])
			eight >>= width & 63
		}
		dst = dst[len(levels):]
	}
	return highest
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
