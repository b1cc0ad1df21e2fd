package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"prunefs/metacache"
	"prunefs/scan/filescan"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// sampleTries is how many files are tried for the columns of a table with none left.
const sampleTries = 8

// union is what the footers of some files say together.
type union struct {
	fields []vector.Field // without the partition columns
	rows   []int64        // of each file
}

// schema is the columns of one file.
type schema struct {
	file   file
	fields []vector.Field
}

func (c *Catalog) unite(ctx context.Context, set *fileSet, chosen choice) (*union, error) {
	return metacache.Get(ctx, c.env.Cache, "folder union "+chosen.identity, func(ctx context.Context) (*union, int64, error) {
		u, err := c.readUnion(ctx, set, chosen.kept)
		// A file that is ruled out must not fail the view, so a bad one is passed over.
		for i := 0; len(chosen.kept) == 0 && i < min(sampleTries, len(set.files)); i++ {
			if u, err = c.readUnion(ctx, set, []int32{int32(i)}); err == nil || !isBadFile(err) {
				break
			}
		}
		if err != nil {
			return nil, 0, err
		}
		return u, int64(8*len(u.rows) + 256*len(u.fields)), nil
	})
}

func (c *Catalog) readUnion(ctx context.Context, set *fileSet, kept []int32) (*union, error) {
	objects := make([]store.Object, len(kept))
	for i, position := range kept {
		if objects[i] = set.files[position].object; objects[i].Err != nil {
			return nil, objects[i].Err
		}
	}
	u := &union{rows: make([]int64, 0, len(kept))}
	united := vector.NullType
	var shapers []schema // the files that changed the union, to blame in a conflict
	for footer, err := range filescan.Footers(ctx, c.env, objects) {
		if err != nil {
			return nil, err
		}
		next := schema{file: set.files[kept[len(u.rows)]]}
		if next.fields, err = withoutKeys(footer.Fields(), set.keys, next.file); err != nil {
			return nil, err
		}
		wider, ok := vector.Unite(united, &vector.Type{Kind: vector.Struct, Fields: next.fields})
		if !ok {
			return nil, conflict(united.Fields, shapers, next)
		}
		if wider != united {
			united, shapers = wider, append(shapers, next)
		}
		u.rows = append(u.rows, footer.Rows)
	}
	u.fields = united.Fields
	return u, nil
}

// withoutKeys drops the columns that some writers store in the file as well as in its
// path. The path's value is the one that counts.
func withoutKeys(fields, keys []vector.Field, f file) ([]vector.Field, error) {
	for k, key := range keys {
		isKey := func(field vector.Field) bool { return field.Name == key.Name }
		if !slices.ContainsFunc(fields, isKey) {
			continue
		}
		if !f.partition.given[k] {
			return nil, fmt.Errorf("%s holds the column %q, which other files take from %s=... folders, but is in no such folder; "+
				"move it into one, or choose files with files/PATTERN", f.object.URL(), key.Name, key.Name)
		}
		fields = slices.DeleteFunc(slices.Clone(fields), isKey)
	}
	return fields, nil
}

// conflict names the column of next that does not unite, and a file that it clashes with.
func conflict(united []vector.Field, shapers []schema, next schema) error {
	for _, mine := range next.fields {
		if t := typeOf(united, mine.Name); t == nil || unites(t, mine.Type) {
			continue
		}
		var blamed schema
		for _, earlier := range shapers {
			if t := typeOf(earlier.fields, mine.Name); t != nil {
				if blamed = earlier; !unites(t, mine.Type) {
					break
				}
			}
		}
		column, theirs, ours := innermost(mine.Name, typeOf(blamed.fields, mine.Name), mine.Type)
		return fmt.Errorf("column %q is %s in %s but %s in %s, and no type holds both exactly; choose files with files/PATTERN",
			column, theirs, blamed.file.object.URL(), ours, next.file.object.URL())
	}
	return fmt.Errorf("%s has two columns of one name, which cannot be matched with those of %s",
		next.file.object.URL(), shapers[0].file.object.URL())
}

// innermost follows a conflict between two structs down to the field that has it.
func innermost(name string, a, b *vector.Type) (string, *vector.Type, *vector.Type) {
	if a.Kind == vector.Struct && b.Kind == vector.Struct {
		for _, f := range b.Fields {
			if t := typeOf(a.Fields, f.Name); t != nil && !unites(t, f.Type) {
				return innermost(name+"."+f.Name, t, f.Type)
			}
		}
	}
	return name, a, b
}

func typeOf(fields []vector.Field, name string) *vector.Type {
	if i := slices.IndexFunc(fields, func(f vector.Field) bool { return f.Name == name }); i >= 0 {
		return fields[i].Type
	}
	return nil
}

func unites(a, b *vector.Type) bool {
	_, ok := vector.Unite(a, b)
	return ok
}

// isBadFile reports whether a file failed for a reason of its own, which will not pass.
func isBadFile(err error) bool {
	return !errors.Is(err, store.ErrUnavailable) && !errors.Is(err, context.Canceled)
}
