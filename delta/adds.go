package delta

import (
	"context"
	"iter"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/vector"
)

// addsColumn is a column of Adds. Exactly one of its functions is set.
type addsColumn struct {
	field vector.Field
	value func(file entry) vector.Value
	stat  func(stats string) vector.Value
}

// Adds returns a row for each live file, in row order: its path, size, row counts
// and partition values, then each column's statistics as the log records them.
func (s *Snapshot) Adds() scan.Plan {
	state := s.state
	fact := func(name string, t *vector.Type, value func(b *block, row int32) vector.Value) addsColumn {
		return addsColumn{field: column(name, t), value: func(e entry) vector.Value { return value(state.blocks[e.block], e.row) }}
	}
	columns := []addsColumn{
		fact("path", stringType, func(b *block, row int32) vector.Value { return vector.Value{Text: b.names.at(row)} }),
		fact("size_bytes", longType, func(b *block, row int32) vector.Value { return count(b.sizes[row]) }),
		fact("modification_time", instantType, func(b *block, row int32) vector.Value { return vector.Value{Int: b.modified[row] * 1000} }),
		fact("num_records", longType, func(b *block, row int32) vector.Value { return count(b.rows[row]) }),
		fact("deleted_records", longType, func(b *block, row int32) vector.Value {
			if d := b.deletionsOf(row); d != nil {
				return count(d.cardinality)
			}
			return count(0)
		}),
	}
	for i, position := range state.schema.partitions {
		field := state.schema.fields[position]
		columns = append(columns, addsColumn{
			field: column("partition."+field.Name, field.Type),
			value: func(e entry) vector.Value { return state.partitionOf(e).values[i] },
		})
	}
	for position, field := range state.schema.fields {
		if !slices.Contains(state.schema.partitions, position) {
			columns = append(columns, statisticsOf(field, "", nil)...)
		}
	}
	return newAddsPlan(state, columns)
}

func count(n int64) vector.Value { return vector.Value{Int: n, Null: n < 0} }

// statisticsOf returns the columns that show the statistics of a field, or of the
// fields inside it. prefix and path name the struct that it is in.
func statisticsOf(field vector.Field, prefix string, path []string) (columns []addsColumn) {
	name, path := prefix+field.Name, append(slices.Clone(path), physicalName(field))
	if field.Type.Kind == vector.Struct && !field.Type.Variant {
		for _, inner := range field.Type.Fields {
			columns = append(columns, statisticsOf(inner, name+".", path)...)
		}
		return columns
	}
	source := statsColumn{path: path, typ: field.Type}
	columns = []addsColumn{
		{field: column("null_count."+name, longType), stat: func(s string) vector.Value { return count(source.read(s).nulls) }},
		{field: column("min."+name, field.Type), stat: func(s string) vector.Value { return source.read(s).min }},
		{field: column("max."+name, field.Type), stat: func(s string) vector.Value { return source.read(s).max }},
	}
	if field.Type.Storage() == vector.Nested || field.Type.Kind == vector.Binary || field.Type.Kind == vector.Null {
		return columns[:1]
	}
	return columns
}

// addsPlan computes only the columns that are kept, since statistics are costly.
type addsPlan struct {
	scan.Plan
	state   *state
	columns []addsColumn
}

// addsPartRows is large because files that are neighbours by name are scattered
// over the blocks, and each part unpacks every block that it touches.
const addsPartRows = 16 << 10

func newAddsPlan(s *state, columns []addsColumn) *addsPlan {
	p := &addsPlan{state: s, columns: columns}
	fields := make([]vector.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.field
	}
	p.Plan = scan.Generate(fields, func(_ context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			for files := range slices.Chunk(s.files, addsPartRows) {
				produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
					return run.Env.Budget.Work(ctx, func() error { return p.produce(files, emit) })
				}
				if !yield(scan.Part{Rows: int64(len(files)), Produce: produce}, nil) {
					return
				}
			}
		}
	})
	return p
}

func (p *addsPlan) Project(columns []int) scan.Plan {
	kept := make([]addsColumn, len(columns))
	for i, c := range columns {
		kept[i] = p.columns[c]
	}
	return newAddsPlan(p.state, kept)
}

func (p *addsPlan) produce(files []entry, emit func(*vector.Batch) error) error {
	var stats []string
	if slices.ContainsFunc(p.columns, func(c addsColumn) bool { return c.stat != nil }) {
		stats = p.state.statsOf(files)
	}
	for from := 0; from < len(files); from += vector.BatchRows {
		batch := &vector.Batch{Rows: min(vector.BatchRows, len(files)-from)}
		for _, c := range p.columns {
			values := vector.NewBuilder(c.field.Type)
			for i := from; i < from+batch.Rows; i++ {
				if c.stat != nil {
					values.AppendValue(c.stat(stats[i]))
				} else {
					values.AppendValue(c.value(files[i]))
				}
			}
			batch.Columns = append(batch.Columns, values.Vector())
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// statsOf returns the statistics of some files, unpacking one block at a time.
func (s *fileSet) statsOf(files []entry) []string {
	byBlock := map[int32][]int{}
	for i, e := range files {
		byBlock[e.block] = append(byBlock[e.block], i)
	}
	stats := make([]string, len(files))
	for block, positions := range byBlock {
		unpacked := s.blocks[block].stats()
		for _, i := range positions {
			stats[i] = strings.Clone(unpacked.at(files[i].row))
		}
	}
	return stats
}
