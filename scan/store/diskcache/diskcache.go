// Package diskcache keeps ranges of remote files on disk, for later views and mounts.
//
// Each file has a folder named by a hash, and each range is one entry in it:
//
//	HASH/OFFSET-LENGTH    the bytes, the file's version, a checksum of those and of the place
//
// Ranges are kept exactly as they were fetched, never rounded out to blocks. The
// folder is the only index and entries appear by rename, so any number of processes
// may share it without locks. Every failure, from a full disk to a damaged entry, is
// just a miss.
package diskcache

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"prunefs/scan/budget"
)

const (
	// maxEntry bounds what is read and checked to serve a few bytes.
	maxEntry     = 4 << 20
	maxTag       = 256
	checksumSize = 16
)

// Cache may be used in parallel.
type Cache struct {
	dir string
	space
}

// Open uses dir, which it makes private and fills with at most limit bytes.
func Open(dir string, limit int64) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(owner.Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s is not a folder of this user's own", dir)
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	c := &Cache{dir: dir, space: space{limit: limit}}
	c.mu.Lock()
	go func() {
		defer c.mu.Unlock()
		c.sweep(0)
	}()
	return c, nil
}

// Range is a run of bytes in a file.
type Range struct{ Offset, Length int64 }

// End returns the offset just past the range.
func (r Range) End() int64 { return r.Offset + r.Length }

// File is the cached part of one remote file.
type File struct {
	cache *Cache
	dir   string
	// Tag is the version that entries must have. If empty, it is set by the first one read.
	Tag string
}

// File returns the file with the given identity.
func (c *Cache) File(identity, tag string) *File {
	hash := sha256.Sum256([]byte(identity))
	return &File{cache: c, dir: filepath.Join(c.dir, fmt.Sprintf("%x", hash[:16])), Tag: tag}
}

// Read fills both ends of p from offset as far as it can, and returns the part between
// them that is still missing.
func (f *File) Read(p []byte, offset int64) (missing Range) {
	entries := f.entries()
	from, to := offset, offset+int64(len(p))
	for _, e := range entries {
		if from < to && e.Offset <= from && from < e.End() && f.copyOut(e, p, offset) {
			from = min(e.End(), to)
		}
	}
	for _, e := range slices.Backward(entries) {
		if from < to && e.Offset < to && to <= e.End() && f.copyOut(e, p, offset) {
			to = max(e.Offset, from)
		}
	}
	return Range{Offset: from, Length: to - from}
}

// entries returns the cached ranges by offset, and the longest first.
func (f *File) entries() []Range {
	found, _ := os.ReadDir(f.dir)
	var entries []Range
	for _, entry := range found {
		start, count, _ := strings.Cut(entry.Name(), "-")
		offset, err1 := strconv.ParseInt(start, 10, 63)
		length, err2 := strconv.ParseInt(count, 10, 32)
		if err1 == nil && err2 == nil && length > 0 && length <= maxEntry {
			entries = append(entries, Range{Offset: offset, Length: length})
		}
	}
	slices.SortFunc(entries, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Length, a.Length))
	})
	return entries
}

func (f *File) path(e Range) string {
	return filepath.Join(f.dir, fmt.Sprintf("%d-%d", e.Offset, e.Length))
}

func (f *File) checksum(e Range, data []byte, tag string) []byte {
	seed := xxh3.HashString(fmt.Sprint(filepath.Base(f.dir), e, tag))
	sum := xxh3.Hash128Seed(data, seed).Bytes()
	return sum[:]
}

// copyOut copies what an entry has of p, if the entry is sound.
func (f *File) copyOut(e Range, p []byte, offset int64) bool {
	file, err := os.Open(f.path(e))
	if err != nil {
		return false
	}
	defer file.Close()
	buffer := budget.Buffer(int(e.Length) + maxTag + checksumSize + 1)
	defer budget.Recycle(buffer)
	n, err := io.ReadFull(file, buffer)
	end := int64(n - checksumSize)
	if !errors.Is(err, io.ErrUnexpectedEOF) || end < e.Length {
		_ = os.Remove(file.Name())
		return false
	}
	data, tag := buffer[:e.Length], string(buffer[e.Length:end])
	if !bytes.Equal(buffer[end:n], f.checksum(e, data, tag)) || f.Tag != "" && tag != f.Tag {
		_ = os.Remove(file.Name())
		return false
	}
	f.Tag = tag
	copy(p[max(e.Offset-offset, 0):], data[max(offset-e.Offset, 0):])
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // the oldest leave first
	return true
}

// Write keeps the bytes at offset under the file's Tag, if there is room.
func (f *File) Write(p []byte, offset int64) {
	if len(f.Tag) > maxTag {
		return
	}
	for data := range slices.Chunk(p, maxEntry) {
		if f.cache.reserve(onDisk(int64(len(data)+len(f.Tag)+checksumSize))+blockSize, func() error { return f.write(data, offset) }) != nil {
			return
		}
		offset += int64(len(data))
	}
}

func (f *File) write(data []byte, offset int64) error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(f.dir, "new")
	if err != nil {
		return err
	}
	e := Range{Offset: offset, Length: int64(len(data))}
	_, err1 := file.Write(data)
	_, err2 := file.Write(append([]byte(f.Tag), f.checksum(e, data, f.Tag)...))
	err = errors.Join(err1, err2, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), f.path(e))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Drop forgets all of the file.
func (f *File) Drop() { _ = os.RemoveAll(f.dir) }
