package snappy

import "encoding/binary"

// Stream decodes a page a block at a time, so that neither it nor its source need be in memory whole.
type Stream struct{ size int } // which the source starts with; zero once that is read

// NewStream returns a Stream for a page of some size. With a size of 0, its source starts where another stopped.
func NewStream(size int) *Stream { return &Stream{size: size} }

// Next fills dst from an offset on with the next block, which is BlockSize bytes unless it is the
// last. src is the source from where the last call stopped, and Next returns how much of it was taken.
//
// It fails if the page is damaged or was not compressed in blocks, which Decode can tell apart,
// and on a processor that has no assembly.
func (s *Stream) Next(dst []byte, offset int, src []byte) (taken int, ok bool) {
	if s.size > 0 {
		var size uint64
		if size, taken = binary.Uvarint(src); !hasAssembly || taken <= 0 || size != uint64(s.size) {
			return 0, false
		}
		s.size = 0
	}
	b := block{dst: dst[offset:], src: src[taken:]}
	err := b.advance(len(b.dst))
	return taken + b.read, err == nil
}
