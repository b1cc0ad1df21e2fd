package gzip

import (
	"math/bits"

	"prunefs/scan/vector"
)

// entry says what a code stands for:
//
//	bits 0-7    how many bits it takes, with the extra bits that follow it
//	bits 8-13   how many without them
//	bits 16-30  its value: a literal, or the base that the extra bits are added to
type entry uint32

const (
	valueShift = 16

	isLiteral = 1 << 31
	// A special entry is the start of longer codes, whose part of the table begins at its value.
	// Or else it ends the block if its value is 1, and is damage if that is 0.
	isSpecial = 1 << 15
	isLink    = 1 << 14
)

const (
	longestCode = 15
	// So many bits find the entry of the usual code.
	literalBits  = 11
	distanceBits = 8

	endOfBlock    = 256
	mostLiterals  = 286
	mostDistances = 30
)

// table finds an entry by the next bits of a stream. Each link leads to at least two codes, which bounds its size.
type table [1<<literalBits + mostLiterals/2<<(longestCode-literalBits)]entry

// literalSymbols and distanceSymbols have the entries without their codes (RFC 1951, section 3.2.5).
var literalSymbols, distanceSymbols = func() (literals [mostLiterals + 2]entry, distances [mostDistances + 2]entry) {
	vector.Fill(literals[:], isSpecial)
	vector.Fill(distances[:], isSpecial)
	for i := range entry(endOfBlock) {
		literals[i] = isLiteral | i<<valueShift
	}
	literals[endOfBlock] |= 1 << valueShift
	fillRanges := func(symbols []entry, base entry, perWidth int) {
		for i := range symbols {
			extraBits := entry(max(i/perWidth-1, 0))
			symbols[i], base = base<<valueShift|extraBits, base+1<<extraBits
		}
	}
	fillRanges(literals[endOfBlock+1:mostLiterals-1], 3, 4)
	literals[mostLiterals-1] = 258 << valueShift
	fillRanges(distances[:mostDistances], 1, 2)
	return literals, distances
}()

// build gives codes of some lengths to the first symbols. The codes must leave no bits without
// a meaning, unless there is at most one.
func (t *table) build(lengths []uint8, symbols []entry, width int) bool {
	var (
		byLength [longestCode + 1][mostLiterals + 2]entry
		counts   [longestCode + 1]int
	)
	for symbol, length := range lengths {
		byLength[length%16][counts[length%16]] = symbols[symbol]
		counts[length%16]++
	}
	used := 0 // of the longest codes, counting those that a shorter one starts
	for _, count := range counts[1:] {
		used = 2*used + count
	}
	if isSole := len(lengths)-counts[0] == counts[1] && counts[1] <= 1; used != 1<<longestCode && !isSole {
		return false
	}
	// A code's first bit is the lowest in the stream. So a table for one bit more starts as two
	// copies of the last, and each code is written only once.
	t[0] = isSpecial
	next, free := uint16(0), 1<<width // next has its first bit on top
	for length := 1; length <= longestCode; length++ {
		if length <= width {
			copy(t[1<<(length-1):1<<length], t[:])
		}
		for _, e := range byLength[length][:counts[length]] {
			if code := int(bits.Reverse16(next)); length <= width {
				t[code] = e + entry(length<<8|length)
			} else {
				free = t.addLong(e, code, length-width, width, free)
			}
			next += 1 << (16 - length)
		}
	}
	return true
}

// addLong adds a code that has so many bits more than width. It returns where the unused entries then start.
func (t *table) addLong(e entry, code, more, width, free int) int {
	link, size := &t[code%(1<<width)], 1<<(longestCode-width)
	if *link&isLink == 0 {
		*link, free = entry(free<<valueShift|isSpecial|isLink|width), free+size
	}
	part := t[*link>>valueShift:][:size]
	for code >>= width; code < size; code += 1 << more {
		part[code] = e + entry(more<<8|more)
	}
	return free
}
