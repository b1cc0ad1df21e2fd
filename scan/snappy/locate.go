package snappy

import "encoding/binary"

// Block is where the source of a page has one of its blocks.
type Block struct {
	From, To int
	Stored   bool // those are its bytes as they are, since it is one literal
}

// DecodeBlock fills dst exactly from the source of a block that is not Stored. It fails if that is damaged or
// refers to an earlier block, which decoding the whole page tells apart.
func DecodeBlock(dst, src []byte) error {
	b := block{dst: dst, src: src}
	return b.decode(len(dst))
}

// CanLocate reports whether Locate finds anything on this processor.
func CanLocate() bool { return hasAssembly }

// Locate finds the blocks of a page of some size, whose source is too large to hold. view returns that from
// an offset on: so many bytes or more, unless it ends sooner.
//
// It returns nil unless the page is in blocks that fill it and use up the source.
func Locate(size, sourceSize int, view func(offset, bytes int) ([]byte, error)) (blocks []Block, _ error) {
	const headBytes, windowBytes = 16, 4 * BlockSize
	src, err := view(0, headBytes)
	stated, at := binary.Uvarint(src)
	if err != nil || !hasAssembly || at <= 0 || stated != uint64(size) {
		return nil, err
	}
	var s survey
	for left := size; left > 0 && at < sourceSize; left = size - len(blocks)*BlockSize {
		if src, err = view(at, headBytes); err != nil {
			return nil, err
		}
		if length, offset, header := element(src); offset < 0 && length == min(left, BlockSize) {
			blocks = append(blocks, Block{From: at + header, To: at + header + length, Stored: true})
			at += header + length
			continue
		}
		if src, err = view(at, windowBytes); err != nil {
			return nil, err
		}
		ends, start := s.blockEnds(src[:min(len(src), windowBytes)], left), at
		if len(ends) == 0 {
			return nil, nil
		}
		for _, end := range ends {
			blocks = append(blocks, Block{From: at, To: start + end})
			at = start + end
		}
	}
	if at != sourceSize || len(blocks) != (size+BlockSize-1)/BlockSize {
		return nil, nil
	}
	return blocks, nil
}
