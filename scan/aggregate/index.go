package aggregate

import (
	"slices"

	"github.com/zeebo/xxh3"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// index numbers distinct keys in the order they come.
type index struct {
	keys  sortkey.List
	slots []slot // open addressing, at most half full

	// While the same dictionaries keep coming, each combination of their codes is
	// hashed once.
	dicts  []*vector.Vector
	byCode []int32 // a number plus one, or zero if not yet seen

	encoder                       sortkey.Encoder
	hashes                        []uint32
	numbers, hashed, codes, fresh []int32
	picked                        []*vector.Vector
}

type slot struct {
	hash   uint32
	number int32 // plus one, so that zero is empty
}

const mostCombinations = 1 << 17

func (x *index) size() int64 { return x.keys.Size() + int64(8*len(x.slots)) }

// find returns the number of each row's key, lent until the next call.
func (x *index) find(columns []*vector.Vector, rows int) []int32 {
	if !x.useDictionaries(columns) {
		return x.findByHash(columns, rows)
	}
	codes := x.combineCodes(columns)
	numbers, byCode, missing := vector.Resize(x.numbers, rows), x.byCode, int32(0)
	for i, code := range codes[:len(numbers)] {
		number := byCode[code] - 1
		numbers[i] = number
		missing |= number
	}
	if x.numbers = numbers; missing < 0 {
		x.learnCodes(columns, codes)
		for i, code := range codes {
			numbers[i] = byCode[code] - 1
		}
	}
	return numbers
}

func (x *index) useDictionaries(columns []*vector.Vector) bool {
	combinations := 1
	for _, column := range columns {
		if column.Dict == nil || combinations*column.Dict.Len > mostCombinations {
			return false
		}
		combinations *= column.Dict.Len
	}
	if !slices.EqualFunc(columns, x.dicts, func(column, dict *vector.Vector) bool { return column.Dict == dict }) {
		x.dicts = x.dicts[:0]
		for _, column := range columns {
			x.dicts = append(x.dicts, column.Dict)
		}
		x.byCode = vector.Resize(x.byCode, combinations)
		clear(x.byCode)
	}
	return len(columns) > 0
}

func (x *index) combineCodes(columns []*vector.Vector) []int32 {
	codes := columns[0].Codes
	for _, column := range columns[1:] {
		combined, size := vector.Resize(x.codes, len(codes)), int32(column.Dict.Len)
		for i, code := range column.Codes[:len(combined)] {
			combined[i] = codes[i]*size + code
		}
		x.codes, codes = combined, combined
	}
	return codes
}

// learnCodes hashes the first row of each combination that is new.
func (x *index) learnCodes(columns []*vector.Vector, codes []int32) {
	const pending = -1
	x.fresh = x.fresh[:0]
	for row, code := range codes {
		if x.byCode[code] == 0 {
			x.byCode[code], x.fresh = pending, append(x.fresh, int32(row))
		}
	}
	for len(x.picked) < len(columns) {
		x.picked = append(x.picked, new(vector.Vector))
	}
	for i, column := range columns {
		x.picked[i].Gather(column, x.fresh)
	}
	for i, number := range x.findByHash(x.picked, len(x.fresh)) {
		x.byCode[codes[x.fresh[i]]] = number + 1
	}
}

func (x *index) findByHash(columns []*vector.Vector, rows int) []int32 {
	keys := x.encoder.Encode(columns, rows)
	x.makeRoom(rows)
	x.hashes, x.hashed = vector.Resize(x.hashes, rows), vector.Resize(x.hashed, rows)
	mask := uint32(len(x.slots) - 1)
	for i, key := range keys {
		x.hashes[i] = uint32(xxh3.Hash(key))
	}
	// A loop that only loads lets the processor wait for many cache misses at once.
	for i, hash := range x.hashes {
		x.hashed[i] = x.slots[hash&mask].number
	}
	for i, hash := range x.hashes {
		for at := hash; ; at++ {
			s := &x.slots[at&mask]
			if s.number == 0 {
				x.keys.Append(keys[i])
				*s = slot{hash, int32(x.keys.Len())}
			} else if s.hash != hash || x.keys.At(s.number-1) != string(keys[i]) {
				continue
			}
			x.hashed[i] = s.number - 1
			break
		}
	}
	return x.hashed
}

func (x *index) makeRoom(more int) {
	size := max(len(x.slots), 16)
	for size < 2*(x.keys.Len()+more) {
		size *= 2
	}
	if size == len(x.slots) {
		return
	}
	old, mask := x.slots, uint32(size-1)
	x.slots = make([]slot, size)
	for _, s := range old {
		if s.number != 0 {
			at := s.hash
			for x.slots[at&mask].number != 0 {
				at++
			}
			x.slots[at&mask] = s
		}
	}
}
