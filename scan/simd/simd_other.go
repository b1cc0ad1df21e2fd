//go:build !amd64

package simd

func highestBlocks([]int32) (highest uint32, done int) { return 0, 0 }

func selectBlocks(_, _ []int32, _ []int64) (selected, done int) { return 0, 0 }

func expandBlocks(_, _ []int32, _ []uint64, _ int32) (used, done int) { return 0, 0 }

func joinBlocks(_ []byte, _ []Cells, from, _ int) (written, done int) { return 0, from }

func (set *ByteSet) in(s string) bool { return set.inPortable(s) }

func (e *Escaper) escape(dst []byte, s string) (written int, ascii bool) {
	return e.escapePortable(dst, s)
}
