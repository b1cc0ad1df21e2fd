package simd

import "strings"

// Contain sets found to 1 for each value that contains a part, which is not empty, and to 0 for the others.
func Contain(found []int32, values []string, part string) {
	found = found[:len(values)]
	if inBlocks(len(values)) == 0 {
		containPortable(found, values, part)
		return
	}
	s := newSearch(part, values)
	for i := 0; i < len(values); i++ {
		if i = containAVX2(found, values, &s, i); i < len(values) {
			containPortable(found[i:], values[i:i+1], part)
		}
	}
}

func containPortable(found []int32, values []string, part string) {
	for i, value := range values {
		found[i] = 0
		if strings.Contains(value, part) {
			found[i] = 1
		}
	}
}

// search is a part as the assembly wants it. That looks for two of its bytes at 32 places at once,
// and compares its head only where both are.
type search struct {
	head               [Stride]byte
	length, headLength int
	probes             [2]int // where in the head those bytes are
}

// newSearch picks the bytes that are rarest in a sample of the values.
func newSearch(part string, values []string) search {
	const sampleRows, sampleBytes = 16, 128
	var counts [256]int16
	for _, value := range values[:min(len(values), sampleRows)] {
		for i := range min(len(value), sampleBytes) {
			counts[value[i]]++
		}
	}
	s := search{length: len(part)}
	s.headLength = copy(s.head[:], part)
	s.probes[1] = s.headLength - 1
	for i := 1; i < s.headLength-1; i++ {
		if counts[part[s.probes[0]]] > counts[part[s.probes[1]]] {
			s.probes[0], s.probes[1] = s.probes[1], s.probes[0]
		}
		if counts[part[i]] < counts[part[s.probes[1]]] {
			s.probes[1] = i
		}
	}
	return s
}
