package parquet

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// arraysPage returns a plain page of 200 values, of which so many at the start are of one length.
func arraysPage(random *rand.Rand, ofOneLength int) (page []byte, values []string) {
	for i := range 200 {
		value := strconv.Itoa(1000 + i)
		if i >= ofOneLength {
			value = strings.Repeat(value, random.IntN(3))
		}
		page, values = append(binary.LittleEndian.AppendUint32(page, uint32(len(value))), value...), append(values, value)
	}
	return page, values
}

func TestPickedArraysAreThoseAtTheirPositions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		page, values := arraysPage(random, random.IntN(250))
		var positions []int32
		var want []string
		for i, spacing := 0, 1+random.IntN(20); i < len(values); i += 1 + random.IntN(spacing) {
			positions, want = append(positions, int32(i)), append(want, values[i])
		}
		p, got := plainValues{plainPage: plainPage{data: page}}, make([]string, len(want))
		for from := 0; from < len(want); { // each request goes on where the last one ended
			to := from + 1 + random.IntN(len(want)-from)
			if err := p.pickArrays(got[from:to], positions[from:to]); err != nil {
				t.Fatal(err)
			}
			from = to
		}
		if !slices.Equal(got, want) {
			t.Fatalf("at %v: got %q, want %q", positions, got, want)
		}
	}
}

func TestPickingAnArrayThatIsCutShortFails(t *testing.T) {
	for _, ofOneLength := range []int{0, 100, 200} {
		page, _ := arraysPage(rand.New(rand.NewPCG(3, 4)), ofOneLength)
		for size := range len(page) {
			p := plainValues{plainPage: plainPage{data: page[:size:size]}}
			if err := p.pickArrays(make([]string, 2), []int32{7, 199}); !errors.Is(err, errShortPage) {
				t.Fatalf("%d of %d bytes, with %d values of one length: got %v", size, len(page), ofOneLength, err)
			}
		}
	}
}
