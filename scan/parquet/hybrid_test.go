package parquet

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/simd/simdtest"
	"prunefs/scan/vector"
)

// randomRuns returns values of some width and their encoding, in runs of every kind and length.
func randomRuns(r *rand.Rand, width uint) (values []int32, data []byte) {
	random := func() int32 { return int32(r.Uint64() & (1<<width - 1)) }
	for range 1 + r.IntN(40) {
		count := r.IntN(1 + r.IntN(2<<r.IntN(8)))
		if r.IntN(2) == 0 {
			value := random()
			count <<= 7 * vector.Bit(r.IntN(30) == 0) // whose header may take three bytes
			values = append(values, slices.Repeat([]int32{value}, count)...)
			data = append(binary.AppendUvarint(data, uint64(count)<<1), binary.LittleEndian.AppendUint32(nil, uint32(value))[:(width+7)/8]...)
			continue
		}
		packed := make([]byte, count*int(width))
		for i := range uint(8 * count) {
			value := random()
			values = append(values, value)
			for bit := range width {
				packed[(i*width+bit)/8] |= byte(value>>bit&1) << ((i*width + bit) % 8)
			}
		}
		data = append(binary.AppendUvarint(data, uint64(count)<<1|1), packed...)
	}
	return values, data
}

// readInSteps reads until dst is full or a read fails.
func readInSteps(dst []int32, data []byte, width uint, step func() int) error {
	runs := hybrid{data: data, width: width}
	for at := 0; at < len(dst); {
		end := min(at+step(), len(dst))
		if err := runs.read(dst[at:end], at); err != nil {
			return err
		}
		at = end
	}
	return nil
}

func TestRunsReadAlikeInStepsOfAnySize(t *testing.T) {
	r := rand.New(rand.NewPCG(15, 16))
	input, output := simdtest.Fenced(t, 1<<20), vector.Cast[int32](simdtest.Fenced(t, 4<<20))
	long := func() int { return 1 + r.IntN(5000) }
	for round := range 1320 {
		width := uint(round % 33)
		want, encoded := randomRuns(r, width)
		data, got := input[len(input)-padding-len(encoded):][:len(encoded)], output[len(output)-len(want):]
		copy(data, encoded)
		if err := readInSteps(got, data, width, long); err != nil || !slices.Equal(got, want) {
			t.Fatalf("round %d: %d values of %d bits were misread: %v", round, len(want), width, err)
		}

		// Short steps never take the assembly's shortcut.
		data[r.IntN(len(data))] ^= 1 << r.IntN(8)
		data = data[:len(data)-r.IntN(2)*r.IntN(len(data))]
		wantErr, err := readInSteps(want, data, width, func() int { return 24 }), readInSteps(got, data, width, long)
		if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
			t.Fatalf("round %d: damaged runs gave %v in long steps and %v in short ones, or other values", round, err, wantErr)
		}
	}
}

func TestLevelsAreDecodedOrRefused(t *testing.T) {
	r := rand.New(rand.NewPCG(17, 18))
	for round := range 2000 {
		highest := uint8(1 + r.IntN(1+r.IntN(maxNesting)))
		want, data := randomRuns(r, uint(bits.Len8(highest)))
		want = want[:r.IntN(1+r.IntN(1+len(want)))]
		if round%2 == 0 { // end just before the first level that is too high
			want = want[:slices.IndexFunc(append(want, 999), func(level int32) bool { return level > int32(highest) })]
		}
		got := make([]uint8, len(want))
		err := levelRuns{data: slices.Grow(data, padding), highest: highest}.decode(got)
		if len(want) > 0 && slices.Max(want) > int32(highest) {
			if !errors.Is(err, errBadLevel) {
				t.Fatalf("a level of %d where the highest is %d gave %v", slices.Max(want), highest, err)
			}
			continue
		}
		var present presence
		present.fromLevels(got, highest)
		for i, level := range want {
			if err != nil || int32(got[i]) != level || present.rank(i+1) > present.rank(i) != (level == int32(highest)) {
				t.Fatalf("level %d of %v, where the highest is %d, was read as %d: %v", i, want, highest, got[i], err)
			}
		}
	}
}
