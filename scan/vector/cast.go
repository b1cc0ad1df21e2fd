package vector

import "unsafe"

// Cast views the memory of some numbers or bytes as values of another type without pointers.
// Both supported processors are little-endian, as Parquet is, and allow unaligned loads.
func Cast[To, From any](s []From) []To {
	var (
		to   To
		from From
	)
	count := len(s) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), count)
}
