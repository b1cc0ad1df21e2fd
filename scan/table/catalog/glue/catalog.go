// Package glue reads the tables of the AWS Glue Data Catalog: its databases are folders.
//
// Of an Iceberg or a Delta table, Glue says only where it is, and the format's own reader
// does the rest. A plain Parquet table is Hive's: Glue has its columns and its partitions,
// each with a folder of its own, and the rows are in whatever files those hold.
package glue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"prunefs/metacache"
	"prunefs/scan/table"
	"prunefs/scan/table/catalog"
)

// The lengths of the paths of a database and of a table.
const (
	databaseDepth = 1
	tableDepth    = 2
)

type glueCatalog struct{ lake *table.Lake }

// New returns the catalog of glue:// URLs.
func New(lake *table.Lake) table.Catalog { return glueCatalog{lake} }

func (glueCatalog) Schemes() []string { return []string{"glue"} }

func (c glueCatalog) Connect(ctx context.Context, locations []string, options table.Options) (table.Entry, error) {
	_, rest, _ := strings.Cut(locations[0], "://")
	path := strings.FieldsFunc(rest, func(c rune) bool { return c == '/' })
	if len(locations) > 1 || len(path) > tableDepth || strings.Contains(rest, "@") {
		return nil, errors.New("a Glue source is one of glue://, glue://DATABASE and glue://DATABASE/TABLE")
	}
	client, err := newClient(ctx, c.lake.Stores, options.Store)
	if err != nil {
		return nil, err
	}
	s := &service{client: client, lake: c.lake, id: fmt.Sprintf("glue %s %s %q", client.endpoint, client.region, options.Store.Profile)}
	kind := catalog.Namespace
	if len(path) == 0 { // only to learn now whether the settings work
		err = client.call(ctx, "GetDatabases", request{MaxResults: 1}, &struct{}{})
	} else {
		kind, err = s.Find(ctx, path, options)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in the region %s: %w", locations[0], client.region, err)
	}
	return catalog.NewEntry(c.lake.Env.Cache, s, s.id, path, kind), nil
}

// service is the catalog of one account and region as a catalog.Service.
type service struct {
	*client
	lake *table.Lake
	id   string
	pins sync.Map // what pinned tables were first seen with, by its cache key
}

func (*service) Check(context.Context) error { return nil } // Connect has

// describe names a database or a table in messages.
func describe(path []string) string { return "glue://" + strings.Join(path, "/") }

func (s *service) List(ctx context.Context, namespace []string) (map[string]catalog.Kind, error) {
	kinds := map[string]catalog.Kind{}
	action, r := "GetDatabases", request{}
	if len(namespace) == databaseDepth {
		action, r = "GetTables", request{DatabaseName: namespace[0], AttributesToGet: []string{"NAME"}}
	}
	return kinds, catalog.EachPage("listing "+describe(namespace), func(token string) (string, int, error) {
		var page struct {
			DatabaseList, TableList []struct{ Name string }
			NextToken               string
		}
		r.NextToken = token
		err := s.call(ctx, action, r, &page)
		for _, database := range page.DatabaseList {
			kinds[database.Name] = catalog.Namespace
		}
		for _, t := range page.TableList {
			kinds[t.Name] = catalog.Table
		}
		return page.NextToken, len(kinds), err
	})
}

func (s *service) Find(ctx context.Context, path []string, options table.Options) (kind catalog.Kind, err error) {
	if len(path) == databaseDepth {
		kind, err = catalog.Namespace, s.call(ctx, "GetDatabase", request{Name: path[0]}, &struct{}{})
	} else {
		kind = catalog.Table
		_, err = s.definition(ctx, path, options)
	}
	if err != nil {
		return catalog.Missing, err
	}
	return kind, nil
}

// cached returns a value that is at most options.Refresh old or, for a pinned table, the first one.
func cached[V any](ctx context.Context, s *service, key string, options table.Options, load func(context.Context) (V, int64, error)) (V, error) {
	key = s.id + " " + key
	if pinned, ok := s.pins.Load(key); ok && options.Pin {
		return pinned.(V), nil
	}
	value, err := metacache.Refresh(ctx, s.lake.Env.Cache, key, options.Refresh, func(ctx context.Context, _ V) (V, int64, error) { return load(ctx) })
	if err != nil || !options.Pin {
		return value, err
	}
	pinned, _ := s.pins.LoadOrStore(key, value)
	return pinned.(V), nil
}

// epochSeconds is how Glue writes a time.
type epochSeconds float64

func (e epochSeconds) time() time.Time { return time.UnixMilli(int64(e * 1000)) }
