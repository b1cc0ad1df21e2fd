package parquet

import (
	"encoding/binary"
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

// bit returns 1 if an entry holds a value. It is not for a page in which all do.
func (p *presence) bit(entry int) uint64 { return p.words[uint(entry)/64] >> (uint(entry) % 64) & 1 }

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

func (f *filling) mark(row int, bit uint64) {
	f.words[uint(row)/64] |= bit << (uint(row) % 64)
	f.values += int(bit)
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
