package parquet

import (
	"bytes"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"prunefs/scan/geoparquet"
)

// The files of a table mostly have one schema, and resolving it is half the work of reading a
// small footer. So a footer takes the schema of an earlier one, if all that it is made from is the same.

// lastResolved is the footer whose schema was resolved last. It belongs to the process, and
// nothing that is computed depends on it.
var lastResolved atomic.Pointer[weak.Pointer[Footer]]

// modelFooter returns a footer that may have the next one's schema. It is empty if there is none.
func modelFooter() *Footer {
	if last := lastResolved.Load(); last != nil {
		if model := last.Value(); model != nil {
			return model
		}
	}
	return new(Footer)
}

// decodeElements reads the schema as written, or passes it if it is that of model.
func (f *Footer) decodeElements(c *cursor, model *Footer) {
	start := c.at
	f.Elements = nil
	if model.encodedSchema != nil && bytes.HasPrefix(c.data[start:], model.encodedSchema) && c.take(thrift.LIST) {
		f.Elements, c.at = model.Elements, start+len(model.encodedSchema)
	}
	for range c.items() {
		f.Elements = append(f.Elements, c.element())
	}
	f.encodedSchema = c.data[start:c.at]
}

// resolveSchema sets Columns and Leaves.
func (f *Footer) resolveSchema(model *Footer) error {
	if bytes.Equal(f.encodedSchema, model.encodedSchema) && slices.Equal(f.orders, model.orders) &&
		slices.Equal(f.typeHints(), model.typeHints()) {
		f.Elements, f.Columns, f.Leaves, f.byName = model.Elements, model.Columns, model.Leaves, model.byName
		return nil
	}
	if err := f.buildSchema(); err != nil {
		return err
	}
	if len(f.orders) == len(f.Leaves) {
		for i, leaf := range f.Leaves {
			leaf.Order = f.orders[i]
		}
	}
	f.byName = make(map[string]int, len(f.Columns))
	for i, node := range f.Columns {
		f.byName[node.Field.Name] = i
	}
	f.applyArrowSchema()
	f.applyGeoMetadata()
	lastResolved.Store(new(weak.Make(f)))
	return nil
}

// typeHints returns the entries of the file's metadata that bear on the types of its columns.
func (f *Footer) typeHints() []KeyValue {
	return slices.DeleteFunc(slices.Clone(f.KeyValues), func(e KeyValue) bool { return e.Key != arrowSchemaKey && e.Key != geoparquet.Key })
}
