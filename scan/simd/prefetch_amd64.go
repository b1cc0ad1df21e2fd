package simd

//go:noescape
func prefetchRows(table []byte, rowBytes int, rows []int32)

//go:noescape
func prefetchStrings(values []string)
