package snappy

import "math"

// The kinds of element, from the low two bits of its tag.
const (
	literal = iota
	copy1
	copy2
	copy4
)

// element reads the header that src starts with. A literal has an offset of -1, and a
// header that is cut short a size of 0.
func element(src []byte) (length, offset, size int) {
	if len(src) == 0 {
		return 0, 0, 0
	}
	tag := int(src[0])
	kind, length := tag&3, tag>>2+1
	size = [...]int{1 + max(length-60, 0), 2, 3, 5}[kind]
	if size > len(src) {
		return 0, 0, 0
	}
	for i := size - 1; i > 0; i-- {
		offset = offset<<8 | int(src[i])
	}
	switch {
	case kind == literal && size > 1:
		return offset + 1, -1, size
	case kind == literal:
		return length, -1, size
	case kind == copy1:
		return 4 + tag>>2&7, tag>>5<<8 | offset, size
	}
	return length, offset, size
}

// A short element is one whose tag gives its length, other than a copy from afar. It
// takes and gives at most longestShort bytes.
const longestShort = 64

// tagTable holds what each tag says, for the assembly to look up.
type tagTable struct {
	stride [256]place // 0 for a literal whose length is not in the tag
	length [256]uint64
	// A copy's offset is the bytes after the tag under mask, plus high. A literal gets an
	// offset equal to its length, and an element that is not short gets 0.
	mask, high [256]uint32
	// The least offset at which one move of 32 bytes writes a copy.
	oneMove [256]uint32
}

var tags = func() (t tagTable) {
	for tag := range 256 {
		length, offset, size := element([]byte{byte(tag), 0, 0, 0, 0})
		t.oneMove[tag] = math.MaxInt32
		switch kind := tag & 3; {
		case kind == literal && size > 1:
			continue
		case kind == literal:
			size, t.high[tag] = size+length, uint32(length)
		case kind != copy4:
			t.mask[tag], t.high[tag] = 1<<(8*kind)-1, uint32(offset)
		}
		t.stride[tag], t.length[tag] = placeAt(size, length), uint64(length)
		if length <= 32 && tag&3 != literal {
			t.oneMove[tag] = uint32(length)
		}
		if word/2 <= length && length < word && tag&3 != literal {
			t.oneMove[tag]++ // so that the rest of the word before takes a loop of its own
		}
	}
	return t
}()
