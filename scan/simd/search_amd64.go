package simd

// containAVX2 sets found from a value on. It stops at one that ends too near the end of a page
// of memory to be read past, or that has the head of a longer part.
//
//go:noescape
func containAVX2(found []int32, values []string, s *search, from int) (next int)
