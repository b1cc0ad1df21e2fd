package iceberg

import (
	"context"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// addsColumn is a column of meta/adds.
type addsColumn struct {
	field vector.Field
	// value is nil for deleted_records, which may take reading delete files.
	value func(f liveFile) vector.Value
	// source is the column whose statistics it shows, if any.
	source *expr.Column
}

func count(n int64) vector.Value { return vector.Value{Int: n, Null: n < 0} }

// decodeOrNull shows a value that is not of its type as null.
func decodeOrNull(d datum, t *vector.Type) vector.Value {
	value, ok := d.decode(t)
	value.Null = value.Null || !ok
	return value
}

// adds has a row for each live data file, in row order: its path, size, row counts and
// partition values, then each column's statistics as its manifest records them.
func (s *state) adds() scan.Plan {
	fact := func(name string, t *vector.Type, value func(e *entry) vector.Value) addsColumn {
		return addsColumn{field: nullable(name, t), value: func(f liveFile) vector.Value { return value(f.entry()) }}
	}
	columns := []addsColumn{
		fact("path", vector.StringType, func(e *entry) vector.Value { return vector.Value{Text: s.paths.name(e.location())} }),
		fact("size_bytes", vector.Int64Type, func(e *entry) vector.Value { return count(e.size) }),
		fact("modification_time", instantType, func(e *entry) vector.Value {
			if c := s.metadata.commits[e.addedBy]; c != nil {
				return instant(c.Time)
			}
			return vector.Value{Null: true}
		}),
		fact("num_records", vector.Int64Type, func(e *entry) vector.Value { return count(e.rows) }),
		{field: nullable("deleted_records", vector.Int64Type)},
		fact("sequence_number", vector.Int64Type, func(e *entry) vector.Value { return count(e.sequence) }),
	}
	columns = append(columns, s.partitionColumns()...)
	for _, ref := range scan.ColumnsOf(s.schema.fields) {
		columns = append(columns, s.statisticsColumns(ref)...)
	}
	return s.newAddsPlan(columns)
}

// partitionColumns has a column for each name in any spec. The newest spec decides its meaning.
func (s *state) partitionColumns() (columns []addsColumn) {
	for _, spec := range slices.Backward(s.metadata.doc.Specs) {
		for _, field := range spec.Fields {
			name, t := "partition."+field.Name, field.resultType(s.column(field.SourceID))
			if field.kind == void || slices.ContainsFunc(columns, func(c addsColumn) bool { return c.field.Name == name }) {
				continue
			}
			same := func(other partitionField) bool {
				return other.SourceID == field.SourceID && other.Transform == field.Transform
			}
			columns = append(columns, addsColumn{field: nullable(name, t), value: func(f liveFile) vector.Value {
				if k := slices.IndexFunc(f.manifest.spec.Fields, same); k >= 0 {
					return decodeOrNull(f.partition()[k], t)
				}
				return vector.Value{Null: true}
			}})
		}
	}
	return columns
}

// statisticsColumns shows the statistics of a column, or of the fields inside it.
func (s *state) statisticsColumns(ref *expr.Column) (columns []addsColumn) {
	c := s.columnAt(ref)
	if c != nil && c.typ.Kind == vector.Struct {
		for i := range c.typ.Fields {
			columns = append(columns, s.statisticsColumns(ref.Child(i))...)
		}
	}
	if c == nil || !c.ordered {
		return columns
	}
	show := func(prefix string, t *vector.Type, value func(fileStatistics) vector.Value) addsColumn {
		return addsColumn{field: nullable(prefix+ref.Field.Name, t), source: ref, value: func(f liveFile) vector.Value {
			return value(f.manifest.statistics[ref.Field.ID].at(f.index))
		}}
	}
	t := c.typ
	if t.Kind == vector.Binary { // a bound may be shorter than a fixed length
		t = vector.BinaryType
	}
	return []addsColumn{
		show("null_count.", vector.Int64Type, func(f fileStatistics) vector.Value { return count(f.nulls) }),
		show("min.", t, func(f fileStatistics) vector.Value { return decodeOrNull(f.lower, t) }),
		show("max.", t, func(f fileStatistics) vector.Value { return decodeOrNull(f.upper, t) }),
	}
}

// addsPlan reads only the statistics and the deletes of the columns that are kept.
type addsPlan struct {
	scan.Plan
	state   *state
	columns []addsColumn
}

func (s *state) newAddsPlan(columns []addsColumn) *addsPlan {
	p := &addsPlan{state: s, columns: columns}
	var fields []vector.Field
	for _, c := range columns {
		fields = append(fields, c.field)
	}
	p.Plan = scan.Generate(fields, p.parts)
	return p
}

func (p *addsPlan) Project(columns []int) scan.Plan {
	return p.state.newAddsPlan(vector.Pick(nil, p.columns, columns))
}

func (p *addsPlan) parts(ctx context.Context, _ *scan.Run) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		var wanted table.FileFilter
		for _, c := range p.columns {
			if c.source != nil {
				wanted.Columns = append(wanted.Columns, c.source)
			}
		}
		list, err := p.state.fileList(ctx, &wanted)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		for from := 0; from < list.Len(); from += vector.BatchRows {
			rows := min(vector.BatchRows, list.Len()-from)
			produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
				return p.produce(ctx, list, from, rows, emit)
			}
			if !yield(scan.Part{Rows: int64(rows), Produce: produce}, nil) {
				return
			}
		}
	}
}

func (p *addsPlan) produce(ctx context.Context, list *fileList, from, rows int, emit func(*vector.Batch) error) error {
	deleted := make([]int64, rows)
	if slices.ContainsFunc(p.columns, func(c addsColumn) bool { return c.value == nil }) {
		err := parallel.Each(ctx, rows, list.env.Parallelism(list.remote()), func(ctx context.Context, i int) (err error) {
			deleted[i], err = deletedRows(ctx, list.File(from+i))
			return err
		})
		if err != nil {
			return err
		}
	}
	return list.env.Budget.Work(ctx, func() error {
		batch := &vector.Batch{Rows: rows}
		for _, c := range p.columns {
			values := vector.NewBuilder(c.field.Type)
			for i, f := range list.files[from : from+rows] {
				if c.value == nil {
					values.AppendValue(count(deleted[i]))
				} else {
					values.AppendValue(c.value(f))
				}
			}
			batch.Columns = append(batch.Columns, values.Vector())
		}
		return emit(batch)
	})
}

// deletedRows returns scan.Unknown for a file that cannot be read.
func deletedRows(ctx context.Context, file table.File) (int64, error) {
	switch {
	case file.Err != nil:
		return scan.Unknown, nil //nolint:nilerr // meta/adds is how a user finds such a file
	case file.LiveRows() != scan.Unknown:
		return file.Rows - file.LiveRows(), nil
	}
	deleted, err := file.Deletions.Load(ctx)
	if err != nil {
		return 0, err
	}
	return int64(deleted.GetCardinality()), nil
}
