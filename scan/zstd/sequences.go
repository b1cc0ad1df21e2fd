package zstd

import (
	"math/bits"
	"runtime"
	"unsafe"
)

// sequences decodes and carries out the sequences of a frame's blocks. It must not move, since
// its states hold each other's addresses.
type sequences struct {
	// What the assembly starts from and leaves. The addresses hold for one call of execute.
	current                  [3]state
	recent                   [4]int // three offsets, the latest first, and scratch
	start, out, nearEnd, end uintptr
	literal                  uintptr
	position, firstBit       uintptr // addresses of bits; the stream is read backwards

	states [3][tableSize]state
	codes  [3][mostNumbers]code
	logs   [3]int // of the size of each table, or -1 if there is none yet
	mixed  bool   // offsets are now new and now repeated, so that a branch between them would often be mispredicted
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
// literals that are left. dst has Padding after it. The memory of the literals is as large as the rest
// of dst and that padding, so their end needs checking only once. Seven bytes can be read before the
// stream, as the headers of its frame and block lie there.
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
	s.start, s.literal, s.firstBit = address(dst), address(literals), 8*address(stream)
	s.out, s.end = s.start+uintptr(written), s.start+uintptr(len(dst))
	s.nearEnd, s.position = s.end-Padding, s.firstBit+uintptr(unread)

	// The last sequence has no state bits. The loop takes them all the same, from before the stream.
	if !s.run(count - 1) {
		return 0, nil, false
	}
	stateBits := s.current[0].bits() + s.current[1].bits() + s.current[2].bits() - int(s.current[offset].number())
	if !s.run(1) || int(s.position-s.firstBit) != -stateBits {
		return 0, nil, false
	}
	used := int(s.literal - address(literals))
	return int(s.out - s.start), literals[min(used, len(literals)):], used <= len(literals)
}
