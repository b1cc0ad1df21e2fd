package iceberg

import (
	"encoding/binary"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// byColumn is an item of one of an entry's maps, which Avro holds as arrays.
type byColumn[T any] struct {
	ID    int32 `avro:"key"`
	Value T     `avro:"value"`
}

// find returns a column's value, or nil.
func find[T any](items []byColumn[T], id int32) *T {
	for i := range items {
		if items[i].ID == id {
			return &items[i].Value
		}
	}
	return nil
}

// statistics is what the entries of one manifest record of one column, packed to about the
// size that it has in the file.
type statistics struct {
	column int32
	starts []int // in packed, for each entry
	packed []byte
}

// fileStatistics is one entry's share. A count that is not recorded is scan.Unknown.
type fileStatistics struct {
	nulls, nans  int64
	lower, upper datum
}

func (s *statistics) size() int64 { return int64(8*cap(s.starts) + cap(s.packed)) }

func (s *statistics) add(r *entryRecord) {
	s.starts = append(s.starts, len(s.packed))
	for _, counts := range [...][]byColumn[int64]{r.File.Nulls, r.File.NaNs} {
		count := int64(scan.Unknown)
		if recorded := find(counts, s.column); recorded != nil {
			count = *recorded
		}
		s.packed = binary.AppendVarint(s.packed, count)
	}
	for _, bounds := range [...][]byColumn[string]{r.File.Lower, r.File.Upper} {
		var bound datum
		if recorded := find(bounds, s.column); recorded != nil {
			bound = datum{*recorded, true}
		}
		s.packed = bound.appendTo(s.packed)
	}
}

// appendTo packs the datum as its length, or -1 if it is absent, and its bytes.
func (d datum) appendTo(packed []byte) []byte {
	if !d.present {
		return binary.AppendVarint(packed, -1)
	}
	return append(binary.AppendVarint(packed, int64(len(d.bytes))), d.bytes...)
}

func (s *statistics) at(entry int32) fileStatistics {
	rest := s.packed[s.starts[entry]:]
	number := func() int64 {
		n, size := binary.Varint(rest)
		rest = rest[size:]
		return n
	}
	bound := func() (d datum) {
		if length := number(); length >= 0 {
			d, rest = datum{vector.AsString(rest[:length]), true}, rest[length:]
		}
		return d
	}
	return fileStatistics{nulls: number(), nans: number(), lower: bound(), upper: bound()}
}

// bounds returns what the statistics prove about a file of that many rows. They are never
// exact, since a writer may cut them short.
func (f fileStatistics) bounds(c *column, rows int64) expr.Bounds {
	r := valueRange{lower: f.lower, upper: f.upper, noNaN: f.nans == 0}
	// Inside a struct, some writers do not count the rows where the struct itself is null.
	if len(c.ref.Path) == 0 {
		r.noNulls, r.allNulls = f.nulls == 0, f.nulls == rows && !f.lower.present
	}
	b := r.decode(c.typ)
	raiseMax(c.typ, &b)
	return b
}
