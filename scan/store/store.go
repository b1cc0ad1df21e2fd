// Package store puts local folders and S3 buckets behind one read-only interface.
//
// An Object names one version of a file. Every read is checked against that
// version, so bytes of two versions are never mixed, and whatever is derived from
// an Object can be cached under its Identity for ever.
package store

import (
	"context"
	"errors"
	"time"
)

// The causes that callers tell apart. Every error also names its file.
var (
	ErrNotFound = errors.New("no such file or folder")
	ErrDenied   = errors.New("access denied")
	ErrChanged  = errors.New("changed while it was being read")
)

// Store is the local file system or one bucket. Paths use slashes and have none
// at the end. They are absolute locally, and keys on S3, where "" is the root.
// All methods may be called in parallel.
type Store interface {
	// URL spells a path as users write it, for messages.
	URL(path string) string
	// Remote reports whether requests are slow enough to plan around.
	Remote() bool
	// Stat describes the file or folder at path.
	Stat(ctx context.Context, path string) (Object, error)
	// List returns the entries of a folder whose names sort after the name
	// after, in byte order.
	List(ctx context.Context, folder, after string) ([]Object, error)
	// Open prepares to read a file, and makes no remote request.
	Open(ctx context.Context, o Object) (Reader, error)
}

// Object is one version of a file, or a folder.
type Object struct {
	Store   Store
	Path    string
	Dir     bool
	Size    int64
	ModTime time.Time
	// Version is the ETag, or the inode, size and times. It is empty for a file
	// known only from a Delta log, which never reuses a name: the store then ties
	// the reads to the version that it first sees, and checks Size.
	Version string
}

// URL names the object in messages.
func (o Object) URL() string { return o.Store.URL(o.Path) }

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
