package main

import (
	"context"
	"os"

	"golang.org/x/sys/unix"

	"prunefs/mountopts"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/views"
)

// openTree sets the process up for a config and checks its sources. Call done when
// finished with the tree.
func openTree(ctx context.Context, config views.Config) (tree *views.Tree, done func(), err error) {
	limitMemory(config.Memory)
	removeCache := func() {}
	if config.CacheDir == "" {
		config.CacheDir, removeCache, err = defaultCache()
		if err != nil {
			return nil, nil, err
		}
	}
	tree, err = views.Open(ctx, config)
	if err != nil {
		removeCache()
		return nil, nil, err
	}
	return tree, func() {
		tree.Close()
		removeCache()
	}, nil
}

// defaultCache returns the user's cache folder or, for a user without a writable
// home, as in many containers, a temporary one.
func defaultCache() (dir string, remove func(), err error) {
	dir = mountopts.DefaultCacheDir()
	if os.MkdirAll(dir, 0o700) == nil && unix.Access(dir, unix.W_OK) == nil {
		return dir, func() {}, nil
	}
	dir, err = os.MkdirTemp("", "prunefs-cache-")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

func treeConfig(o *mountopts.Options) views.Config {
	overrides := map[string]views.Options{}
	for path, options := range o.Overrides {
		overrides[path] = tableOptions(options)
	}
	return views.Config{
		Registry:      registry(),
		Source:        o.Source,
		Tables:        o.Tables,
		Views:         o.Views,
		Options:       tableOptions(o.Table),
		Overrides:     overrides,
		AllowExternal: o.AllowExternal,
		Browse:        o.Browse,
		SpillSize:     o.SpillSize,
		Threads:       o.Threads,
		Memory:        o.Memory,
		CacheDir:      o.CacheDir,
		CacheSize:     o.CacheSize,
		MaxScan:       o.MaxScan,
	}
}

func tableOptions(o mountopts.TableOptions) views.Options {
	return views.Options{
		Options: table.Options{
			Refresh: o.Refresh, Pin: o.PinSnapshot,
			Catalog: table.CatalogOptions{
				Warehouse: o.Warehouse, TokenFile: o.CatalogTokenFile, CredentialFile: o.CatalogCredentialFile,
				TokenURL: o.CatalogTokenURL, Scope: o.CatalogScope, SigV4: o.CatalogSigV4,
			},
			Store: store.Options{Endpoint: o.Endpoint, Region: o.Region, Profile: o.Profile, Anonymous: o.Anonymous, RequesterPays: o.RequesterPays},
		},
		PushdownFilters:     views.Pushdown(o.PushdownFilters),
		IgnorePartitionInfo: !o.PushdownPartitionInfo,
	}
}
