package gzip

import (
	"encoding/binary"
	"sync"

	"prunefs/scan/vector"
)

// trailerSize is that of the checksum and the size, which follow the last block.
const trailerSize = 8

// stream is how far a page is decoded. The assembly works on it too.
type stream struct {
	dst, src      []byte
	written, read int

	bits  uint64 // the next ones of src, from the low end
	count uint8  // how many of them lie before read
}

// take returns the next n bits, at most 16. Past the last block it gives any, and moves on all the same.
func (s *stream) take(n uint8) int {
	value := s.peek() & (1<<(n%32) - 1)
	s.skip(n)
	return value
}

func (s *stream) peek() int {
	if s.count < 16 {
		s.bits |= binary.LittleEndian.Uint64(s.src[min(s.read, len(s.src)-trailerSize):]) << s.count
		s.read, s.count = s.read+6, s.count+6*8
	}
	return int(uint16(s.bits))
}

func (s *stream) skip(n uint8) { s.bits, s.count = s.bits>>(n%64), s.count-n }

// toByte drops the bits before the next whole byte, and returns the source from there.
func (s *stream) toByte() []byte {
	s.read, s.bits, s.count = s.read-int(s.count/8), 0, 0
	return s.src[min(s.read, len(s.src)):]
}

// inflater decodes the blocks of a stream. Its methods report false for whatever they leave to the library.
type inflater struct {
	stream
	tables
}

// tables are the codes of a block: one for literals, lengths of matches and the block's end,
// and one for how far back a match starts.
type tables struct{ literals, distances table }

func (t *tables) build(literalLengths, distanceLengths []uint8) bool {
	return t.literals.build(literalLengths, literalSymbols[:], literalBits) && t.distances.build(distanceLengths, distanceSymbols[:], distanceBits)
}

func (f *inflater) decodeBlock() bool {
	const stored, fixed, described = 0, 1, 2
	switch f.take(2) {
	case stored:
		return f.copyStored()
	case fixed:
		return decodeSymbols(&f.stream, fixedTables())
	case described:
		return f.readTables() && decodeSymbols(&f.stream, &f.tables)
	}
	return false
}

func (f *inflater) copyStored() bool {
	const headerSize = 4 // the size, and its complement
	rest := f.toByte()
	if len(rest) < headerSize {
		return false
	}
	size := int(binary.LittleEndian.Uint16(rest))
	if uint16(size) != ^binary.LittleEndian.Uint16(rest[2:]) || headerSize+size > len(rest) || size > len(f.dst)-f.written {
		return false
	}
	f.written += copy(f.dst[f.written:], rest[headerSize:][:size])
	f.read += headerSize + size
	return true
}

// fixedTables is from section 3.2.6 of RFC 1951.
var fixedTables = sync.OnceValue(func() *tables {
	var literals [len(literalSymbols)]uint8
	var distances [len(distanceSymbols)]uint8
	vector.Fill(literals[:], 8)
	vector.Fill(literals[144:256], 9)
	vector.Fill(literals[256:280], 7)
	vector.Fill(distances[:], 5)
	t := new(tables)
	t.build(literals[:], distances[:])
	return t
})

// readTables reads the lengths of a block's codes, which have a code of their own (section 3.2.7).
func (f *inflater) readTables() bool {
	const repeatLast, fewZeros, manyZeros, longestLengthCode = 16, 17, 18, 7
	order := [...]uint8{repeatLast, fewZeros, manyZeros, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	literalCount, distanceCount := endOfBlock+1+f.take(5), 1+f.take(5)
	var lengthLengths [len(order)]uint8
	for _, symbol := range order[:4+f.take(4)] {
		lengthLengths[symbol] = uint8(f.take(3))
	}
	code := &f.distances // which is not needed yet
	if literalCount > mostLiterals || distanceCount > mostDistances || !code.build(lengthLengths[:], literalSymbols[:], longestLengthCode) {
		return false
	}
	var room [mostLiterals + mostDistances]uint8
	lengths := room[:literalCount+distanceCount]
	for i := 0; i < len(lengths); {
		e := code[f.peek()%(1<<longestLengthCode)]
		f.skip(uint8(e))
		length, times := uint8(e>>valueShift), 1
		switch {
		case e&isLiteral == 0, length == repeatLast && i == 0:
			return false
		case length == repeatLast:
			length, times = lengths[i-1], 3+f.take(2)
		case length == fewZeros:
			length, times = 0, 3+f.take(3)
		case length == manyZeros:
			length, times = 0, 11+f.take(7)
		}
		if i+times > len(lengths) {
			return false
		}
		for end := i + times; i < end; i++ {
			lengths[i] = length
		}
	}
	return f.build(lengths[:literalCount], lengths[literalCount:])
}
