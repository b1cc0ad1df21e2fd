package simdtest

import (
	"encoding/binary"
	"math/rand/v2"
)

// Compressible returns bytes from which a compressor makes each kind of block, code and match.
func Compressible(r *rand.Rand, size int) (page []byte) {
	longest, letters, kinds := 1<<(2+r.IntN(16)), 1+r.IntN(256), 1+r.IntN(31)
	for len(page) < size {
		n := 1 + r.IntN(1+r.IntN(longest))
		switch kind := r.IntN(5); {
		case kinds>>kind&1 == 0 && page != nil:
		case kind == 0 || page == nil:
			for range n {
				page = append(page, byte(r.IntN(1+r.IntN(letters))))
			}
		case kind == 1:
			for range min(n, 100) {
				page = binary.LittleEndian.AppendUint64(page, uint64(len(page)+r.IntN(letters)))
			}
		default:
			distance := 1 + r.IntN(min(len(page), []int{4, 70, size}[kind-2]))
			for range n {
				page = append(page, page[len(page)-distance])
			}
		}
	}
	return page[:size]
}
