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
	runs := hybrid{rest: l.data, width: uint(width)}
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

// presence is a bitmap of the entries of a page that hold a value. Counting its
// bits turns the position of a row into the position of its value.
type presence struct {
	all    bool
	words  []uint64
	before []int32 // the number of values ahead of each word
}

// decode reads count definition levels. scratch is used for the rarer layouts.
func (p *presence) decode(defs levelRuns, count int, scratch *[]uint8) error {
	if p.all = defs.highest == 0 || count == 0; p.all {
		return nil
	}
	runs := hybrid{rest: defs.data, width: uint(bits.Len8(defs.highest))}
	if !defs.legacy && runs.seek(0) == nil && runs.packed == nil && runs.end >= count && runs.value == int32(defs.highest) {
		p.all = true
		return nil
	}
	p.words = vector.Resize(p.words, count/64+2)
	clear(p.words)
	if defs.highest == 1 && !defs.legacy {
		if err := p.copyRuns(&runs, count); err != nil {
			return err
		}
	} else {
		*scratch = vector.Resize(*scratch, count)
		if err := defs.decode(*scratch); err != nil {
			return err
		}
		for i, level := range *scratch {
			if level == defs.highest {
				p.words[i/64] |= 1 << (i % 64)
			}
		}
	}
	p.before = vector.Resize(p.before, len(p.words))
	total := 0
	for i, word := range p.words {
		p.before[i] = int32(total)
		total += bits.OnesCount64(word)
	}
	return nil
}

// copyRuns handles levels of one bit, whose packed runs are bitmaps already.
func (p *presence) copyRuns(runs *hybrid, count int) error {
	for at := 0; at < count; {
		if err := runs.seek(at); err != nil {
			return err
		}
		if runs.value > 1 {
			return errBadLevel
		}
		for end := min(runs.end, count); at < end; {
			n := min(64, end-at)
			word := -uint64(runs.value)
			if runs.packed != nil {
				offset := (at - runs.start) / 8
				word = binary.LittleEndian.Uint64(runs.packed[offset : offset+8])
			}
			word &= ^uint64(0) >> (64 - n)
			p.words[at/64] |= word << (at % 64)
			p.words[at/64+1] |= word >> (64 - at%64)
			at += n
		}
	}
	return nil
}

func (p *presence) has(entry int) bool {
	return p.all || p.words[uint(entry)/64]>>(uint(entry)%64)&1 != 0
}

// rank returns the number of values ahead of an entry.
func (p *presence) rank(entry int) int {
	if p.all {
		return entry
	}
	word, bit := uint(entry)/64, uint(entry)%64
	return int(p.before[word]) + bits.OnesCount64(p.words[word]&(1<<bit-1))
}

// appendGaps appends the entries from up to to that hold no value, counted from from.
func (p *presence) appendGaps(gaps []int32, from, to int) []int32 {
	if p.all {
		return gaps
	}
	for word := from / 64; word*64 < to; word++ {
		for missing := ^p.words[word]; missing != 0; missing &= missing - 1 {
			if entry := word*64 + bits.TrailingZeros64(missing); entry >= from && entry < to {
				gaps = append(gaps, int32(entry-from))
			}
		}
	}
	return gaps
}

// spread moves the values at the front of dst apart, to leave filler at the gaps.
func spread[T any](dst []T, gaps []int32, filler T) {
	end := len(dst)
	for i := len(gaps) - 1; i >= 0; i-- {
		gap := int(gaps[i])
		if gap+1 < end {
			copy(dst[gap+1:end], dst[gap-i:])
		}
		dst[gap], end = filler, gap
	}
}
