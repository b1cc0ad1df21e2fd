package folder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// snapshot returns the source as it is now, under a name for messages.
//
// A filter, which may be nil, leaves files out before their footers are read. The
// caller still applies its predicate to the rows. The columns are then those of the
// files that are left (or of one file, if none is), so a caller that misses a column
// or dislikes its type should ask again with no filter.
func (s *fileSource) snapshot(ctx context.Context, name string, filter *table.PartitionFilter) (*table.Snapshot, error) {
	if s.single {
		filter = nil
	}
	snapshot, err := s.build(ctx, name, filter)
	if errors.Is(err, store.ErrChanged) {
		snapshot, err = s.build(ctx, name, filter) // which lists again, now that the store has noticed
	}
	if err != nil || filter == nil || !filter.ColumnsOnly {
		return snapshot, err
	}
	whole, err := s.build(ctx, name, nil)
	if err != nil && !isBadFile(err) {
		return nil, err
	}
	if err != nil || !keepColumns(whole, snapshot) {
		return snapshot, nil //nolint:nilerr // A file that is ruled out must not fail the view.
	}
	return whole, nil
}

// keepColumns gives a table the columns of one made from some of its files, unless
// any of those is different in it.
func keepColumns(whole, part *table.Snapshot) bool {
	for _, f := range part.Fields {
		if !slices.ContainsFunc(whole.Fields, func(w vector.Field) bool {
			return w.Name == f.Name && w.Nullable == f.Nullable && w.Type.Equal(f.Type)
		}) {
			return false
		}
	}
	files, kept := whole.Files.(*fileList), part.Files.(*fileList)
	if !slices.EqualFunc(files.set.keys, kept.set.keys, func(a, b vector.Field) bool { return a.Name == b.Name }) {
		return false
	}
	whole.Fields, whole.Partitions, files.firstKey = part.Fields, part.Partitions, kept.firstKey
	whole.Identity += " with the columns of " + part.Identity
	return true
}

// spellings implements table.Snapshot.Spellings.
func (l *fileList) spellings(field int) []string {
	if k := field - l.firstKey; k >= 0 && k < len(l.set.keys) {
		return l.set.textValues[k]
	}
	return nil
}

// build goes through the three stages once.
func (s *fileSource) build(ctx context.Context, name string, filter *table.PartitionFilter) (*table.Snapshot, error) {
	set, err := s.files(ctx, filter)
	if err != nil {
		return nil, err
	}
	chosen, err := s.lister.choose(ctx, set, filter)
	if err != nil {
		return nil, err
	}
	united, err := s.lister.unite(ctx, set, chosen)
	if err != nil {
		return nil, err
	}
	if filter != nil && united.shadows(set.keys) {
		return s.build(ctx, name, nil)
	}
	files := &fileList{set: set, kept: united.kept, rows: united.rows, firstKey: len(united.fields)}
	snapshot := &table.Snapshot{
		Name:       name,
		Fields:     slices.Concat(united.fields, set.keys),
		IgnoreCase: united.respelled,
		NeverRound: true,
		Files:      files,
		Spellings:  files.spellings,
		Unlisted:   len(set.files) - len(chosen.kept),
		Identity:   chosen.identity,
		ModTime:    set.modTime,
	}
	for k := range set.keys {
		snapshot.Partitions = append(snapshot.Partitions, len(united.fields)+k)
	}
	leftOut := maps.Clone(set.leftOut)
	leftOut[isNotParquet] = united.manifests
	snapshot.Notes = omissionNotes(leftOut)
	if set.unlisted > 0 {
		snapshot.Notes = append(snapshot.Notes, scan.Note{Key: "folders not listed", Value: strconv.Itoa(set.unlisted)})
	}
	return snapshot, nil
}

// choice is the files of a set that a filter cannot rule out.
type choice struct {
	kept     []int32
	identity string
}

func (l *lister) choose(ctx context.Context, set *fileSet, filter *table.PartitionFilter) (choice, error) {
	key := "folder choice " + set.identity
	if filter != nil {
		key += " " + filter.Key
	}
	return metacache.Get(ctx, l.env.Cache, key, func(context.Context) (choice, int64, error) {
		chosen := choice{kept: set.survivors(filter), identity: set.identity}
		if len(chosen.kept) < len(set.files) {
			chosen.identity += fmt.Sprintf(" %x", xxh3.HashString128(fmt.Sprint(chosen.kept)).Bytes())
		}
		return chosen, int64(4*cap(chosen.kept) + len(chosen.identity)), nil
	})
}

// shadows reports whether a filter may have meant a column of the files by a name
// that it was offered for something in their paths.
func (u *union) shadows(keys []vector.Field) bool {
	return slices.ContainsFunc(u.fields, func(f vector.Field) bool {
		return sameName(f.Name, filenameColumn) ||
			slices.ContainsFunc(keys, func(key vector.Field) bool {
				// In the word form the longest name wins, so year.eq.x could mean a column "year.eq".
				return sameName(f.Name, key.Name) || strings.HasPrefix(f.Name, key.Name+".")
			})
	})
}

// sameName reports whether one spelling could stand for both columns.
func sameName(a, b string) bool {
	return strings.EqualFold(norm.NFC.String(strings.TrimSpace(a)), norm.NFC.String(strings.TrimSpace(b)))
}

// fileList shows the files of a union to the scan.
type fileList struct {
	set      *fileSet
	kept     []int32
	rows     []int64
	firstKey int // the position of the first partition column
}

func (l *fileList) Len() int { return len(l.kept) }

func (l *fileList) File(i int) table.File {
	f := l.set.files[l.kept[i]]
	return table.File{Name: f.name, Object: f.object, Partition: f.partition.values, Rows: l.rows[i]}
}

func (l *fileList) Bounds(column *expr.Column) func(int) expr.Bounds {
	k := column.Index - l.firstKey
	if k < 0 || k >= len(l.set.keys) {
		return nil
	}
	return func(i int) expr.Bounds {
		value := l.set.files[l.kept[i]].partition.values[k]
		bounds := expr.ConstantBounds(value, l.rows[i])
		bounds.Values = vector.Of(l.set.keys[k].Type, value)
		return bounds
	}
}
