package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan/store"
)

// bucket is one bucket as a store.
type bucket struct {
	store.Changes
	name    string
	backend backend
	ties    store.Ties[tie]
}

// tie is the version that the reads of a file from a Delta log are held to.
type tie struct {
	etag string
	// generation counts the replacements seen. It is part of the file's identity, so
	// that what was derived from the old bytes is not used with the new.
	generation int
}

var (
	_ store.Pager      = (*bucket)(nil)
	_ store.Identifier = (*bucket)(nil)
)

func (b *bucket) URL(path string) string { return store.Join("s3://"+b.name, path) }

func (*bucket) ID() string { return "" }

func (*bucket) Remote() bool { return true }

func (b *bucket) named(path string, err error) error { return fmt.Errorf("%s: %w", b.URL(path), err) }

// Stat tries the likelier kind first, to save a request. Either may be denied alone.
func (b *bucket) Stat(ctx context.Context, path string) (store.Object, error) {
	name := store.Object{Path: path}.Name()
	likelyFile := strings.Contains(name, ".") || name == "_last_checkpoint"
	var o store.Object
	var asFile error
	if likelyFile {
		if o, asFile = b.backend.head(ctx, path); asFile == nil && o.Size > 0 && !o.Dir {
			o.Store = b
			return o, nil
		} else if isFailure(asFile) {
			return store.Object{}, b.named(path, asFile)
		}
	}
	p, asFolder := b.backend.list(ctx, store.Query{Folder: path, Deep: true, Limit: 1})
	switch {
	case asFolder == nil && (p.exists || path == ""):
		return store.Object{Store: b, Path: path, Dir: true}, nil
	case isFailure(asFolder) || path == "":
		return store.Object{}, b.named(path, asFolder)
	case !likelyFile:
		o, asFile = b.backend.head(ctx, path)
	}
	if asFile != nil {
		// The answer to a listing says why, which that to a HEAD cannot.
		return store.Object{}, b.named(path, cmp.Or(asFolder, asFile))
	}
	o.Store = b
	return o, nil
}

// isFailure reports whether an error leaves no point in asking another way.
func isFailure(err error) bool {
	return err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDenied) || errors.Is(err, errNoCredentials)
}

func (b *bucket) Page(ctx context.Context, q store.Query) ([]store.Object, string, error) {
	p, err := b.backend.list(ctx, q)
	if errors.Is(err, store.ErrNotFound) {
		// A missing folder lists as empty, so this must not be taken for one.
		err = errors.New("the endpoint answered a listing with 404: the bucket is missing, or this is not an S3 endpoint")
	}
	if err != nil {
		return nil, "", b.named(q.Folder, err)
	}
	for i := range p.entries {
		p.entries[i].Store = b
	}
	return p.entries, p.next, nil
}

func (b *bucket) List(ctx context.Context, folder, after string) ([]store.Object, error) {
	var entries []store.Object
	for q := (store.Query{Folder: folder, After: after}); ; {
		page, next, err := b.Page(ctx, q)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
		if q.Token = next; next == "" {
			break
		}
	}
	entries = slices.DeleteFunc(entries, func(o store.Object) bool { return o.Name() <= after })
	slices.SortStableFunc(entries, func(a, b store.Object) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(entries), nil
}

func (b *bucket) tie(o store.Object) tie {
	return b.ties.Update(o, func(known tie) tie { return known })
}

func (b *bucket) Identify(o store.Object) string { return strconv.Itoa(b.tie(o).generation) }

func (b *bucket) Open(_ context.Context, o store.Object) (store.Reader, error) {
	return &reader{bucket: b, object: o.Pinned()}, nil
}

type reader struct {
	bucket *bucket
	object store.Object
}

func (r *reader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	o := r.object
	if err := cmp.Or(ctx.Err(), o.CheckRange(offset, len(p))); err != nil || len(p) == 0 {
		return err
	}
	request := &read{object: o, etag: o.Version, offset: offset, into: p}
	if o.Version == "" {
		return r.readTied(ctx, request)
	}
	err := r.bucket.backend.get(ctx, request)
	_, resized := errors.AsType[wrongSize](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound):
		err = fmt.Errorf("%w: it was removed", store.ErrChanged)
	case resized || errors.Is(err, errPastEnd):
		err = store.ErrChanged
	}
	return r.bucket.named(o.Path, r.bucket.Notice(err))
}

// readTied reads a file whose ETag is whichever was seen first.
func (r *reader) readTied(ctx context.Context, request *read) error {
	b, o := r.bucket, r.object
	request.etag = b.tie(o).etag
	err := b.backend.get(ctx, request)
	b.ties.Update(o, func(known tie) tie {
		if strconv.Itoa(known.generation) != o.Seen {
			err = store.ErrChanged
			return known
		}
		if err == nil {
			if known.etag = cmp.Or(known.etag, request.etag); known.etag != request.etag {
				err = store.ErrChanged
			}
		}
		if errors.Is(err, store.ErrChanged) {
			return tie{generation: known.generation + 1}
		}
		return known
	})
	if size, ok := errors.AsType[wrongSize](err); ok {
		return o.WrongSize(int64(size))
	}
	if err != nil {
		return b.named(o.Path, b.Notice(err))
	}
	return nil
}

func (*reader) Close() error { return nil }
