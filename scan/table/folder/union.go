package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/filescan"
	"prunefs/scan/parallel"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// sampleTries is how many files are tried for the columns of a table with none left.
const sampleTries = 8

// union is what the footers of some files say together. It never changes.
type union struct {
	fields    []vector.Field // without the partition columns
	respelled bool           // some file has a column's name in another case
	kept      []int32        // the positions in their set of the files that are Parquet
	rows      []int64        // of each of those
	manifests omissions      // the others
}

// unite returns the union of the chosen files. If there are none, it has the columns of another.
func (l *lister) unite(ctx context.Context, set *fileSet, chosen choice) (*union, error) {
	return metacache.Get(ctx, l.env.Cache, "folder union "+chosen.identity, func(ctx context.Context) (*union, int64, error) {
		u, err := l.readUnion(ctx, set, chosen.kept)
		if err == nil && len(u.kept) == 0 {
			u.fields, err = l.sampleFields(ctx, set)
		}
		if err != nil {
			return nil, 0, err
		}
		return u, int64(12*len(u.rows) + 256*len(u.fields)), nil
	})
}

// sampleFields returns the columns of one of the first files. A file that is ruled out must
// not fail the view, so a bad one is passed over.
func (l *lister) sampleFields(ctx context.Context, set *fileSet) ([]vector.Field, error) {
	failure := fmt.Errorf("%w: %s is not Parquet", errNoFiles, set.files[0].object.URL())
	for i := range int32(min(sampleTries, len(set.files))) {
		switch u, err := l.readUnion(ctx, set, []int32{i}); {
		case err == nil && len(u.kept) > 0:
			return u.fields, nil
		case err != nil && !isBadFile(err):
			return nil, err
		case err != nil:
			failure = err
		}
	}
	return nil, failure
}

func (l *lister) readUnion(ctx context.Context, set *fileSet, positions []int32) (*union, error) {
	window := func(position int32, _ int) int { return filescan.FootersAhead(l.env, set.files[position].object) }
	quick := func(position int32) bool { return filescan.HasQuickFooter(set.files[position].object) }
	footers := parallel.MapQuick(ctx, slices.Values(positions), quick, window, func(ctx context.Context, position int32) (*parquet.Footer, error) {
		return l.footerOf(ctx, &set.files[position])
	})
	u := &union{kept: make([]int32, 0, len(positions)), rows: make([]int64, 0, len(positions))}
	var columns storedFields
	var manifests []string
	keys := keyColumns{keys: set.keys}
	for footer, err := range footers {
		if err != nil {
			return nil, err
		}
		position := positions[len(u.kept)+len(manifests)]
		f := &set.files[position]
		if footer == nil {
			manifests = append(manifests, f.name)
			continue
		}
		columns.add(f.object, footer, keys.without(footer, f))
		u.kept, u.rows = append(u.kept, position), append(u.rows, footer.Rows)
	}
	var r resolver
	u.fields = r.fields("", []*storedFields{&columns})
	u.respelled, u.manifests = r.respelled, summarise(manifests)
	return u, keys.check()
}

// footerOf returns nil for a file that turns out not to be data, such as a manifest.
func (l *lister) footerOf(ctx context.Context, f *file) (*parquet.Footer, error) {
	if f.object.Err != nil {
		return nil, f.object.Err
	}
	footer, err := filescan.Footer(ctx, l.env, f.object)
	if err == nil || f.named || !mayBeManifest(f.object.Name()) || !isBadFile(err) {
		return footer, err
	}
	reader, openErr := f.object.Store.Open(ctx, f.object)
	if openErr != nil {
		return nil, err
	}
	defer reader.Close()
	start := make([]byte, min(f.object.Size, 4))
	if reader.ReadAt(ctx, start, 0) != nil || string(start) == "PAR1" || string(start) == "PARE" {
		return nil, err
	}
	return nil, nil
}

// isBadFile reports whether a file failed for a reason of its own, which will not pass.
func isBadFile(err error) bool {
	return !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, context.Canceled)
}

// keyColumns deals with the files that have a column named as a partition key.
type keyColumns struct {
	keys []vector.Field
	// beside holds the columns that some file has as well as a key of another spelling.
	beside map[string]bool
	// strays are columns named as a key, in files that lie in no folder of that key.
	strays []strayColumn
}

type strayColumn struct{ url, name, key string }

// without drops the columns that some writers store in the file as well as in its path.
// The path's value is the one that counts. A file of no rows need not have the key in its path.
func (c *keyColumns) without(footer *parquet.Footer, f *file) []*parquet.Node {
	columns := footer.Columns
	for k, key := range c.keys {
		inPath := f.partition.spellings[k]
		for _, column := range columns {
			switch name := column.Field.Name; {
			case !strings.EqualFold(name, key.Name):
			case inPath == "" && footer.Rows > 0:
				if !slices.ContainsFunc(c.strays, func(s strayColumn) bool { return s.name == name }) {
					c.strays = append(c.strays, strayColumn{f.object.URL(), name, key.Name})
				}
			case name == inPath || name == key.Name || inPath == "":
				columns = slices.DeleteFunc(slices.Clone(columns), func(other *parquet.Node) bool { return other == column })
			case c.beside == nil:
				c.beside = map[string]bool{name: true}
			default:
				c.beside[name] = true
			}
		}
	}
	return columns
}

// check fails if one column comes from the path in some files, and from inside others.
func (c *keyColumns) check() error {
	for _, stray := range c.strays {
		if !c.beside[stray.name] {
			return fmt.Errorf("%s holds the column %q, which other files take from %s=... folders, but is in no such folder; "+
				"move it into one, or choose files with files/PATTERN", stray.url, stray.name, stray.key)
		}
	}
	return nil
}
