package parquet

import (
	"math"
	"math/bits"

	"prunefs/scan/vector"
)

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
	runs := hybrid{data: defs.data, width: uint(bits.Len8(defs.highest))}
	if !defs.legacy && runs.seek(0) == nil && !runs.packed && runs.end >= count && runs.repeated() == int32(defs.highest) {
		p.all = true
		return nil
	}
	p.words = vector.Resize(p.words, count/64+2)
	if defs.highest == 1 && !defs.legacy {
		if err := p.copyRuns(defs.data, count); err != nil {
			return err
		}
	} else {
		clear(p.words)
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

// copyRuns handles levels of one bit, whose packed runs are bitmaps already. It starts
// from all ones, so that the commonest kind of run costs nothing. Scattered nulls make two
// runs each, so it reads them in a tighter loop than a hybrid's.
func (p *presence) copyRuns(data []byte, count int) error {
	words := p.words
	vector.Fill(words, math.MaxUint64)
	for at, next := 0, 0; at < count; {
		if next >= len(data) {
			return errShortPage
		}
		header, size := shortRunHeader(data, next)
		if size == 0 {
			header, size = longRunHeader(data[next:])
		}
		if next += size; size == 0 || next >= len(data) && header > 1 {
			return errShortPage
		}
		length, first, packed := header>>1, next, header&1 != 0
		if packed {
			// Some writers do not pad the last run to its stated length.
			length = min(length, len(data)-next)
			length, next = 8*length, next+length
		} else if next++; length == 0 || data[first] == 1 {
			at += length
			continue
		} else if data[first] > 1 {
			return errBadLevel
		}
		for end := min(at+length, count); at < end; first += 8 {
			n, missing := min(64, end-at), ^uint64(0)
			if packed {
				missing = ^word(data, first)
			}
			missing &= ^uint64(0) >> (uint(64-n) & 63)
			index, shift := uint(at)/64, uint(at)%64
			words[index] &^= missing << shift
			words[index+1] &^= missing >> 1 >> (63 - shift)
			at += n
		}
	}
	return nil
}

// locate sets f to the entries at shift plus each of the offsets, and returns the
// positions of their values in the memory of positions.
func (p *presence) locate(f *filling, positions, offsets []int32, shift int) []int32 {
	positions = vector.Resize(positions, len(offsets))
	if f.reset(len(offsets), len(offsets)); p.all {
		for i, offset := range offsets {
			positions[i] = offset + int32(shift)
		}
		return positions
	}
	words, before, values := p.words, p.before, 0
	for block := range f.words {
		var filled uint64
		for i, offset := range offsets[64*block : min(64*block+64, len(offsets))] {
			entry := uint(int(offset) + shift)
			// With the entry's own bit on top, the others are those ahead of it.
			if upTo := words[entry/64] << (63 - entry%64); int64(upTo) < 0 {
				positions[values] = before[entry/64] + int32(bits.OnesCount64(upTo)) - 1
				filled |= 1 << (i & 63)
				values++
			}
		}
		f.words[block] = filled
	}
	f.values = values
	return positions[:values]
}

// rank returns the number of values ahead of an entry.
func (p *presence) rank(entry int) int {
	if p.all {
		return entry
	}
	word, bit := uint(entry)/64, uint(entry)%64
	return int(p.before[word]) + bits.OnesCount64(p.words[word]&(1<<bit-1))
}

// extract sets f to the entries from up to to.
func (p *presence) extract(f *filling, from, to int) {
	if f.reset(to-from, p.rank(to)-p.rank(from)); f.values == f.rows {
		return
	}
	words, shift := p.words[from/64:], uint(from)%64
	for i := range f.words {
		f.words[i] = words[i]>>shift | words[i+1]<<(64-shift)
	}
}

// filling says which of some rows have a value. If all do, its bits need not be set.
type filling struct {
	rows, values int
	words        []uint64
}

func (f *filling) reset(rows, values int) {
	f.rows, f.values, f.words = rows, values, vector.Resize(f.words, (rows+63)/64)
	clear(f.words)
}

func (f *filling) mark(row int) {
	f.words[uint(row)/64] |= 1 << (uint(row) % 64)
	f.values++
}

// appendGaps appends the rows that have no value.
func (f *filling) appendGaps(gaps []int32) []int32 {
	if f.values == f.rows {
		return gaps
	}
	for i, word := range f.words {
		for missing := ^word; missing != 0; missing &= missing - 1 {
			if row := 64*i + bits.TrailingZeros64(missing); row < f.rows {
				gaps = append(gaps, int32(row))
			}
		}
	}
	return gaps
}

// spread moves the values at the front of dst apart, to leave zeros at the gaps.
func spread[T any](dst []T, gaps []int32) {
	var zero T
	end := len(dst)
	for i := len(gaps) - 1; i >= 0; i-- {
		gap := int(gaps[i])
		if gap+1 < end {
			copy(dst[gap+1:end], dst[gap-i:])
		}
		dst[gap], end = zero, gap
	}
}
