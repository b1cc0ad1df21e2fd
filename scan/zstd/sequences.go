package zstd

import (
	"math/bits"
	"runtime"
	"unsafe"
)

// sequences decodes and carries out the sequences of a frame's blocks. It must not move, since
// its states hold each other's addresses.
type sequences struct {
	cursors
	states [3][tableSize]state
	codes  [3][mostNumbers]code
	logs   [3]int // of the size of each table, or -1 if there is none yet
}

// cursors is what the assembly starts from and leaves, and copies as the first 128 bytes of the
// sequences. The addresses hold for one call of execute.
type cursors struct {
	current                  [3]state
	recent                   [4]int // three offsets, the latest first, and scratch
	start, out, nearEnd, end uintptr
	literal, literalsEnd     uintptr
	// The stream is read backwards. The 64 bits that end with byte have so many unread.
	byte, firstByte uintptr
	unread          int
}

func (s *sequences) reset() { s.logs, s.recent = [3]int{-1, -1, -1}, [4]int{1, 4, 8} }

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// unreadBits returns how many bits a stream has below the one that marks its end, if there is that.
func unreadBits(stream []byte) (n int, ok bool) {
	if len(stream) == 0 {
		return 0, false
	}
	last := stream[len(stream)-1]
	return 8*(len(stream)-1) + bits.Len8(last) - 1, last != 0
}

// execute writes count sequences to dst from written on, and returns where they end and the
// literals that are left. dst and literals have Padding after them, and seven bytes can be read
// before the stream, as the headers of its frame and block lie there.
func (s *sequences) execute(dst []byte, written int, literals, stream []byte, count int) (end int, left []byte, ok bool) {
	unread, ok := unreadBits(stream)
	if !ok {
		return 0, nil, false
	}
	for which, log := range s.logs {
		if unread < log {
			return 0, nil, false
		}
		unread -= log
		word := cursor{data: stream[unread/8:]}
		s.current[which] = s.states[which][word.number(min(2, len(word.data)))>>(unread%8)&(1<<log-1)]
	}
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(unsafe.SliceData(dst)) // which also keeps them off a stack, where they could move
	pinned.Pin(&stream[0])
	s.start, s.literal, s.firstByte = address(dst), address(literals), address(stream)
	s.out, s.end = s.start+uintptr(written), s.start+uintptr(len(dst))
	s.nearEnd, s.literalsEnd = s.end-Padding, s.literal+uintptr(len(literals))
	s.byte, s.unread = s.firstByte+uintptr(unread/8), 56+unread%8

	// The last sequence has no state bits. The loop takes them all the same, from before the stream.
	if !s.run(count - 1) {
		return 0, nil, false
	}
	stateBits := s.current[0].bits() + s.current[1].bits() + s.current[2].bits()
	if !s.run(1) || 8*int(s.byte-s.firstByte)+s.unread%8 != -stateBits {
		return 0, nil, false
	}
	return int(s.out - s.start), literals[s.literal-address(literals):], true
}
