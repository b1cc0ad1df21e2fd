package parquet

import (
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func TestPagesOfBooleans(t *testing.T) {
	const count = 10
	for _, c := range []struct {
		what     string
		encoding format.Encoding
		data     []byte
		want     []int32
		failure  string
	}{
		{"bits", format.Plain, []byte{0b1000_0101, 0b10}, []int32{1, 0, 1, 0, 0, 0, 0, 1, 0, 1}, ""},
		{"runs", format.RLE, []byte{4, 0, 0, 0, 3 << 1, 1, 7 << 1, 0}, []int32{1, 1, 1, 0, 0, 0, 0, 0, 0, 0}, ""},
		{"too few bits", format.Plain, []byte{0xFF}, nil, "fewer values"},
		{"too few runs", format.RLE, []byte{2, 0, 0, 0, 9 << 1, 1}, nil, "fewer values"},
		{"a run of twos", format.RLE, []byte{2, 0, 0, 0, count << 1, 2}, nil, "neither true nor false"},
		{"deltas", format.DeltaBinaryPacked, []byte{0, 0}, nil, "not supported"},
	} {
		r := leafReader{leafState: leafState{leaf: &Node{Element: &Element{Physical: format.Boolean}}, header: pageHeader{encoding: c.encoding}}}
		got := make([]int32, count)
		var err error
		if r.codes, err = booleanCodes(c.encoding, slices.Grow(c.data, padding), count); err == nil {
			err = r.readDenseCodes(got, 0, nil)
		}
		if c.want != nil && (err != nil || !slices.Equal(got, c.want)) {
			t.Errorf("%s: got %v (%v), want %v", c.what, got, err, c.want)
		}
		if c.want == nil && (err == nil || !strings.Contains(err.Error(), c.failure)) {
			t.Errorf("%s: got the error %v, want %q", c.what, err, c.failure)
		}
	}
}
