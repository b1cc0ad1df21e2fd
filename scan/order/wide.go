package order

import (
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// maxColumnarLeaves is the most columns, counting those inside nested ones, that a sort stores
// one by one. With more, a block would hold a few rows and be mostly the overhead of its
// columns, so each row is stored as one string instead.
const maxColumnarLeaves = 256

func countLeaves(types ...*vector.Type) (leaves int) {
	for _, t := range types {
		if len(t.Fields) == 0 {
			leaves++
		}
		for _, field := range t.Fields {
			leaves += countLeaves(field.Type)
		}
	}
	return leaves
}

// rowJoiner turns columns into one column that has each whole row as a string.
type rowJoiner struct {
	encoder sortkey.Encoder
	joined  vector.Vector
}

// join returns a vector that is lent until the next call.
func (j *rowJoiner) join(columns []*vector.Vector, rows int) *vector.Vector {
	j.encoder.Exact = true
	j.joined = vector.Vector{Type: vector.BinaryType, Len: rows, Strings: j.encoder.Encode(columns, rows)}
	return &j.joined
}

// splitRows returns a function that turns batches of sort keys and joined rows into ones of
// sort keys and columns for emit.
func splitRows(types []*vector.Type, emit func(*vector.Batch) error) func(*vector.Batch) error {
	// A joined value may take one byte, and takes eight once it is split.
	const joinedBytes = vector.BatchBytes / 4
	out := &vector.Batch{Columns: make([]*vector.Vector, 1+len(types))}
	split := make([]vector.Vector, len(types))
	var rest []string
	return func(joined *vector.Batch) error {
		for from := 0; from < joined.Rows; from += out.Rows {
			out.Rows = vector.RowsWithin(joined.Columns, from, joined.Rows, joinedBytes)
			out.Columns[0] = joined.Columns[0].Slice(from, from+out.Rows)
			rest = append(rest[:0], joined.Columns[1].Strings[from:from+out.Rows]...)
			for i, t := range types {
				out.Columns[1+i] = sortkey.DecodeInto(&split[i], t, rest)
			}
			if err := emit(out); err != nil {
				return err
			}
		}
		return nil
	}
}
