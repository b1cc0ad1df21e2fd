package zstd

// History is how far back the matches of a Stream may reach. Levels up to 8 keep within it.
const History = 2 << 20

// Stream decodes a page a block at a time, so that neither it nor its source need be in memory whole.
// Like Partial, it takes only blocks of BlockSize bytes, in a frame with no checksum.
type Stream struct {
	frame         frame
	size, written int
}

// NewStream returns a Stream for a page of some size.
func NewStream(size int) *Stream { return &Stream{size: size} }

// Next fills dst from an offset on with the next block, which is BlockSize bytes unless it is the
// last. Before the offset lie the History bytes before the block, or all that there are. src is the
// source from where the last call stopped, and Next returns how much of it was taken.
//
// If it reports false, the page is to be decoded whole.
func (s *Stream) Next(dst []byte, offset int, src []byte) (taken int, ok bool) {
	f := &s.frame
	switch {
	case !canTake(dst) || len(src) < lookBehind:
		return 0, false
	case s.written > 0:
		f.whole, f.source = src, cursor{data: src[lookBehind:]}
	case !f.begin(s.size, src) || f.hasChecksum:
		return 0, false
	}
	f.page, f.written, s.written = dst, offset, s.written+len(dst)-offset
	ok = f.next() && f.written == len(dst) && !f.source.short && f.ended == (s.written == s.size)
	if taken = len(src) - len(f.source.data); !f.ended {
		taken -= lookBehind // the next block's decoders read those again
	}
	return taken, ok
}
