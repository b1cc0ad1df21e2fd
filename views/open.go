package views

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"prunefs/delta"
	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/folder"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/store/s3"
	"prunefs/views/spool"
)

// parallelChecks bounds the sources that Open looks at together.
const parallelChecks = 16

// Open checks every source, override and named view of config, and returns their tree.
func Open(ctx context.Context, config Config) (*Tree, error) {
	cacheDir, err := filepath.Abs(config.CacheDir)
	if err != nil {
		return nil, err
	}
	config.CacheDir = cacheDir
	if config.Endpoint != "" {
		if _, err := s3.ParseEndpoint(config.Endpoint); err != nil {
			return nil, err
		}
	}
	shares := budget.New(config.Threads, config.Memory)
	t := &Tree{
		env:       &scan.Env{Budget: shares, Cache: metacache.New(shares.Metadata), SpillDir: config.CacheDir, SpillSize: config.SpillSize, MaxScan: config.MaxScan},
		browse:    config.Browse,
		opened:    time.Now(),
		attached:  map[string]*place{},
		named:     map[string][]string{},
		overrides: map[string]rules{},
		local:     store.Local(append(slices.Clip(config.Exclude), config.CacheDir)...),
	}
	t.anyAge = folder.NewCatalog(t.env, metacache.Forever, false)
	remoteCache := remoteCacheSize(config)
	t.s3 = sync.OnceValues(func() (*s3.Client, error) {
		return s3.New(context.WithoutCancel(ctx), s3.Options{
			Endpoint: config.Endpoint, Region: config.Region, Profile: config.Profile, Anonymous: config.Anonymous,
			CacheDir: config.CacheDir, CacheSize: remoteCache,
		})
	})
	for entry, options := range config.Overrides {
		t.overrides[strings.Trim(entry, "/")] = t.newRules(options)
	}
	for name, view := range config.Views {
		t.named[name] = splitPath(view)
	}
	if err := t.openSources(ctx, config); err != nil {
		return nil, err
	}
	if err := t.checkNames(ctx); err != nil {
		return nil, err
	}
	if t.spool, err = spool.New(shares, config.CacheDir, config.CacheSize-remoteCache); err != nil {
		return nil, err
	}
	return t, nil
}

// remoteCacheSize returns the part of the cache folder that is for bytes fetched from S3.
// The spool has the rest.
func remoteCacheSize(config Config) int64 {
	for _, source := range append(slices.Concat(slices.Collect(maps.Values(config.Tables))...), config.Source) {
		if _, _, remote, _ := s3.ParseURL(source); remote {
			return config.CacheSize / 2
		}
	}
	return 0
}

// splitPath returns the segments of a path from the root, as the kernel would give them.
func splitPath(text string) []string {
	return strings.FieldsFunc(path.Clean("/"+text), func(c rune) bool { return c == '/' })
}

func (t *Tree) openSources(ctx context.Context, config Config) error {
	t.root = &place{rules: t.newRules(config.Options)}
	places, sources := []*place{}, [][]string{}
	if config.Source != "" {
		places, sources = append(places, t.root), append(sources, []string{config.Source})
	}
	for _, name := range slices.Sorted(maps.Keys(config.Tables)) {
		p := &place{path: []string{name}, rules: t.root.rules}
		if override, ok := t.overrides[name]; ok {
			p.rules = override
		}
		t.attached[name] = p
		places, sources = append(places, p), append(sources, config.Tables[name])
	}

	err := eachPlace(ctx, places, func(i int, p *place) error { return t.locate(ctx, p, sources[i]) })
	if err != nil {
		return err
	}
	options := delta.Options{AllowExternal: config.AllowExternal, Local: t.local, Bucket: t.bucket}
	for _, p := range places {
		if p.kind == kindDirectory {
			options.Roots = append(options.Roots, p.at.Object)
		}
	}
	t.delta = delta.NewReader(t.env, options)
	return eachPlace(ctx, places, func(_ int, p *place) error { return t.checkSource(ctx, *p) })
}

// eachPlace visits places in parallel, and returns the first one's error.
func eachPlace(ctx context.Context, places []*place, visit func(i int, p *place) error) error {
	return parallel.Each(ctx, len(places), parallelChecks, func(_ context.Context, i int) error {
		err := visit(i, places[i])
		if err != nil && len(places[i].path) > 0 {
			return fmt.Errorf("table %s: %w", places[i].title(), err)
		}
		return err
	})
}

// locate fills in a place from its sources as the user wrote them.
func (t *Tree) locate(ctx context.Context, p *place, sources []string) error {
	objects := make([]store.Object, len(sources))
	for i, source := range sources {
		var err error
		if objects[i], err = t.parseSource(ctx, source); err != nil {
			return err
		}
	}
	if len(objects) == 1 {
		at, err := p.catalog.Locate(ctx, objects[0].Store, objects[0].Path)
		if !errors.Is(err, store.ErrNotFound) || !folder.IsPattern(objects[0].Path) {
			p.at, p.kind = at, kindOf(at)
			return err
		}
	}
	var err error
	p.kind = kindList
	p.list, err = p.catalog.Attach(ctx, objects)
	return err
}

// parseSource returns the store and the path that a source names.
func (t *Tree) parseSource(ctx context.Context, source string) (store.Object, error) {
	if strings.HasPrefix(strings.ToLower(source), "file:/") {
		local, err := filePath(source)
		return store.Object{Store: t.local, Path: local}, err
	}
	name, key, remote, err := s3.ParseURL(source)
	if err != nil {
		return store.Object{}, err
	}
	if remote {
		bucket, err := t.bucket(ctx, name)
		return store.Object{Store: bucket, Path: key}, err
	}
	absolute, err := filepath.Abs(source)
	return store.Object{Store: t.local, Path: absolute}, err
}

// filePath returns the path in file:///PATH, or in file:/PATH as Hadoop prints it.
// A ? or # is part of it, since people paste plain paths after the scheme.
func filePath(source string) (string, error) {
	local := source[len("file:"):]
	if rest, ok := strings.CutPrefix(local, "//"); ok {
		var host string
		if host, local, _ = strings.Cut(rest, "/"); host != "" && host != "localhost" {
			return "", fmt.Errorf("%s names the host %q; write file:///PATH with three slashes, or a plain path", source, host)
		}
	}
	if plain, err := url.PathUnescape(local); err == nil {
		local = plain
	}
	return path.Clean("/" + local), nil
}

// bucket opens a bucket. A mount with no S3 source never loads any AWS setting.
func (t *Tree) bucket(ctx context.Context, name string) (store.Store, error) {
	service, err := t.s3()
	if err != nil {
		return nil, err
	}
	t.usesS3.Store(true)
	return service.Bucket(ctx, name)
}

// checkSource fails if a source is of no use at all, and pins it if its rules say so.
func (t *Tree) checkSource(ctx context.Context, p place) error {
	err := p.classify(ctx, p.catalog)
	if err == nil && p.kind == kindFolder {
		err = folder.CheckSource(ctx, p.at)
	}
	switch {
	case err != nil:
	case p.kind == kindFile:
		_, err = p.catalog.Source(p.at).Table(ctx, p.title(), nil)
	case p.kind == kindList:
		_, err = p.list.Check(ctx)
	case p.kind == kindDelta:
		_, err = t.delta.Latest(ctx, deltaSource(&p))
		// Older versions may still be readable, so other faults are left to the views.
		if err != nil && !p.Pin && !errors.Is(err, delta.ErrNotTable) && !errors.Is(err, store.ErrDenied) {
			slog.Warn("the newest version cannot be read", "table", p.title(), "error", err)
			return ctx.Err()
		}
	case p.Pin && len(p.path) > 0:
		// A folder of several tables is no table itself, and still a good source.
		_, _ = p.catalog.Source(p.at).Check(ctx)
	}
	return err
}

// checkNames fails for an override or a named view that can never work as written.
func (t *Tree) checkNames(ctx context.Context) error {
	for _, entry := range slices.Sorted(maps.Keys(t.overrides)) {
		r, err := t.walk(ctx, splitPath(entry), t.findFresh)
		if err == nil && (!r.real() || t.named[r.path[0]] != nil) {
			err = errors.New("only a table or a folder takes options")
		}
		if err != nil {
			return fmt.Errorf("options for %s: %w", entry, t.explainUnknown(ctx, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.named)) {
		r, err := t.walk(ctx, []string{name}, t.findFresh)
		if err == nil && len(r.view.steps) > 0 {
			_, err = t.plan(ctx, r)
		}
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrArgument) {
			return fmt.Errorf("view %s: %w", name, t.explainUnknown(ctx, err))
		}
	}
	return ctx.Err()
}
