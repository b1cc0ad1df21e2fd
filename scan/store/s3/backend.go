package s3

import (
	"context"
	"errors"

	"prunefs/scan/store"
	"prunefs/scan/store/diskcache"
)

// backend is the three requests that reading a bucket takes. The Objects that it returns
// have no Store, and its errors do not name the key.
type backend interface {
	list(ctx context.Context, q store.Query) (page, error)
	head(ctx context.Context, key string) (store.Object, error)
	get(ctx context.Context, r *read) error
}

// page is part of a listing.
type page struct {
	entries []store.Object
	next    string
	exists  bool // some key starts with the folder's, if only an empty marker
}

// read is a ranged read under way. A get that fails leaves what remains to be done.
type read struct {
	object store.Object
	etag   string // that the bytes must have; if empty, it is set by the first to arrive
	offset int64
	into   []byte
}

// cached is a backend with a disk cache.
type cached struct {
	backend
	cache    *diskcache.Cache
	endpoint string
}

func (c *cached) get(ctx context.Context, r *read) error {
	identity := r.object.Claim()
	if r.object.Version != "" {
		identity = r.object.Identity()
	}
	file := c.cache.File(c.endpoint+"\x00"+identity, r.etag)
	missing := file.Read(r.into, r.offset)
	store.MeterOf(ctx).Cached.Add(int64(len(r.into)) - missing.Length)
	rest := r.into[missing.Offset-r.offset:][:missing.Length]
	r.etag, r.offset, r.into = file.Tag, missing.Offset, rest
	if len(rest) == 0 {
		return nil
	}
	fetched, start := rest, missing.Offset
	if o := r.object; o.WantedWhole && missing.End() == o.Size && file.Tag == "" {
		fetched, start = make([]byte, o.Size), 0
		r.offset, r.into = start, fetched
	}
	err := c.backend.get(ctx, r)
	if err == nil {
		copy(rest, fetched[missing.Offset-start:])
		file.Tag = r.etag
		file.Write(fetched, start)
	} else if errors.Is(err, store.ErrChanged) && r.object.Version == "" {
		file.Drop() // or its old ETag would be taken up again
	}
	return err
}
