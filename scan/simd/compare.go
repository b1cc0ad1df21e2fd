package simd

// Outcomes is a set of the results of a comparison.
type Outcomes uint8

// The results. A NaN counts as Greater, since it is neither of the others.
const (
	Less Outcomes = 1 << iota
	Equal
	Greater
)

// Compare returns, in the memory of out, the positions of the values whose comparison with a
// constant has one of the wanted outcomes. out has room for every position.
func Compare[T int64 | float64](out []int32, values []T, constant T, wanted Outcomes) []int32 {
	out = out[:len(values)]
	// Only Less and Equal are tested for. To have Greater, it finds the unwanted values and flips that.
	flip := bit(wanted&Greater != 0)
	if flip == 1 {
		wanted = ^wanted & (Less | Equal)
	}
	n, done := compareBlocks(out, values, constant, wanted, flip)
	// Always writing and sometimes advancing leaves no branch to mispredict.
	switch rest := values[done:]; wanted {
	case Less:
		for i, value := range rest {
			out[n] = int32(done + i)
			n += bit(value < constant) ^ flip
		}
	case Less | Equal:
		for i, value := range rest {
			out[n] = int32(done + i)
			n += bit(value <= constant) ^ flip
		}
	default:
		testsEqual := bit(wanted == Equal)
		for i, value := range rest {
			out[n] = int32(done + i)
			n += bit(value == constant)&testsEqual ^ flip
		}
	}
	return out[:n]
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// DropNegative removes the negative values, in place.
func DropNegative(values []int32) []int32 {
	n, done := dropNegativeBlocks(values)
	for _, value := range values[done:] {
		values[n] = value
		n += int(^uint32(value) >> 31)
	}
	return values[:n]
}
