package iceberg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// fileList shows a plan to the scan.
type fileList struct {
	*state
	*plan
}

func (l *fileList) Len() int { return len(l.files) }

func (l *fileList) File(i int) table.File {
	f := l.files[i]
	name := l.paths.name(f.entry().location())
	file := l.describe(f.entry(), name, parquetFormat)
	if !table.IsAbsolute(name) {
		file.Name = l.source.Prefix + name
	}
	file.Default = func(id int32) *vector.Vector { return l.missingValue(f, id) }
	for k, field := range f.manifest.spec.Fields {
		if field.kind != identity {
			continue
		}
		t := field.resultType(l.column(field.SourceID))
		if value, ok := f.partition()[k].decode(t); !ok || !value.Null && t.Length > 0 && len(value.Text) != t.Length {
			file.Err = cmp.Or(file.Err, fmt.Errorf("%s: its partition value %s is not of type %s", file.Object.URL(), field.Name, t))
		}
	}
	for _, position := range l.partitions {
		field := l.schema.fields[position]
		value, _ := f.partition()[f.manifest.spec.identityOf(field.ID)].decode(field.Type)
		file.Partition = append(file.Partition, value)
	}
	if l.deletes != nil && file.Err == nil {
		file.Deletions, file.Err = l.deletionsOf(f, name, file)
	}
	return file
}

// describe returns the file of an entry, with an Err unless it is readable and of one format.
func (s *state) describe(e *entry, name, format string) table.File {
	file := table.File{Name: name, Rows: e.rows, SizeUnsure: true}
	file.Object, file.Err = s.paths.locate(name)
	file.Object.Size, file.Object.ModTime = e.size, stamp(e.addedBy)
	switch {
	case file.Err != nil:
	case e.format.Value() != format:
		file.Err = fmt.Errorf("%s is in the %.20s format, and prunefs reads only Parquet", file.Object.URL(), strings.ToUpper(e.format.Value()))
	case e.encrypted:
		file.Err = fmt.Errorf("%s: %w", file.Object.URL(), errEncrypted)
	}
	return file
}

// stamp makes up a file's time from the snapshot that added it, as manifests record none.
// Caches tell two files of one name and size apart by it.
func stamp(snapshotID int64) time.Time { return time.UnixMilli(snapshotID & (1<<40 - 1)) }

// missingValue returns the one row that a field has in a file that does not store it.
func (s *state) missingValue(f liveFile, id int32) *vector.Vector {
	c := s.column(id)
	if c == nil {
		return nil
	}
	if k := f.manifest.spec.identityOf(id); k >= 0 && c.ordered {
		if value, _ := f.partition()[k].decode(c.typ); !value.Null {
			return vector.Of(c.typ, value)
		}
		return nil
	}
	return c.initial
}

func (l *fileList) Bounds(ref *expr.Column) func(file int) expr.Bounds {
	c := l.columnAt(ref)
	if c == nil || !c.ordered {
		return nil
	}
	id := c.ref.Field.ID
	hasStatistics := slices.Contains(l.withStatistics, id)
	isSource := func(s *spec) bool {
		return slices.ContainsFunc(s.Fields, func(f partitionField) bool { return f.SourceID == id })
	}
	if !hasStatistics && !slices.ContainsFunc(l.metadata.doc.Specs, isSource) {
		return nil
	}
	return func(file int) (b expr.Bounds) {
		f := l.files[file]
		spec := f.manifest.spec
		if k := spec.identityOf(id); k >= 0 {
			return l.identityBounds(f, c.typ, f.partition()[k])
		}
		if hasStatistics {
			b = f.manifest.statistics[id].at(f.index).bounds(c, f.entry().rows)
		}
		for k := range spec.Fields {
			if field := &spec.Fields[k]; field.SourceID == id {
				b = intersect(c.typ, b, field.sourceBounds(c, single(f.partition()[k])))
			}
		}
		return b
	}
}

// identityBounds describes a file whose rows all have one value.
func (l *fileList) identityBounds(f liveFile, t *vector.Type, partition datum) expr.Bounds {
	value, ok := partition.decode(t)
	if !ok {
		return expr.Bounds{}
	}
	rows := f.entry().rows
	if l.deletes != nil {
		rows = scan.Unknown
	}
	b := expr.ConstantBounds(value, rows)
	if t.Kind == vector.Float { // a range cannot hold NaN, or tell 0 from -0
		b.Values = vector.Of(t, value)
	}
	return b
}
