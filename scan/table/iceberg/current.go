package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/lazyregexp"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// Only a catalog is sure which metadata file is current. Without one it is the file with the
// highest number. version-hint.text is never read, since it may be absent or stale.

func isMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

// numberedName matches v12.metadata.json and 00012-UUID.metadata.json, gzipped or not.
var numberedName = lazyregexp.New(`^(?:v(\d{1,18})|(\d{1,18})-[^.]+)(?:\.gz)?\.metadata\.json(?:\.gz)?$`)

type numberedFile struct {
	store.Object
	number int64
}

// findCurrent returns the metadata that a folder or file held at most source.Refresh ago.
func findCurrent(ctx context.Context, env *scan.Env, source table.Source) (*Metadata, error) {
	maxAge := store.TrustedAge(source.At.Store, source.Refresh)
	return metacache.Refresh(ctx, env.Cache, "iceberg current "+source.At.Key(), maxAge,
		func(ctx context.Context, previous *Metadata) (*Metadata, int64, error) {
			// A listing may show a file that a commit is still writing, or has just removed.
			const attempts, pause = 10, 50 * time.Millisecond
			for attempt := 1; ; attempt++ {
				metadata, file, err := loadCurrent(ctx, env, source.At, previous)
				if err == nil {
					return metadata, metadata.Size(), nil
				}
				unfinished := errors.Is(err, errDamagedMetadata) && time.Since(file.ModTime) < attempts*pause
				if !unfinished && !errors.Is(err, store.ErrChanged) || attempt == attempts || ctx.Err() != nil {
					return nil, 0, err
				}
				time.Sleep(pause)
			}
		})
}

// loadCurrent also returns the file that it chose. previous, which may be nil, only saves work.
func loadCurrent(ctx context.Context, env *scan.Env, at store.Object, previous *Metadata) (_ *Metadata, file store.Object, err error) {
	var listing []store.Object
	var numbered []numberedFile
	if at.Dir {
		listing, err = at.Store.List(ctx, store.Join(at.Path, metadataFolder), "")
		if err == nil || errors.Is(err, store.ErrNotFound) {
			numbered = numberedFiles(listing)
			file, err = newestFile(at, listing, numbered)
		}
	} else {
		file, err = at.Store.Stat(ctx, at.Path)
	}
	if err != nil {
		return nil, file, err
	}
	metadata := previous
	if previous == nil || previous.file != file.Identity() {
		metadata, err = ReadMetadata(ctx, file)
		if err != nil {
			return nil, file, err
		}
		metadata.noteManifestList(listing)
	}
	return metadata, file, checkOneTable(ctx, env, metadata, numbered)
}

// numberedFiles returns the metadata files of a listing that have a number, lowest first.
func numberedFiles(listing []store.Object) []numberedFile {
	var files []numberedFile
	for _, o := range listing {
		if o.Dir || !isMetadataFile(o.Name()) {
			continue
		}
		if match := numberedName().FindStringSubmatch(o.Name()); match != nil {
			number, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
			files = append(files, numberedFile{o, number})
		}
	}
	slices.SortStableFunc(files, func(a, b numberedFile) int { return cmp.Compare(a.number, b.number) })
	return files
}

const nameTheFile = "mount the right metadata file, or the table's catalog"

func newestFile(folder store.Object, listing []store.Object, numbered []numberedFile) (store.Object, error) {
	var newest []store.Object
	for _, file := range numbered {
		if file.number == numbered[len(numbered)-1].number {
			newest = append(newest, file.Object)
		}
	}
	if newest == nil {
		newest = slices.DeleteFunc(slices.Clone(listing), func(o store.Object) bool { return o.Dir || !isMetadataFile(o.Name()) })
	}
	switch len(newest) {
	case 0:
		return store.Object{}, table.NewError(table.ErrNotTable, folder.URL()+" is not an Iceberg table: it has no metadata/*.metadata.json")
	case 1:
		return newest[0], newest[0].Err
	}
	return store.Object{}, fmt.Errorf("either of %s and %s may be current, as after a failed commit; %s", newest[0].URL(), newest[1].Name(), nameTheFile)
}

// checkOneTable fails if the folder also holds another table's metadata. A table that is
// dropped and created again counts from zero, so the highest number may be the dead one's.
func checkOneTable(ctx context.Context, env *scan.Env, current *Metadata, numbered []numberedFile) error {
	suspects := suspectFiles(current, numbered)
	return parallel.Each(ctx, len(suspects), len(suspects), func(ctx context.Context, i int) error {
		file := suspects[i]
		uuid, err := metacache.Get(ctx, env.Cache, "iceberg uuid "+file.Identity(), func(ctx context.Context) (string, int64, error) {
			other, err := ReadMetadata(ctx, file)
			switch {
			case err == nil:
				return other.doc.UUID, int64(len(other.doc.UUID)), nil
			case errors.Is(err, errDamagedMetadata), errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrChanged):
				return "", 0, nil // left by a failed commit, or cleaned up just now
			}
			return "", 0, err
		})
		if err == nil && uuid != "" && current.doc.UUID != "" && uuid != current.doc.UUID {
			return fmt.Errorf("%s and %s have different table-uuids, as when a table is dropped and created again; %s",
				current.origin, file.Name(), nameTheFile)
		}
		return err
	})
}

// suspectFiles returns the few files that would give a second table away. Of those that the
// current one does not list as its forerunners, they are the first, the one written last,
// and the last two that share a number.
func suspectFiles(current *Metadata, numbered []numberedFile) []store.Object {
	known := map[string]bool{path.Base(current.origin): true}
	for _, earlier := range current.doc.MetadataLog {
		known[path.Base(earlier.File)] = true
	}
	var unknown, tied []store.Object
	for i, file := range numbered {
		if !known[file.Name()] {
			unknown = append(unknown, file.Object)
		}
		if i > 0 && numbered[i-1].number == file.number {
			tied = []store.Object{numbered[i-1].Object, file.Object}
		}
	}
	if unknown == nil {
		return nil
	}
	latest := slices.MaxFunc(unknown, func(a, b store.Object) int { return a.ModTime.Compare(b.ModTime) })
	return slices.DeleteFunc(slices.Compact(append([]store.Object{unknown[0], latest}, tied...)),
		func(o store.Object) bool { return known[o.Name()] })
}
