// Package store puts local folders, buckets and web servers behind one read-only interface.
//
// An Object names one version of a file. Every read is checked against that
// version, so bytes of two versions are never mixed, and whatever is derived from
// an Object can be cached under its Identity for ever.
//
// A Registry finds the Driver for a path or URL. The drivers are the packages local, s3,
// gcs, azure and httpfile; all but the first are built on package remote, which holds what
// they share. Fetch turns the ranges that a scan needs into few requests, and a Meter in
// the context counts their cost.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The causes that callers tell apart. Every error also names its file.
var (
	ErrNotFound = errors.New("no such file or folder")
	ErrDenied   = errors.New("access denied")
	ErrChanged  = errors.New("changed while it was being read")
	// ErrUnavailable is a remote failure that retries did not cure, and may pass.
	ErrUnavailable = errors.New("the store is unavailable")
)

// Store is the local file system or one bucket. Paths use slashes and have none
// at the end. They are absolute locally, and keys in a bucket, where "" is the root.
// All methods may be called in parallel.
type Store interface {
	// URL spells a path as users write it, for messages.
	URL(path string) string
	// ID tells apart the stores of a mount that spell their URLs alike: one bucket's name
	// at two endpoints, or with two sets of credentials. It holds no secret.
	ID() string
	// Remote reports whether requests are slow enough to plan around.
	Remote() bool
	// Stat describes the file or folder at path.
	Stat(ctx context.Context, path string) (Object, error)
	// List returns the entries of a folder whose names sort after the name
	// after, in byte order. In a bucket a file and a folder may share a name, and a
	// missing folder is an empty one; locally that is ErrNotFound.
	List(ctx context.Context, folder, after string) ([]Object, error)
	// Open prepares to read a file, and makes no remote request.
	Open(ctx context.Context, o Object) (Reader, error)
}

// A Pager is a Store whose listings come a page at a time, and that lists a whole
// tree in far fewer requests than it would take folder by folder.
type Pager interface {
	// Page returns the next entries, in no promised order, and the token of the page
	// after them, which is "" after the last.
	Page(ctx context.Context, q Query) (entries []Object, next string, err error)
}

// Query asks for one page of a folder.
type Query struct {
	Folder string
	Deep   bool   // the files at any depth and no folders, instead of the folder's own entries
	After  string // only paths inside Folder that sort after this
	Token  string // from the page before, if any
	Limit  int    // 0 for as many as the store gives
}

// An Identifier is a Store that has more to say about a file than its Object does.
type Identifier interface {
	// Identify returns what must also be equal for two files to hold the same bytes.
	Identify(o Object) string
}

// Object is one version of a file, or a folder.
type Object struct {
	Store   Store
	Path    string
	Dir     bool
	Size    int64
	ModTime time.Time
	// Version is the ETag, the generation, or the inode, size and times. It is empty for a
	// file known only from a table's log, which never reuses a name: the store then pins
	// the reads to the version that it first sees, and checks Size.
	Version string
	// Seen is set by Pinned, for a file with no Version: it is what the store knew of it then.
	Seen string
	// WantedWhole lets a remote store answer a read of the file's end by fetching all
	// of it into its cache, which saves the request that would follow.
	WantedWhole bool
	// Err is set on a listed entry that could not be examined, such as a broken link.
	Err error
}

// URL names the object in messages.
func (o Object) URL() string { return o.Store.URL(o.Path) }

// Key names the object's place in a cache in memory. Unlike its URL, it differs between stores.
func (o Object) Key() string { return o.Store.ID() + o.URL() }

// Name returns the last element of the path.
func (o Object) Name() string { return o.Path[strings.LastIndexByte(o.Path, '/')+1:] }

// Identity differs whenever the file's bytes may differ. Ask for it before reading
// what is to be kept under it.
func (o Object) Identity() string {
	if o.Version != "" {
		return o.Key() + "\x00" + o.Version
	}
	return o.Claim() + "\x00" + o.Pinned().Seen
}

// Pinned returns o as it is now, so that whoever opens it later gets the same bytes or
// ErrChanged. Unpinned, a file with no Version follows the last one that any scan saw.
func (o Object) Pinned() Object {
	if s, ok := o.Store.(Identifier); ok && o.Version == "" && o.Seen == "" {
		o.Seen = s.Identify(o)
	}
	return o
}

// Claim spells what a table's log claims of a file: its place, size and time. For a file
// with no Version, that stands in for one.
func (o Object) Claim() string {
	return fmt.Sprintf("%s\x00%d\x00%d", o.Key(), o.Size, o.ModTime.UnixMilli())
}

// Join returns the path of name, which may hold slashes, inside folder. It does not
// clean the path, since "." and ".." are ordinary parts of a key.
func Join(folder, name string) string {
	if folder == "" || folder == "/" || name == "" {
		return folder + name
	}
	return folder + "/" + name
}

// Reader reads one version of a file. ReadAt may be called in parallel.
type Reader interface {
	// ReadAt fills p from offset or fails; there are no short reads. It fails with
	// ErrChanged if the bytes might belong to another version.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	Close() error
}

// Range is a run of bytes in a file.
type Range struct{ Offset, Length int64 }

// End returns the offset just past the range.
func (r Range) End() int64 { return r.Offset + r.Length }

// CheckRange fails unless n bytes at offset lie within the file.
func (o Object) CheckRange(offset int64, n int) error {
	if offset < 0 || offset > o.Size-int64(n) {
		return fmt.Errorf("%s: cut short or damaged: %d bytes at offset %d lie outside its %d bytes",
			o.URL(), n, offset, o.Size)
	}
	return nil
}

// WrongSize is the error for a file whose size is not the one in its table's log.
func (o Object) WrongSize(size int64) error {
	return fmt.Errorf("%s: has %d bytes, but the table's log says %d: it was cut short or replaced", o.URL(), size, o.Size)
}
