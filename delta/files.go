package delta

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// fileList shows a state's live files to the scan.
type fileList struct {
	state  *state
	log    *tableLog
	prefix string
}

func (f *fileList) Len() int { return len(f.state.files) }

func (f *fileList) File(i int) table.File {
	e := f.state.files[i]
	b := f.state.blocks[e.block]
	file := f.log.dataFile(f.prefix, b.names.at(e.row), f.state.partitionOf(e))
	file.Rows, file.Object.Size, file.Object.ModTime = b.rows[e.row], b.sizes[e.row], time.UnixMilli(b.modified[e.row])
	if d := b.deletionsOf(e.row); d != nil {
		file.Deletions = f.log.deletions(d, f.state.schema.tableID, file.Object, file.Rows)
		if d.cardinality < 0 || file.Rows != scan.Unknown && d.cardinality > file.Rows {
			file.Err = fmt.Errorf("%s: its deletion vector has the impossible cardinality %d", file.Object.URL(), d.cardinality)
		}
	}
	return file
}

// dataFile finds a file that the log names. The prefix is that of table.Source.
func (l *tableLog) dataFile(prefix, name string, partition *partition) table.File {
	file := table.File{Name: name, Partition: partition.values}
	if !table.IsAbsolute(name) {
		file.Name = prefix + name
	}
	file.Object, file.Err = l.locator.Locate(name)
	if partition.err != nil {
		file.Err = fmt.Errorf("%s: %w", file.Object.URL(), partition.err)
	}
	return file
}

func (f *fileList) Bounds(column *expr.Column) func(file int) expr.Bounds {
	schema := f.state.schema
	if column.Index >= len(schema.fields) {
		return nil
	}
	field := schema.fields[column.Index]
	if i := slices.Index(schema.partitions, column.Index); i >= 0 {
		return f.partitionBounds(i, field.Type)
	}
	path := []string{physicalName(field)}
	for _, child := range column.Path {
		field = field.Type.Fields[child]
		path = append(path, physicalName(field))
	}
	if field.Type.Storage() == vector.Nested {
		return nil
	}
	return f.statsBounds(statsColumn{path: path, typ: field.Type})
}

func (f *fileList) partitionBounds(position int, t *vector.Type) func(file int) expr.Bounds {
	return func(file int) expr.Bounds {
		e := f.state.files[file]
		p, b := f.state.partitionOf(e), f.state.blocks[e.block]
		if p.err != nil {
			return expr.Bounds{}
		}
		value, rows := p.values[position], b.rows[e.row]
		if d := b.deletionsOf(e.row); d != nil && rows != scan.Unknown {
			rows -= d.cardinality
		}
		return constantBounds(t, value, rows)
	}
}

// constantBounds describes rows that all have one value.
func constantBounds(t *vector.Type, value vector.Value, rows int64) expr.Bounds {
	bounds := expr.ConstantBounds(value, rows)
	if t.Kind == vector.Float { // a range cannot hold NaN, or tell 0 from -0
		bounds.Values = vector.Of(t, value)
	}
	if t.Kind == vector.Interval { // whose stored order means nothing
		bounds.HasMin, bounds.HasMax, bounds.Exact = false, false, false
	}
	return bounds
}

// statsBounds parses a block's statistics for a column when one of its files is
// first asked about. The result is cached by block, so later versions share it.
func (f *fileList) statsBounds(column statsColumn) func(file int) expr.Bounds {
	widened := f.state.schema.widened
	key := fmt.Sprintf("delta bounds %q %s %t ", column.path, column.typ, widened)
	byBlock := make([]atomic.Pointer[blockBounds], len(f.state.blocks))
	return func(file int) expr.Bounds {
		e := f.state.files[file]
		b, proven := f.state.blocks[e.block], byBlock[e.block].Load()
		if len(b.packedStats.bytes) == 0 {
			return expr.Bounds{}
		}
		if proven == nil {
			var err error
			proven, err = metacache.Get(context.Background(), f.log.env.Cache, key+b.id,
				func(context.Context) (*blockBounds, int64, error) {
					proven := column.prove(b, widened)
					return proven, proven.size, nil
				})
			if err != nil {
				return expr.Bounds{}
			}
			byBlock[e.block].Store(proven)
		}
		return proven.at(int(e.row), b.rows[e.row])
	}
}
