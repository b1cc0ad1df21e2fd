package simd

// snappyTag is what a tag byte says, for the assembly to look up.
type snappyTag struct {
	length uint32 // longElement for those that it leaves alone
	// A copy's offset is the bytes after the tag under mask, plus high. A literal gets
	// an offset equal to its length, which passes the checks that are meant for copies.
	mask, high uint32
	_          uint32
}

const (
	longElement = 1 << 30
	// snappyMargin is the most that one element reads or writes past where it starts.
	snappyMargin = 128
)

var snappyTags = func() (tags [256]snappyTag) {
	for tag := range tags {
		length, offset, size := snappyElement([]byte{byte(tag), 0, 0, 0, 0})
		switch kind := tag & 3; {
		case kind == snappyLiteral && size == 1:
			tags[tag] = snappyTag{length: uint32(length), high: uint32(length)}
		case kind == snappyCopy1 || kind == snappyCopy2:
			tags[tag] = snappyTag{length: uint32(length), mask: 1<<(8*kind) - 1, high: uint32(offset)}
		default:
			tags[tag] = snappyTag{length: longElement}
		}
	}
	return tags
}()

// unsnappyShort decodes up to a long or damaged element or the margin, so that at
// least one element is left.
func unsnappyShort(dst, src []byte, written, read int) (nowWritten, nowRead int) {
	if !useAVX2 || len(dst)-written <= snappyMargin || len(src)-read <= snappyMargin {
		return written, read
	}
	return unsnappyAVX2(&dst[0], &src[0], written, read, len(dst)-snappyMargin, len(src)-snappyMargin, &snappyTags)
}

//go:noescape
func unsnappyAVX2(dst, src *byte, written, read, dstEnd, srcEnd int, tags *[256]snappyTag) (nowWritten, nowRead int)
