package zstd

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"prunefs/scan/vector"
)

// A sequence is a run of literals and then a match. Its three numbers each have a code, which
// a finite-state machine yields, and extra bits that the stream holds as they are.
const (
	literalLength = iota
	offset
	matchLength
)

// state is one state of such a machine. Its low byte says how many bits choose the next state,
// and its top six are the address of the first that they may choose. The byte between is its
// number: a length that has no extra bits, and else a code, plus longLength if it is a length's.
// An offset's code is also the number of its extra bits, and its low byte includes those.
type state uint64

func (s state) bits() int     { return int(uint8(s)) }
func (s state) number() uint8 { return uint8(s >> 8) }

// firstNext returns the position of the first successor, in a table at address 0.
func (s state) firstNext() int { return int(s >> 16 / 8) }

// longLength marks a length that has extra bits, which few do.
const longLength = 64

// code is what a code stands for: base plus its extra bits.
type code struct{ base, extraBits int32 }

const tableSize = 512

// alphabet describes the codes of one of the three numbers. Each base follows on from the numbers
// of the code before. Offsets start below 1, with three numbers that stand for recent ones.
type alphabet struct {
	extraBits  []uint8
	firstBase  int32
	largestLog int

	defaultLog    int
	defaultCounts []int16
}

// alphabets is from section 3.1.1.3.2 of RFC 8878.
var alphabets = [3]alphabet{
	literalLength: {
		extraBits:  append(make([]uint8, 16), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
		largestLog: 9, defaultLog: 6,
		defaultCounts: []int16{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
	},
	offset: {
		extraBits: []uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30},
		firstBase: -2, largestLog: 8, defaultLog: 5,
		defaultCounts: []int16{1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
	},
	matchLength: {
		extraBits: append(make([]uint8, 32), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
		firstBase: 3, largestLog: 9, defaultLog: 6,
		defaultCounts: []int16{
			1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
			1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
		},
	},
}

const mostCodes, mostNumbers = 64, longLength + mostCodes

// readTables sets up the three machines for a block.
func (s *sequences) readTables(c *cursor) bool {
	const predefined, oneCode, described = 0, 1, 2
	modes := c.number(1)
	for which := range alphabets {
		a := &alphabets[which]
		var counts [mostCodes]int16
		switch modes >> (6 - 2*which) & 3 {
		case predefined:
			s.build(which, a.defaultCounts, a.defaultLog)
		case oneCode:
			code := c.number(1)
			if code >= len(a.extraBits) {
				return false
			}
			counts[code] = 1
			s.build(which, counts[:code+1], 0)
		case described:
			log, ok := readCounts(c, counts[:len(a.extraBits)])
			if !ok || log > a.largestLog {
				return false
			}
			s.build(which, counts[:len(a.extraBits)], log)
		}
		if s.logs[which] < 0 { // the block repeats a table that there has not been
			return false
		}
	}
	return modes&3 == 0
}

// readCounts reads how many of 2^log states each code has. -1 stands for less than one,
// which takes a whole state. If it succeeds, the states add up.
func readCounts(c *cursor, counts []int16) (log int, ok bool) {
	var padded [256 + 4]byte // more than the longest description, and then zeros
	copy(padded[:256], c.data)
	position := uint(4)
	peek := func(n int) int {
		return int(binary.LittleEndian.Uint32(padded[uint8(position/8):])>>(position%8)) & (1<<(n&31) - 1)
	}
	log = 5 + int(padded[0]&15)
	left := 1 << log
	for code := 0; left > 0 && code < len(counts); code++ {
		// The count plus one is at most left+1, and the smaller values take one bit less.
		width := bits.Len(uint(left + 1))
		shorter := 1<<width - (left + 2)
		value, long := peek(width-1), peek(width)
		if long > value {
			long -= shorter
		}
		if position += uint(width - 1); value >= shorter {
			value, position = long, position+1
		}
		counts[code] = int16(value - 1)
		left -= max(value-1, 1-value)
		for zeros := 3; value == 1 && zeros == 3 && code < len(counts); code += zeros {
			zeros, position = peek(2), position+2
		}
	}
	c.bytes(int(position+7) / 8)
	return log, left == 0 && !c.short
}

// spreadCodes deals the states of a table out to the codes, in the order that the format prescribes:
// the rare ones get the last states, and the others take theirs a fixed step apart.
func spreadCodes(spread *[tableSize]uint8, counts []int16, log int) {
	var (
		inOrder [tableSize + 8]uint8 // each common code, as often as it has states
		rare    [mostCodes]uint8
	)
	size, common, rares := 1<<log, 0, 0
	for code, count := range counts {
		for i := 0; i < int(count); i += 8 {
			binary.LittleEndian.PutUint64(inOrder[common+i:], uint64(code)*0x0101_0101_0101_0101)
		}
		rare[rares%mostCodes] = uint8(code)
		common, rares = common+int(max(count, 0)), rares-int(min(count, 0))
	}
	for at, dealt, step := 0, 0, size/2+size/8+3; dealt < common; at = (at + step) & (size - 1) {
		spread[at&(tableSize-1)] = inOrder[dealt&(tableSize-1)]
		dealt -= (at - common) >> 63 // one, unless the state is a rare code's
	}
	for i, code := range rare[:rares] {
		spread[size-1-i] = code
	}
}

// link fills a table of 2^log states. The template of each code has its number and the table's address.
func link(table []state, counts []int16, log int, templates *[mostCodes]state) {
	var (
		spread [tableSize]uint8
		ranks  [mostCodes]uint16
	)
	for code, count := range counts {
		ranks[code] = uint16(max(count, 1))
	}
	spreadCodes(&spread, counts, log)
	links := linksByLog[log]()
	for i, code := range spread[:len(table)] {
		code %= mostCodes
		table[i] = templates[code] + links[ranks[code]%(2*tableSize)]
		ranks[code]++
	}
}

// linksByLog has, for each size of table, the fields of a state that follow from its rank.
var linksByLog = func() (all [10]func() *[2 * tableSize]state) {
	for log := range all {
		all[log] = sync.OnceValue(func() *[2 * tableSize]state {
			var links [2 * tableSize]state
			for rank := 1; rank < 2<<log; rank++ {
				n := log + 1 - bits.Len(uint(rank))
				links[rank] = state(n | 8*(rank<<n-1<<log)<<16)
			}
			return &links
		})
	}
	return all
}()

// build fills in the states of one of the three machines.
func (s *sequences) build(which int, counts []int16, log int) {
	var templates [mostCodes]state
	a, table := &alphabets[which], s.states[which][:1<<log]
	base, first := a.firstBase, state(address(vector.Cast[byte](table)))
	for i, extraBits := range a.extraBits[:len(counts)] {
		number, ownBits := i+longLength, 0
		switch {
		case which == offset:
			number, ownBits = i, i
		case extraBits == 0:
			number = int(base)
		}
		s.codes[which][number] = code{base, int32(extraBits)}
		templates[i] = first<<16 | state(number<<8|ownBits)
		base += 1 << extraBits
	}
	link(table, counts, log, &templates)
	s.logs[which] = log
	if which == offset {
		rarer := min(int(counts[0]), len(table)-int(counts[0]))
		s.mixed = 64*rarer > len(table)
	}
}
