package diskcache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	blockSize = 4096
	// Other processes write here unseen, so the folder is measured again each time this
	// one has added 1/recountShare of the limit. That is also the room a sweep leaves.
	recountShare = 8
)

var errNoRoom = errors.New("no room in the cache")

// space is the account of a cache's bytes.
type space struct {
	limit   int64
	used    atomic.Int64
	writing atomic.Int64 // reserved, and perhaps not on disk yet

	mu    sync.Mutex
	added int64 // since the last sweep
}

func onDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// Use returns about how many bytes the cache holds, and its limit.
func (c *Cache) Use() (used, limit int64) { return c.used.Load(), c.limit }

// reserve makes room for n bytes, and has write add them.
func (c *Cache) reserve(n int64, write func() error) error {
	if n > c.limit/2 {
		return errNoRoom
	}
	c.mu.Lock()
	if c.used.Load()+n > c.limit || c.added+n > c.limit/recountShare {
		c.sweep(max(n, c.limit/recountShare))
	}
	if c.used.Load()+n > c.limit {
		c.mu.Unlock()
		return errNoRoom
	}
	c.added += n
	c.used.Add(n)
	c.writing.Add(n)
	c.mu.Unlock()
	defer c.writing.Add(-n)
	return write()
}

type stored struct {
	path string
	size int64
	used time.Time
}

// sweep measures the cache, and removes the entries used longest ago until room is free.
// The caller holds the lock.
func (c *Cache) sweep(room int64) {
	used := c.writing.Load()
	var entries []stored
	folders, _ := os.ReadDir(c.dir)
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		dir := filepath.Join(c.dir, folder.Name())
		files, _ := os.ReadDir(dir)
		used += blockSize
		for _, file := range files {
			if info, err := file.Info(); err == nil {
				entries = append(entries, stored{filepath.Join(dir, file.Name()), onDisk(info.Size()), info.ModTime()})
				used += onDisk(info.Size())
			}
		}
		// A new folder is about to get its first entry; an old empty one never will.
		if info, err := folder.Info(); len(files) == 0 && err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(dir)
		}
	}
	slices.SortFunc(entries, func(a, b stored) int { return a.used.Compare(b.used) })
	for _, e := range entries {
		if used+room <= c.limit {
			break
		}
		if os.Remove(e.path) == nil {
			used -= e.size
		}
		if os.Remove(filepath.Dir(e.path)) == nil { // only if it is empty now
			used -= blockSize
		}
	}
	c.used.Store(used)
	c.added = 0
}
