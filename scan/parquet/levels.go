package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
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
	if reps, page, err = cutLevelsV1(page, h.repEncoding, leaf.Repeated, h.values); err != nil {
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

// decode fills dst with one level for each of the page's entries.
func (l levelRuns) decode(dst []uint8) error {
	if l.highest == 0 {
		clear(dst)
		return nil
	}
	width := bits.Len8(l.highest)
	runs := hybrid{data: l.data, width: uint(width)}
	var block [512]int32
	for at := 0; at < len(dst); at += len(block) {
		levels := block[:min(len(block), len(dst)-at)]
		if l.legacy {
			for i := range levels {
				bit := (at + i) * width
				levels[i] = int32(binary.BigEndian.Uint16(l.data[bit/8:bit/8+2]) << (bit % 8) >> (16 - width))
			}
		} else if err := runs.read(levels, at); err != nil {
			return err
		}
		for i, level := range levels {
			if uint32(level) > uint32(l.highest) {
				return errBadLevel
			}
			dst[at+i] = uint8(level)
		}
	}
	return nil
}
