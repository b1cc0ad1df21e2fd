package parquet

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	peer "github.com/parquet-go/parquet-go"
)

func footerOfRows[Row any](t *testing.T, rows []Row, options ...peer.WriterOption) *Footer {
	t.Helper()
	footer, _ := footerAndFile(t, rows, options...)
	return footer
}

func TestFootersShareASchemaOnlyIfNothingInItDiffers(t *testing.T) {
	type row struct{ Shape []byte }
	geo := peer.KeyValueMetadata("geo", `{"version": "1.1.0", "primary_column": "Shape", "columns": {"Shape": {"encoding": "WKB"}}}`)
	for name, c := range map[string]struct {
		next   func() *Footer
		shares bool
	}{
		"more rows and a note": {func() *Footer { return footerOfRows(t, make([]row, 9), peer.KeyValueMetadata("note", "2")) }, true},
		"another type":         {func() *Footer { return footerOfRows(t, []struct{ Shape string }{{}}) }, false},
		"another column":       {func() *Footer { return footerOfRows(t, []struct{ Shape, More []byte }{{}}) }, false},
		"geometry":             {func() *Footer { return footerOfRows(t, []row{{}}, geo) }, false},
		"an Arrow schema":      {func() *Footer { return footerOfRows(t, []row{{}}, peer.KeyValueMetadata(arrowSchemaKey, "")) }, false},
	} {
		lastResolved.Store(nil)
		alone := c.next()
		lastResolved.Store(nil)
		first := footerOfRows(t, []row{{}})
		next := c.next()
		if shares := next.Columns[0] == first.Columns[0]; shares != c.shares {
			t.Errorf("%s: sharing is %t", name, shares)
		}
		describe := func(f *Footer) string {
			return fmt.Sprint(f.Rows, f.Fields(), f.KeyValues, f.Columns[0].Field.Type.Geometry != nil)
		}
		if describe(next) != describe(alone) || !slices.Equal(next.Elements, alone.Elements) {
			t.Errorf("%s: it is %s after another footer, but %s alone", name, describe(next), describe(alone))
		}
		runtime.KeepAlive(first)
	}
}

func TestColumnOrdersAreNotTakenFromAnotherFooter(t *testing.T) {
	model := footerOfRows(t, []struct{ N float64 }{{}})
	f := &Footer{Elements: model.Elements, encodedSchema: model.encodedSchema}
	if err := f.resolveSchema(model); err != nil || f.Leaves[0].Order != OrderAbsent || model.Leaves[0].Order == OrderAbsent {
		t.Errorf("the orders are %d and %d: %v", f.Leaves[0].Order, model.Leaves[0].Order, err)
	}
}
