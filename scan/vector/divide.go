package vector

// FloorDiv divides by a positive number, rounding down, as times before 1970 need.
func FloorDiv(n, d int64) int64 { return n/d - int64(Bit(n%d < 0)) }

// FloorDivMod is FloorDiv with its remainder, which is never negative.
func FloorDivMod(n, d int64) (quotient, remainder int64) {
	quotient = FloorDiv(n, d)
	return quotient, n - quotient*d
}
