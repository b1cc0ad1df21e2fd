package parquet

import (
	"bytes"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func TestGroupWithNoLeavesIsNull(t *testing.T) {
	type inner struct{ X int32 }
	type row struct {
		Outer *inner `parquet:"Outer,optional"`
	}
	var file bytes.Buffer
	if err := peer.Write(&file, []row{{&inner{7}}, {nil}}); err != nil {
		t.Fatal(err)
	}
	footer, err := ReadFooter(t.Context(), inMemory(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	root, outer, x := footer.Elements[0], footer.Elements[1], footer.Elements[2]
	outer.NumChildren = 3
	footer.Leaves, footer.Elements = nil, []Element{
		root, outer, {Name: "A", NumChildren: 1}, {Name: "Deep"}, {Name: "B", Repetition: format.Repeated}, x,
	}
	if err := footer.buildSchema(); err != nil {
		t.Fatal(err)
	}
	whole := footer.Fields()[0]
	onlyEmpty := vector.Field{Name: "Outer", Type: &vector.Type{Kind: vector.Struct, Fields: whole.Type.Fields[:1]}}
	for want, field := range map[string]vector.Field{`{"A":null,"B":null,"X":7}null`: whole, `{"A":null}null`: onlyEmpty} {
		reader, err := openColumn(t, footer, footer.OpenRowGroup(t.Context(), inMemory(file.Bytes()), 0), field)
		if err != nil {
			t.Fatal(err)
		}
		v, err := readRows(reader, 0, 2, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := text.AppendJSON(text.AppendJSON(nil, v, 0), v, 1); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
