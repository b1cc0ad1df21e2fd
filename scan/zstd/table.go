package zstd

import (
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

// state is one state of such a machine. The assembly relies on the order of the fields, since
// it adds up the first two of three states as one word. So does build.
type state struct {
	allBits   uint8  // the extra bits and the state bits
	stateBits uint8  // those that choose the next state, plus longLength
	lastNext  uint16 // the position in all the tables of the next state, if they are all ones
	unused    uint16 // a mask of the bits above them
	// number is the length if it has no extra bits, and else its place in sequences.codes.
	number uint16 //nolint:unused // build writes whole states, and only the assembly reads this
}

// longLength marks a length that has extra bits, which few do. A shift ignores this bit of its count.
const longLength = 64

// code is what a length's code stands for: base plus its extra bits.
type code struct{ base, extraBits uint32 }

const tableSize = 512

// alphabet describes the codes of one of the three numbers. A length's base follows on from
// the numbers of the code before, and an offset's is two to the power of its code.
type alphabet struct {
	extraBits  []uint8
	firstBase  uint32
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
		extraBits:  []uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30},
		largestLog: 8, defaultLog: 5,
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

const mostCodes = 64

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
	position := 0
	read := func(n int) int {
		word := 0
		for i := range 3 {
			if at := position/8 + i; at < len(c.data) {
				word |= int(c.data[at]) << (8 * i)
			}
		}
		word >>= position % 8
		position += n
		return word & (1<<n - 1)
	}
	log = 5 + read(4)
	left := 1 << log
	for code := 0; left > 0 && code < len(counts); code++ {
		// The count plus one is at most left+1, and the smaller values take one bit less.
		width := bits.Len(uint(left + 1))
		shorter := 1<<width - (left + 2)
		value := read(width - 1)
		if value >= shorter && read(1) == 1 {
			value += 1<<(width-1) - shorter
		}
		counts[code] = int16(value - 1)
		left -= max(value-1, 1-value)
		for zeros := 3; value == 1 && zeros == 3; code += zeros {
			zeros = read(2)
		}
	}
	c.bytes((position + 7) / 8)
	return log, left == 0 && !c.short
}

// spreadCodes deals the states of a table out to the codes, in the order that the format prescribes.
func spreadCodes(spread *[tableSize]uint8, counts []int16, log int) {
	size := 1 << log
	common := size
	for code, count := range counts {
		if count < 0 {
			common--
			spread[common] = uint8(code)
		}
	}
	at, step := 0, size/2+size/8+3
	for code, count := range counts {
		for range count {
			spread[at%tableSize] = uint8(code)
			at = (at + step) & (size - 1)
			for at >= common {
				at = (at + step) & (size - 1)
			}
		}
	}
}

// build fills in the states of a table, and links each to its successors.
func (s *sequences) build(which int, counts []int16, log int) {
	var (
		spread   [tableSize]uint8
		template [mostCodes]uint64
		seen     [mostCodes]uint16
	)
	a, size := &alphabets[which], 1<<log
	base := a.firstBase
	for i, count := range counts {
		extraBits, number := uint64(a.extraBits[i]), uint32(i)+a.firstBase
		template[i], seen[i] = extraBits|uint64(number)<<48, uint16(max(count, 1))
		if which != offset {
			template[i] |= min(extraBits, 1) * longLength << 8
			s.codes[which][number] = code{base, uint32(extraBits)}
			base += 1 << extraBits
		}
	}
	spreadCodes(&spread, counts, log)
	table, links := vector.Cast[uint64](s.states[which*tableSize:][:size]), linksByLog[log]()
	shift := uint64(which*tableSize) << 16
	for i, code := range spread[:len(table)] {
		code %= mostCodes
		table[i] = template[code] + links[seen[code]%(2*tableSize)] + shift
		seen[code]++
	}
	s.logs[which] = log
}

// linksByLog has, for each size of table, the fields of a state that follow from its rank.
var linksByLog = func() (all [10]func() *[2 * tableSize]uint64) {
	for log := range all {
		all[log] = sync.OnceValue(func() *[2 * tableSize]uint64 {
			var links [2 * tableSize]state
			for rank := 1; rank < 2<<log; rank++ {
				n := uint8(log + 1 - bits.Len(uint(rank)))
				links[rank] = state{allBits: n, stateBits: n, lastNext: uint16((rank+1)<<n - 1<<log - 1), unused: 0xFFFF << n}
			}
			return (*[2 * tableSize]uint64)(vector.Cast[uint64](links[:]))
		})
	}
	return all
}()
