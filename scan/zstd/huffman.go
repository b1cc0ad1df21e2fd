package zstd

import (
	"encoding/binary"

	"prunefs/scan/budget"
)

// A block's literals are in four streams, each of which is read backwards. A code can be looked up
// only once the length of the one before is known, so four streams leave most of the processor idle.
//
// Each is therefore decoded by two lanes, of which the second starts halfway, perhaps in the middle
// of a code. Its first literals are then wrong, but within some dozens it lands on the start of a
// true code, and from there on it is right. The first lane goes on until it reaches that place.
const (
	streamCount = 4
	laneCount   = 2 * streamCount

	// In one step the assembly decodes so many literals in each lane, from one load.
	stepLiterals = 5
	stepBits     = stepLiterals * longestCode

	// laneSize holds a whole stream. The excess keeps the lanes in different sets of the cache.
	laneSize = BlockSize/streamCount + 320
)

// lookBehind is how many bytes before its streams a decoder reads. Headers lie there.
const lookBehind = 8

// huffman decodes literals. Its positions count bits in the source, and name the next one to read.
type huffman struct {
	table *huffmanTable

	// The assembly takes no step while any position is below its limit.
	positions, limits [laneCount]int32
	decoded           [laneCount][laneSize]byte
}

// lane is a stretch of a stream.
type lane struct {
	start, position, end int // end is the first position that is not the lane's
	literals             []byte
}

// huffmans are borrowed for one block at a time, since a wide table has many frames open at once.
var huffmans budget.Pool[huffman]

// decode fills dst from one stream or from four, which are source without its first lookBehind bytes.
func (t *huffmanTable) decode(dst, source []byte, four bool) bool {
	h := huffmans.TakeOrNew()
	defer huffmans.Put(h)
	h.table = t
	c := cursor{data: source[lookBehind:]}
	if !four {
		l, ok := laneOf(source, lookBehind, len(source))
		return ok && h.finish(dst, source, l)
	}
	sizes := [streamCount]int{c.number(2), c.number(2), c.number(2), len(source)} // the last has the rest
	share := (len(dst) + streamCount - 1) / streamCount
	if (streamCount-1)*share >= len(dst) {
		return false
	}
	var lanes [laneCount]lane
	for i, from := 0, len(source)-len(c.data); i < streamCount; i++ {
		to := min(from+sizes[i], len(source))
		whole, ok := laneOf(source, from, to)
		if !ok {
			return false
		}
		lanes[2*i], lanes[2*i+1] = whole.halves()
		from = to
	}
	h.runLanes(&lanes, source, share)
	for i := range streamCount {
		if !h.join(dst[i*share:min((i+1)*share, len(dst))], source, lanes[2*i], lanes[2*i+1]) {
			return false
		}
	}
	return true
}

// laneOf returns the whole of the stream that lies between two offsets.
func laneOf(source []byte, from, to int) (_ lane, ok bool) {
	unread, ok := unreadBits(source[from:to])
	start := 8*from + unread - 1
	return lane{start: start, position: start, end: 8*from - 1}, ok
}

// halves cuts a lane in two. Codes that are all of one length would never fall into step, so the
// cut is at a multiple of every such length.
func (l lane) halves() (first, second lane) {
	const multiple = 3 * 5 * 7 * 8
	middle := l.start - ((l.start-l.end)/2+multiple/2)/multiple*multiple
	return lane{start: l.start, position: l.start, end: middle}, lane{start: middle, position: middle, end: l.end}
}

// runLanes takes each lane to within a step of its end, or until it has about so many literals.
func (h *huffman) runLanes(lanes *[laneCount]lane, source []byte, most int) {
	for written := 0; written < most; {
		leader := -1
		for i, l := range lanes {
			if h.limits[i] = int32(l.end + stepBits); l.position >= l.end+stepBits {
				h.positions[i], leader = int32(l.position), i
			}
		}
		if leader < 0 {
			return
		}
		for i, l := range lanes { // one that is done repeats another, where nothing will look
			if l.position < l.end+stepBits {
				h.positions[i], h.limits[i] = h.positions[leader], h.limits[leader]
			}
		}
		written = decodeLanes(h, &source[0], written, most)
		for i := range lanes {
			if l := &lanes[i]; l.position >= l.end+stepBits {
				l.position, l.literals = int(h.positions[i]), h.decoded[i][:written]
			}
		}
	}
}

// lookUp returns the entry for the code at a position.
func (t *huffmanTable) lookUp(source []byte, position int) uint16 {
	at := position>>3 - 7
	window := binary.LittleEndian.Uint64(source[at:at+8]) << (^position & 7)
	return t.entries[window>>((64-t.log)&63)%uint64(len(t.entries))]
}

// join fills dst with the literals of a stream's two lanes, and with those that they left.
func (h *huffman) join(dst, source []byte, first, second lane) bool {
	if len(first.literals) > len(dst) {
		return false
	}
	dst = dst[copy(dst, first.literals):]
	position, probe, rest := first.position, second.start, second.literals
	for position != probe && len(rest) > 0 && len(dst) > 0 {
		if position < probe {
			probe, rest = probe-int(uint8(h.table.lookUp(source, probe))), rest[1:]
			continue
		}
		entry := h.table.lookUp(source, position)
		dst[0] = byte(entry >> 8)
		position, dst = position-int(uint8(entry)), dst[1:]
	}
	if position == probe && len(rest) <= len(dst) {
		position, dst = second.position, dst[copy(dst, rest):]
	}
	return h.finish(dst, source, lane{position: position, end: second.end})
}

// finish fills dst one literal at a time, and reports whether that takes a lane exactly to its end.
func (h *huffman) finish(dst, source []byte, l lane) bool {
	for i := range dst {
		if l.position <= l.end {
			return false
		}
		entry := h.table.lookUp(source, l.position)
		dst[i], l.position = byte(entry>>8), l.position-int(uint8(entry))
	}
	return l.position == l.end
}
