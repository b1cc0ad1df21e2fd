package zstd

import (
	"encoding/binary"
	"math/bits"

	"prunefs/scan/vector"
)

const (
	longestCode = 11
	symbolCount = 256
)

// huffmanTable maps the next so many bits of a stream to the literal whose code they start with.
type huffmanTable struct {
	entries [1 << longestCode]uint16 // the literal above the length of its code
	log     int                      // how many bits; 0 if there is no table yet
}

// read replaces the table by the one that c describes (RFC 8878, section 4.2.1).
func (t *huffmanTable) read(c *cursor) bool {
	var weights [symbolCount]uint8
	count := c.number(1)
	if count < 128 {
		count = readCodedWeights(&weights, cursor{data: c.bytes(count)})
	} else {
		count -= 127
		for i, pair := range c.bytes((count + 1) / 2) {
			weights[2*i], weights[2*i+1] = pair>>4, pair&15
		}
	}
	return !c.short && t.build(weights[:count+1])
}

// plainCodes is the templates of states whose number is their code, in a table at address 0.
var plainCodes = func() (templates [mostCodes]state) {
	for code := range templates {
		templates[code] = state(code) << 8
	}
	return templates
}()

// readCodedWeights returns how many weights it found, or 0. Two states of one machine take turns
// to yield them, until one of those needs bits and none are left.
func readCodedWeights(weights *[symbolCount]uint8, c cursor) int {
	const largestLog = 6
	var counts [longestCode + 1]int16
	log, ok := readCounts(&c, counts[:])
	unread, marked := unreadBits(c.data)
	if !ok || !marked || log > largestLog || unread < 2*log {
		return 0
	}
	var table [1 << largestLog]state
	link(table[:1<<log], counts[:], log, &plainCodes)
	var stream [128 + 1]byte
	copy(stream[:], c.data)
	take := func(n int) int {
		unread -= n
		return int(binary.LittleEndian.Uint16(stream[unread>>3&127:])) >> (unread & 7) & (1<<(n&63) - 1)
	}
	current := table[take(log)]
	other := table[take(log)]
	for count := 0; count+2 < symbolCount; count++ {
		weights[count] = current.number()
		if current.bits() > unread {
			if unread > 0 {
				break
			}
			weights[count+1] = other.number()
			return count + 2
		}
		current, other = other, table[(current.firstNext()+take(current.bits()))&(len(table)-1)]
	}
	return 0
}

// build fills in the table. A literal of weight w has 2^(w-1) entries, and the lighter come
// first. The last weight is not given, since it is what makes the total a power of two.
func (t *huffmanTable) build(weights []uint8) bool {
	var (
		byWeight [16][symbolCount]uint8
		counts   [16]int
	)
	last, total := len(weights)-1, 0
	for literal, weight := range weights[:last] {
		byWeight[weight%16][uint8(counts[weight%16])] = uint8(literal)
		counts[weight%16]++
		total += 1 << (weight % 16) / 2
	}
	log := bits.Len(uint(total))
	rest := uint(1<<log - total)
	if log > longestCode || rest&(rest-1) != 0 || counts[1] == 0 {
		return false
	}
	weight := bits.Len(rest)
	byWeight[weight][counts[weight]] = uint8(last)
	counts[weight]++

	entries := t.entries[:]
	for weight := 1; weight <= log; weight++ {
		literals, size := byWeight[weight][:counts[weight]], 1<<(weight-1)
		fillEntries(entries[:size*len(literals)], literals, size, uint16(log+1-weight))
		entries = entries[size*len(literals):]
	}
	t.log = log
	return true
}

// fillEntries gives each literal size entries, four at a time if it can.
func fillEntries(entries []uint16, literals []uint8, size int, length uint16) {
	shift := bits.TrailingZeros(uint(size)) & 63
	if size < 4 {
		for i := range entries {
			entries[i] = uint16(literals[i>>shift])<<8 | length
		}
		return
	}
	fours := vector.Cast[uint64](entries)
	for i := range fours {
		fours[i] = uint64(uint16(literals[4*i>>shift])<<8|length) * 0x0001_0001_0001_0001
	}
}
