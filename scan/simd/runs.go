package simd

// RunPadding is how many bytes UnpackRuns may read past the end of its data.
const RunPadding = 32

// UnpackRuns decodes whole runs of Parquet's mix of repeated and bit-packed values, from the start
// of data, and returns how many values it wrote and how many bytes it took. It may write over the
// rest of dst.
//
// It is only a shortcut, which stops before any run that is long, nearly fills dst, or looks damaged.
// The caller's own decoder goes on from there, and so is its portable twin.
func UnpackRuns(dst []int32, data []byte, width uint) (written, taken int) {
	if inBlocks(len(dst)-runSlack) <= 0 || width == 0 || width > widestUnpacked || cap(data)-len(data) < RunPadding {
		return 0, 0
	}
	return unpackRunsAVX2(dst[:len(dst)-runSlack], data, &unpackings[width])
}

const (
	// runSlack is how many values are written at once, however few a run has.
	runSlack = 32
	// widestUnpacked is the most bits that lie within four bytes wherever they start.
	widestUnpacked = 25
)

// unpacking says how to spread eight values of some width over a register. Each half of that is
// loaded from the byte in which its first value starts.
type unpacking struct {
	bytes  [8][4]uint8
	shifts [8]uint32

	mask, repeatedMask               uint32
	width, secondHalf, repeatedBytes int
}

var unpackings = func() (all [widestUnpacked + 1]unpacking) {
	for width := range all {
		u := &all[width]
		u.width, u.secondHalf, u.repeatedBytes = width, 4*width/8, (width+7)/8
		u.mask, u.repeatedMask = 1<<width-1, 1<<(8*u.repeatedBytes)-1
		for lane := range 8 {
			first := uint8(lane*width/8 - lane/4*u.secondHalf)
			u.bytes[lane], u.shifts[lane] = [4]uint8{first, first + 1, first + 2, first + 3}, uint32(lane*width%8)
		}
	}
	return all
}()
