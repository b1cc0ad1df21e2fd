package parquet

import (
	"math"
	"math/bits"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// presence is a bitmap of the entries of a page that hold a value. Counting its
// bits turns the position of a row into the position of its value.
type presence struct {
	all    bool
	words  []uint64
	before []int32 // the number of values ahead of each word
}

// decodeRuns reads count definition levels straight from their runs. It reports false for
// the layouts that need fromLevels instead.
func (p *presence) decodeRuns(defs levelRuns, count int) (ok bool, err error) {
	p.all = defs.highest == 0 || count == 0 || defs.allHighest(count)
	if p.all {
		return true, nil
	}
	if defs.highest > 1 || defs.legacy {
		return false, nil
	}
	p.words = vector.Resize(p.words, count/64+2)
	err = p.copyRuns(defs.data, count)
	p.countValues()
	return true, err
}

// fromLevels sets the bits of the entries whose definition level is the highest.
func (p *presence) fromLevels(defs []uint8, highest uint8) {
	p.words = vector.Resize(p.words, len(defs)/64+2)
	clear(p.words)
	const gatherSpareBits = 0x0002040810204081 // into the top byte
	octets, whole := vector.Cast[uint8](p.words), len(defs)/8
	for i := range whole {
		octets[i] = uint8(eachAtLeast(word(defs, 8*i), highest) * gatherSpareBits >> 56)
	}
	for bit, def := range defs[8*whole:] {
		octets[whole] |= uint8(atLeast(def, highest)) << bit
	}
	p.countValues()
}

// atLeast returns 1 if a level is at least another, and else 0, without a branch.
func atLeast(level, least uint8) uint64 { return (uint64(least) - uint64(level) - 1) >> 63 }

func (p *presence) countValues() {
	p.before = vector.Resize(p.before, len(p.words))
	total := 0
	for i, word := range p.words {
		p.before[i] = int32(total)
		total += bits.OnesCount64(word)
	}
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
		next += size
		if size == 0 || next >= len(data) && header > 1 {
			return errShortPage
		}
		length, first, packed := header>>1, next, header&1 != 0
		switch {
		case packed:
			// Some writers do not pad the last run to its stated length.
			length = min(length, len(data)-next)
			length, next = 8*length, next+length
		case length == 0 || data[first] == 1:
			at, next = at+length, next+1
			continue
		case data[first] > 1:
			return errBadLevel
		default:
			next++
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
func (p *presence) locate(f *validity, positions, offsets []int32, shift int) []int32 {
	positions = vector.Resize(positions, len(offsets))
	f.reset(len(offsets), len(offsets))
	if p.all {
		simd.Add(positions, offsets, int32(shift))
		return positions
	}
	words, before, values := p.words, p.before, 0
	for block := range f.words {
		var filled uint64
		for i, offset := range offsets[64*block : min(64*block+64, len(offsets))] {
			entry := uint(int(offset) + shift)
			// With the entry's own bit on top, the others are those ahead of it.
			upTo := words[entry/64] << (63 - entry%64)
			positions[values] = before[entry/64] + int32(bits.OnesCount64(upTo)) - 1
			filled |= upTo >> 63 << (i & 63)
			values += int(upTo >> 63)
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
func (p *presence) extract(f *validity, from, to int) {
	f.reset(to-from, p.rank(to)-p.rank(from))
	if f.values == f.rows {
		return
	}
	words, shift := p.words[from/64:], uint(from)%64
	for i := range f.words {
		f.words[i] = words[i]>>shift | words[i+1]<<(64-shift)
	}
}

// validity says which of some rows have a value. If all do, its bits need not be set.
type validity struct {
	rows, values int
	words        []uint64
}

func (f *validity) reset(rows, values int) {
	f.rows, f.values, f.words = rows, values, vector.Resize(f.words, (rows+63)/64)
	clear(f.words)
}

// fromLevels gives a row to each definition level from place up, and a value to the highest.
func (f *validity) fromLevels(defs []uint8, place, highest uint8) {
	f.reset(len(defs), 0)
	var rows, values uint64
	for _, def := range defs {
		hasValue := atLeast(def, highest)
		f.words[rows/64] |= hasValue << (rows % 64)
		rows += atLeast(def, place)
		values += hasValue
	}
	f.rows, f.values = int(rows), int(values)
	f.words = f.words[:(rows+63)/64]
}
