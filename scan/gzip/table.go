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
	var counts, next [longestCode + 1]int
	for _, length := range lengths {
		counts[length%16]++
	}
	used := 0 // of the codes of each length, counting those that a shorter one starts
	for length := 1; length <= longestCode; length++ {
		next[length], used = 2*used, 2*used+counts[length]
	}
	if isSole := len(lengths)-counts[0] == counts[1] && counts[1] <= 1; used != 1<<longestCode && !isSole {
		return false
	}
	free := 1 << width
	vector.Fill(t[:free], isSpecial)
	for symbol, l := range lengths {
		length := int(l % 16)
		if length == 0 {
			continue
		}
		// A code's first bit is the lowest in the stream.
		part, code := t[:1<<width], int(bits.Reverse16(uint16(next[length]))>>(16-length))
		next[length]++
		if length > width {
			link, size := &part[code%len(part)], 1<<(longestCode-width)
			if *link&isLink == 0 {
				*link, free = entry(free<<valueShift|isSpecial|isLink|width), free+size
			}
			part, code, length = t[*link>>valueShift:][:size], code>>width, length-width
		}
		for e := symbols[symbol] + entry(length<<8|length); code < len(part); code += 1 << length {
			part[code] = e
		}
	}
	return true
}
