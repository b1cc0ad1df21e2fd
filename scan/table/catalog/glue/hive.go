package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"prunefs/scan"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// hiveTable is Parquet files whose columns and partitions Glue records.
type hiveTable struct {
	*service
	path       []string
	definition *definition
	source     table.Source
	locator    *table.Locator

	fields []vector.Field // the partition keys come last
	keys   []vector.Field
	key    string // differs between any two tables, and whenever the definition does
}

func (s *service) openHive(path []string, d *definition, source table.Source) (table.Table, error) {
	if err := d.checkHive(); err != nil {
		return nil, err
	}
	// A crawler also lists a partition key among the columns, if the files store it.
	columns := slices.DeleteFunc(slices.Clone(d.StorageDescriptor.Columns), func(c column) bool {
		return slices.ContainsFunc(d.PartitionKeys, func(key column) bool { return strings.EqualFold(key.Name, c.Name) })
	})
	fields, err := parseColumns(append(columns, d.PartitionKeys...))
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i, field := range fields {
		if field.Name == "" || seen[field.Name] || i >= len(columns) && field.Type.Storage() == vector.Nested {
			return nil, fmt.Errorf("its column %q has no name, is repeated, or is a nested partition key", field.Name)
		}
		seen[field.Name] = true
	}
	digest := xxh3.HashString(fmt.Sprint(d.StorageDescriptor, d.PartitionKeys, source.Store))
	return &hiveTable{
		service: s, path: path, definition: d, source: source, locator: s.lake.Locator(source),
		fields: fields, keys: fields[len(columns):], key: fmt.Sprintf("%q %x", path, digest),
	}, nil
}

// checkHive refuses a table whose rows are not simply those of the Parquet files in its folders.
func (d *definition) checkHive() error {
	switch {
	case strings.HasSuffix(d.TableType, "VIEW"):
		return errors.New("it is a view, which only its own engine can run")
	case d.has("hudi"):
		return errHudi
	case d.Parameters.is("transactional", "true") || d.TableType == "GOVERNED":
		return errors.New("it is a transactional table, and prunefs cannot tell which of its files are committed")
	case d.Parameters.is("projection.enabled", "true"):
		return fmt.Errorf("it uses partition projection, which is not supported; mount its folder, %s", d.StorageDescriptor.Location)
	case d.Parameters.is("parquet.column.index.access", "true") || d.StorageDescriptor.SerdeInfo.Parameters.is("parquet.column.index.access", "true"):
		return errors.New("it matches columns by position (parquet.column.index.access), which is not supported")
	}
	if err := d.StorageDescriptor.checkParquet(d.has("parquet")); err != nil {
		return err
	}
	if len(d.StorageDescriptor.Columns) == 0 {
		return errors.New("it has no columns in Glue")
	}
	return nil
}

var errHudi = errors.New("it is a Hudi table: prunefs does not read that format, and its raw files may include dead rows")

// checkParquet goes by the Java classes that read the files. If none is named, assumed decides.
func (s *storage) checkParquet(assumed bool) error {
	class := cmp.Or(s.SerdeInfo.SerializationLibrary, s.InputFormat)
	switch input := strings.ToLower(s.InputFormat); {
	case strings.Contains(input, "hoodie"):
		return errHudi
	case strings.Contains(input, "symlink"):
		return errors.New("it lists its files in symlink manifests, which are not supported")
	case class == "" && !assumed:
		return errors.New("its format is not recorded in Glue, and prunefs reads only Iceberg, Delta and Parquet tables")
	case class != "" && !strings.Contains(strings.ToLower(class), "parquet"):
		return fmt.Errorf("its files are not Parquet: they are read by %.200s", class)
	}
	return nil
}

func (*hiveTable) Traits() table.Traits { return table.Traits{Name: "a Glue table of Parquet files"} }

func (t *hiveTable) Check(ctx context.Context) (err error) {
	if t.source.Pin {
		_, err = t.Snapshot(ctx, table.Request{})
	}
	return err
}

// Snapshot lists the files of the partitions that the request's filter leaves. That cannot
// wait for a scan, because files come and go with no change in Glue, and are the table's identity.
func (t *hiveTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	filter, filterKey := request.Filter, ""
	if filter == nil || filter.ColumnsOnly || t.source.Pin || len(t.keys) == 0 {
		filter = nil
	} else {
		filterKey = filter.Key
	}
	files, err := cached(ctx, t.service, "files "+t.key+" "+filterKey, t.source.Options, func(ctx context.Context) (*fileList, int64, error) {
		files, err := t.listFiles(ctx, filter)
		if err != nil {
			return nil, 0, err
		}
		return files, files.size, nil
	})
	if err != nil {
		return nil, err
	}
	snapshot := &table.Snapshot{
		Name: t.source.Name, Fields: t.fields, IgnoreCase: true, NeverRound: true, Files: files,
		Identity: fmt.Sprintf("%s %s %x", t.id, t.key, files.digest), ModTime: t.definition.UpdateTime.time(),
	}
	for k := range t.keys {
		snapshot.Partitions = append(snapshot.Partitions, files.firstKey+k)
	}
	if files.modTime.After(snapshot.ModTime) {
		snapshot.ModTime = files.modTime
	}
	if len(t.keys) > 0 {
		snapshot.Notes = []scan.Note{{Key: "partitions listed", Value: fmt.Sprint(files.partitionsListed, "/", files.partitions)}}
	}
	return snapshot, nil
}
