package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"prunefs/scan/store"
)

// pin is the version that the reads of a file from a table's log are held to.
type pin struct {
	version string
	// replacements counts the other versions seen before. It is part of the file's identity,
	// so that what was derived from the old bytes is not used with the new.
	replacements int
}

func (b *bucket) pinOf(o store.Object) pin {
	return b.pins.Update(o, func(known pin) pin { return known })
}

func (b *bucket) Identify(o store.Object) string { return strconv.Itoa(b.pinOf(o).replacements) }

func (b *bucket) Open(_ context.Context, o store.Object) (store.Reader, error) {
	return &reader{bucket: b, object: o.Pinned()}, nil
}

type reader struct {
	bucket *bucket
	object store.Object
}

// rangeRead is a read under way. An attempt that fails leaves what remains to be done.
type rangeRead struct {
	object  store.Object
	version string // that the bytes must have; if empty, it is set by the first to arrive
	offset  int64
	into    []byte
}

// sizeError is the size of an object that should have had another.
type sizeError int64

func (e sizeError) Error() string { return fmt.Sprintf("it has %d bytes", int64(e)) }

func (r *reader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	b, o := r.bucket, r.object
	if err := cmp.Or(ctx.Err(), o.CheckRange(offset, len(p))); err != nil || len(p) == 0 {
		return err
	}
	read := &rangeRead{object: o, version: o.Version, offset: offset, into: p}
	if o.Version == "" {
		return b.readPinned(ctx, read)
	}
	err := b.readCached(ctx, read)
	_, resized := errors.AsType[sizeError](err)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = fmt.Errorf("%w: it was removed", store.ErrChanged)
	case resized || errors.Is(err, errPastEnd):
		err = store.ErrChanged
	}
	return b.withURL(o.Path, b.NoteChange(err))
}

func (*reader) Close() error { return nil }

// readPinned reads a file whose version is whichever was seen first.
func (b *bucket) readPinned(ctx context.Context, read *rangeRead) error {
	o := read.object
	read.version = b.pinOf(o).version
	err := b.readCached(ctx, read)
	b.pins.Update(o, func(known pin) pin {
		if strconv.Itoa(known.replacements) != o.Seen {
			err = store.ErrChanged
			return known
		}
		if err == nil {
			known.version = cmp.Or(known.version, read.version)
			if known.version != read.version {
				err = store.ErrChanged
			}
		}
		if errors.Is(err, store.ErrChanged) {
			return pin{replacements: known.replacements + 1}
		}
		return known
	})
	if size, ok := errors.AsType[sizeError](err); ok {
		return o.WrongSize(int64(size))
	}
	return b.withURL(o.Path, b.NoteChange(err))
}

// readCached serves what it can from the disk cache, and keeps there what it had to fetch.
func (b *bucket) readCached(ctx context.Context, read *rangeRead) error {
	if b.cache == nil {
		return b.readRemote(ctx, read)
	}
	o := read.object
	// Unlike the object's Identity, this is the same in every mount.
	version := cmp.Or(o.Version, fmt.Sprintf("%d\x00%d", o.Size, o.ModTime.UnixMilli()))
	file := b.cache.File(b.address+"\x00"+o.URL()+"\x00"+version, read.version)
	missing := file.Read(read.into, read.offset)
	store.MeterOf(ctx).Cached.Add(int64(len(read.into)) - missing.Length)
	rest := read.into[missing.Offset-read.offset:][:missing.Length]
	read.version = file.Tag
	if len(rest) == 0 {
		return nil
	}
	fetched, start := rest, missing.Offset
	if o.WantedWhole && missing.End() == o.Size && file.Tag == "" {
		fetched, start = make([]byte, o.Size), 0
	}
	read.offset, read.into = start, fetched
	err := b.readRemote(ctx, read)
	if err == nil {
		copy(rest, fetched[missing.Offset-start:])
		file.Tag = read.version
		file.Write(fetched, start)
	} else if errors.Is(err, store.ErrChanged) && o.Version == "" {
		file.Drop() // or its old version would be pinned again
	}
	return err
}

// readRemote resumes after a failure from the byte where it stopped.
func (b *bucket) readRemote(ctx context.Context, read *rangeRead) error {
	return b.requester.do(ctx, func(ctx context.Context, credentials store.Credentials) (bool, error) {
		wanted := store.Range{Offset: read.offset, Length: int64(len(read.into))}
		content, err := b.service.Get(ctx, credentials, read.object.Path, read.version, wanted)
		if err != nil {
			return false, err
		}
		defer content.Body.Close()
		if err := b.checkContent(read, content); err != nil {
			return false, err
		}
		n, err := io.ReadFull(content.Body, read.into)
		if content.Downloaded {
			store.MeterOf(ctx).Cached.Add(int64(n))
		} else {
			store.MeterOf(ctx).Bytes.Add(int64(n))
		}
		read.offset, read.into = read.offset+int64(n), read.into[n:]
		if err != nil {
			return n > 0, OrMalformed(err)
		}
		return false, nil
	})
}

// checkContent does not trust the server to have honoured the condition or the range.
func (b *bucket) checkContent(read *rangeRead, content Content) error {
	read.version = cmp.Or(read.version, content.Version)
	if content.Version != "" && content.Version != read.version {
		return store.ErrChanged
	}
	first, size := int64(0), content.Length
	if content.ContentRange != "" {
		first, size = ParseContentRange(content.ContentRange)
	}
	if first != read.offset || size < 0 {
		return fmt.Errorf("the endpoint %s does not honour ranged reads", b.requester.server)
	}
	if size != read.object.Size {
		return sizeError(size)
	}
	return nil
}

// RangeHeader spells a range that is not empty as HTTP does.
func RangeHeader(r store.Range) string { return fmt.Sprintf("bytes=%d-%d", r.Offset, r.End()-1) }

// ParseContentRange returns where a body starts and the size of the whole object, or -1 for both.
func ParseContentRange(header string) (first, size int64) {
	var last int64
	if _, err := fmt.Sscanf(header, "bytes %d-%d/%d", &first, &last, &size); err != nil {
		return -1, -1
	}
	return first, size
}

// BareETag drops the quotes, which some servers put in headers but not in listings.
func BareETag(etag string) string { return strings.Trim(strings.TrimPrefix(etag, "W/"), `"`) }
