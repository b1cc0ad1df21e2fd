package glue

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/table/catalog"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

const (
	// hiveNull is how Hive spells a null partition value.
	hiveNull = "__HIVE_DEFAULT_PARTITION__"
	// partitionsPerPage is the most that Glue allows.
	partitionsPerPage = 1000
)

// partition is one folder of a table. Its values are Glue's, whatever the folder is called.
type partition struct {
	spelled []string
	values  []vector.Value
	// unparsed says that a value is not of its key's type, so that the values prove nothing.
	unparsed bool
	// folder has Err set if the partition cannot be read. That fails only the scans that need it.
	folder store.Object
}

// partitions returns a table's partitions in the order of their values. A table with no keys has one.
func (t *hiveTable) partitions(ctx context.Context) ([]*partition, error) {
	if len(t.keys) == 0 {
		whole := t.newPartition(nil, &t.definition.StorageDescriptor)
		return []*partition{whole}, whole.folder.Err
	}
	return cached(ctx, t.service, "partitions "+t.key, t.source.Options, func(ctx context.Context) (all []*partition, size int64, _ error) {
		r := request{DatabaseName: t.path[0], TableName: t.path[1], MaxResults: partitionsPerPage, ExcludeColumnSchema: true}
		if target := t.definition.TargetTable; target != nil {
			r.CatalogID, r.DatabaseName, r.TableName = target.CatalogID, target.DatabaseName, target.Name
		}
		err := catalog.EachPage("the partitions of "+describe(t.path), func(token string) (string, int, error) {
			var page struct {
				Partitions []struct {
					Values            []string
					StorageDescriptor storage
				}
				NextToken string
			}
			r.NextToken = token
			err := t.call(ctx, "GetPartitions", r, &page)
			for _, p := range page.Partitions {
				all = append(all, t.newPartition(p.Values, &p.StorageDescriptor))
				size += int64(192 + 96*len(t.keys) + len(p.StorageDescriptor.Location))
			}
			return page.NextToken, len(all), err
		})
		order := func(a, b *partition) int { return slices.CompareFunc(a.spelled, b.spelled, table.CompareNames) }
		slices.SortStableFunc(all, order)
		// A partition that is added during the listing can shift another onto two pages.
		return slices.CompactFunc(all, func(a, b *partition) bool { return order(a, b) == 0 }), size, err
	})
}

func (t *hiveTable) newPartition(spelled []string, files *storage) *partition {
	p := &partition{spelled: spelled}
	valueErr := p.parseValues(t.keys)
	folder, locateErr := locate(t.locator, files.Location)
	if folder.Store == nil {
		folder = store.Object{Store: local.New(), Path: describe(t.path)}
	}
	p.folder, p.unparsed = folder, valueErr != nil
	if err := cmp.Or(valueErr, files.checkParquet(true), locateErr); err != nil && spelled == nil {
		p.folder.Err = fmt.Errorf("%s: %w", describe(t.path), err)
	} else if err != nil {
		p.folder.Err = fmt.Errorf("the partition %s of %s: %w", strings.Join(spelled, "/"), describe(t.path), err)
	}
	return p
}

// parseValues leaves null the values that it cannot read.
func (p *partition) parseValues(keys []vector.Field) error {
	p.values = slices.Repeat([]vector.Value{{Null: true}}, len(keys))
	if len(p.spelled) != len(keys) {
		return fmt.Errorf("it has %d values for %d partition keys", len(p.spelled), len(keys))
	}
	for k, key := range keys {
		spelled := p.spelled[k]
		if spelled == hiveNull {
			continue
		}
		// A crawler copies the colons of a time as its folder's name escapes them.
		if decoded, err := url.PathUnescape(spelled); err == nil && key.Type.Kind == vector.Timestamp {
			spelled = decoded
		}
		value, err := text.Parse(key.Type, spelled)
		if err != nil {
			return fmt.Errorf("its key %s: %w", key.Name, err)
		}
		p.values[k] = value
	}
	return nil
}
