package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/table/iceberg"
)

// definition is what Glue records of a table.
type definition struct {
	Name, DatabaseName string
	TableType          string
	UpdateTime         epochSeconds
	Parameters         parameters
	PartitionKeys      []column
	StorageDescriptor  storage
	// TargetTable is set on a resource link, which stands for a table of another account.
	TargetTable *struct{ CatalogID, DatabaseName, Name string }
}

// storage says where the files of a table or a partition are, and what they are.
type storage struct {
	Columns     []column
	Location    string
	InputFormat string
	SerdeInfo   struct {
		SerializationLibrary string
		Parameters           parameters
	}
}

type column struct{ Name, Type string }

type parameters map[string]string

// is compares a parameter as the engines do, without regard to case.
func (p parameters) is(name, value string) bool { return strings.EqualFold(p[name], value) }

func (s *service) definition(ctx context.Context, path []string, options table.Options) (*definition, error) {
	return cached(ctx, s, fmt.Sprintf("table %q", path), options, func(ctx context.Context) (*definition, int64, error) {
		var answer struct{ Table definition }
		if err := s.call(ctx, "GetTable", request{DatabaseName: path[0], Name: path[1]}, &answer); err != nil {
			return nil, 0, fmt.Errorf("%s: %w", describe(path), err)
		}
		return &answer.Table, int64(2 * len(fmt.Sprint(answer.Table))), nil
	})
}

// Open gives a table that it cannot open a Table all the same, whose every snapshot fails.
// That puts the reason in the table's own error file.
func (s *service) Open(ctx context.Context, path []string, source table.Source) (table.Table, error) {
	d, err := s.definition(ctx, path, source.Options)
	if err != nil {
		return nil, err
	}
	own := source.Store
	source.Access = func(string) store.Options { return own }
	var opened table.Table
	switch {
	case d.Parameters.is("table_type", "iceberg"):
		opened, err = s.openIceberg(d, source)
	case d.has("delta"):
		opened, err = s.openDelta(d, source)
	default:
		opened, err = s.openHive(path, d, source)
	}
	if err != nil {
		return unreadable{fmt.Errorf("%s: %w", describe(path), err)}, nil
	}
	return opened, nil
}

// has reports whether Athena, Spark or a crawler has marked the table as one of a format.
func (d *definition) has(format string) bool {
	p := d.Parameters
	return p.is("table_type", format) || p.is("spark.sql.sources.provider", format) || p.is("classification", format)
}

// locate returns a location that Glue gives, if it may be read.
func locate(locator *table.Locator, location string) (store.Object, error) {
	if !table.IsAbsolute(location) && store.Scheme(location) == "" {
		return store.Object{}, fmt.Errorf("its location %q is not a URL", location)
	}
	return locator.Locate(strings.TrimRight(location, "/"))
}

func (s *service) openIceberg(d *definition, source table.Source) (table.Table, error) {
	location := d.Parameters["metadata_location"]
	if location == "" {
		return nil, errors.New("it is an Iceberg table with no metadata_location")
	}
	file, err := locate(s.lake.Locator(source), location)
	return iceberg.NewTable(s.lake, func(ctx context.Context) (*iceberg.Metadata, table.Source, error) {
		key := fmt.Sprint("glue metadata ", d.UpdateTime, file.Key())
		metadata, err := metacache.Get(ctx, s.lake.Env.Cache, key, func(ctx context.Context) (*iceberg.Metadata, int64, error) {
			found, err := file.Store.Stat(ctx, file.Path)
			if err != nil {
				return nil, 0, err
			}
			metadata, err := iceberg.ReadMetadata(ctx, found)
			if err != nil {
				return nil, 0, err
			}
			return metadata, metadata.Size(), nil
		})
		return metadata, source, err
	}), err
}

// deltaLog is the marker by which Delta is found among the formats, which is the one way that
// a package below scan/table can reach it.
const deltaLog = "_delta_log"

func (s *service) openDelta(d *definition, source table.Source) (_ table.Table, err error) {
	// Spark records a placeholder as the location, and the true one with the serde.
	location := cmp.Or(d.StorageDescriptor.SerdeInfo.Parameters["path"], d.StorageDescriptor.Location, d.Parameters["location"])
	source.At, err = locate(s.lake.Locator(source), location)
	if err != nil {
		return nil, err
	}
	source.At.Dir = true
	for _, format := range s.lake.Formats {
		if format.Traits().Marker.Folder == deltaLog {
			return format.Open(source), nil
		}
	}
	return nil, errors.New("it is a Delta table, and this program was built without that format")
}

// unreadable is a table that Glue lists and prunefs cannot read.
type unreadable struct{ reason error }

func (unreadable) Traits() table.Traits { return table.Traits{Name: "a Glue table"} }

func (u unreadable) Snapshot(context.Context, table.Request) (*table.Snapshot, error) {
	return nil, u.reason
}

func (u unreadable) Check(context.Context) error { return u.reason }
