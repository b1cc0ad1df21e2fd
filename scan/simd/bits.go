package simd

// PickBits sets the start of dst to the bits of a bitmap at some ascending positions.
func PickBits(dst []int32, bitmap []byte, positions []int32) {
	dst = dst[:len(positions)]
	for i := 0; i < len(positions); {
		if n := inBlocks(len(positions) - i); n > 0 {
			i += pickBitsAVX2(&dst[i], bitmap, &positions[i], n)
		}
		for end := min(i+Lanes, len(positions)); i < end; i++ {
			position := uint32(positions[i])
			dst[i] = int32(bitmap[position/8] >> (position % 8) & 1)
		}
	}
}

// PickBitsOfWord sets the start of dst to the bits of a word at some positions, in any order.
func PickBitsOfWord(dst []byte, word uint32, positions []int32) {
	dst = dst[:len(positions)]
	done := inBlocks(len(positions))
	if done > 0 {
		pickBitsOfWordAVX2(&dst[0], word, &positions[0], done)
	}
	for i := done; i < len(positions); i++ {
		dst[i] = byte(word >> uint32(positions[i]) & 1)
	}
}
