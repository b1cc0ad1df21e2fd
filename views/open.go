package views

import (
	"context"
	"maps"
	"slices"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/views/bind"
	"prunefs/views/spool"
)

// Open checks every source, override and named view of config, and returns their tree.
func Open(ctx context.Context, config Config) (_ *Tree, err error) {
	config.CacheDir = store.Absolute(config.CacheDir)
	lake := newLake(config)
	t := &Tree{lake: lake, catalogs: map[string]table.Catalog{}, binder: bind.New(lake), browse: config.Browse, opened: time.Now()}
	for _, newCatalog := range config.Registry.Catalogs {
		catalog := newCatalog(lake)
		if len(catalog.Schemes()) == 0 {
			t.catalogs[""] = catalog
		}
		for _, scheme := range catalog.Schemes() {
			t.catalogs[scheme] = catalog
		}
	}
	if err := t.Reconfigure(ctx, config); err != nil {
		return nil, err
	}
	t.spool, err = spool.New(lake.Env.Budget, config.CacheDir, config.CacheSize-lake.Stores.CacheSize)
	return t, err
}

func newLake(config Config) *table.Lake {
	shares := budget.New(config.Threads, config.Memory)
	shares.LimitSpill(config.SpillSize)
	stores := store.Config{Exclude: append(slices.Clip(config.Exclude), config.CacheDir), CacheDir: config.CacheDir, CacheSize: remoteCacheSize(config)}
	lake := &table.Lake{
		Env:           &scan.Env{Budget: shares, Cache: metacache.New(shares.Metadata), SpillDir: config.CacheDir, MaxScan: config.MaxScan},
		Stores:        store.NewRegistry(stores, config.Registry.Drivers...),
		AllowExternal: config.AllowExternal,
	}
	for _, newFormat := range config.Registry.Formats {
		lake.Formats = append(lake.Formats, newFormat(lake))
	}
	return lake
}

// remoteCacheSize returns the part of the cache folder that is for bytes fetched from
// remote stores. The spool has the rest.
func remoteCacheSize(config Config) int64 {
	for _, source := range append(slices.Concat(slices.Collect(maps.Values(config.Tables))...), config.Source) {
		if !store.IsLocal(source) {
			return config.CacheSize / 2
		}
	}
	return 0
}
