package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"testing"
)

// With PARQUET_VERSION V2, DuckDB writes such pages for hashes and addresses.
func TestDeltasOf32BitNumbersMayBeWider(t *testing.T) {
	const perBlock, width, least = 128, 33, -math.MaxUint32
	want := []uint32{0, math.MaxUint32, 0, 7, 1 << 31}
	packed := new(big.Int)
	for i := len(want) - 1; i > 0; i-- {
		packed.Lsh(packed, width).Add(packed, big.NewInt(int64(want[i])-int64(want[i-1])-least))
	}
	deltas := packed.FillBytes(make([]byte, perBlock*width/8))
	slices.Reverse(deltas)
	header := append(binary.AppendUvarint(nil, perBlock), 1, byte(len(want)), 0)
	page := slices.Concat(binary.AppendVarint(header, least), []byte{width}, deltas, make([]byte, padding))

	got := make([]int32, len(want))
	_, err := decodeDeltas(got, page[:len(page)-padding])
	if err != nil || !slices.EqualFunc(got, want, func(a int32, b uint32) bool { return uint32(a) == b }) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}
