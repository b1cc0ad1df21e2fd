package meta

import (
	"prunefs/scan/vector"
)

var (
	textType    = vector.StringType
	integerType = vector.Int64Type
	sizeType    = &vector.Type{Kind: vector.Uint, Bits: 64}
	textsType   = &vector.Type{Kind: vector.List, Fields: []vector.Field{column("element", textType)}}
)

func column(name string, t *vector.Type) vector.Field {
	return vector.Field{Name: name, Type: t, Nullable: true}
}

// rowWriter gathers rows of Go values into batches. Its first error sticks.
type rowWriter struct {
	fields   []vector.Field
	builders []*vector.Builder
	emit     func([]*vector.Vector) error
	err      error
}

func newRowWriter(fields []vector.Field, emit func([]*vector.Vector) error) *rowWriter {
	return &rowWriter{fields: fields, emit: emit}
}

// add takes a cell for each field: nil, a bool, an integer, a float64, a string, a
// []string, or a vector of one row.
func (w *rowWriter) add(cells ...any) {
	if w.builders == nil {
		for _, field := range w.fields {
			w.builders = append(w.builders, vector.NewBuilder(field.Type))
		}
	}
	for i, cell := range cells {
		switch cell := cell.(type) {
		case *vector.Vector:
			w.builders[i].Append(cell)
		case []string:
			w.builders[i].Append(oneEntry(textsType, cell))
		default:
			w.builders[i].AppendValue(valueOf(cell))
		}
	}
	if w.builders[0].Vector().Len == vector.BatchRows {
		w.err = w.flush()
	}
}

func (w *rowWriter) flush() error {
	builders := w.builders
	w.builders = nil
	if builders == nil || w.err != nil {
		return w.err
	}
	columns := make([]*vector.Vector, len(builders))
	for i, b := range builders {
		columns[i] = b.Vector()
	}
	return w.emit(columns)
}

func valueOf(cell any) vector.Value {
	switch cell := cell.(type) {
	case bool:
		if cell {
			return vector.Value{Int: 1}
		}
		return vector.Value{}
	case int:
		return vector.Value{Int: int64(cell)}
	case int32:
		return vector.Value{Int: int64(cell)}
	case int64:
		return vector.Value{Int: cell}
	case uint64:
		return vector.Value{Wide: vector.Int128{Lo: cell}}
	case float64:
		return vector.Value{Float: cell}
	case string:
		return vector.Value{Text: cell}
	default:
		return vector.Value{Null: true}
	}
}

// oneEntry returns one list or map of type t, whose children hold the given strings.
func oneEntry(t *vector.Type, children ...[]string) *vector.Vector {
	v := &vector.Vector{Type: t, Len: 1, Offsets: []int32{0, int32(len(children[0]))}}
	for i, strings := range children {
		v.Children = append(v.Children, &vector.Vector{Type: t.Fields[i].Type, Len: len(strings), Strings: strings})
	}
	return v
}

// nullUnless returns a cell that is null unless present.
func nullUnless(present bool, cell any) any {
	if present {
		return cell
	}
	return nil
}
