package fs

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// quietPeriod is how long the mount must be unused before it gives memory back.
const quietPeriod = 4 * time.Second

// keepHouse frees what is no longer used, until done.
func (f *fileSystem) keepHouse(done <-chan struct{}) {
	ticker := time.NewTicker(quietPeriod)
	defer ticker.Stop()
	held := 0 // how many results the spool had when memory was last given back
	used := false
	for {
		select {
		case <-done:
			return
		case <-f.inodes.crowded:
			f.shedInodes()
		case <-ticker.C:
			results, working := f.spool.Load()
			if f.busy.Swap(false) || working {
				used = true
			} else if used || results < held {
				runtime.GC() // pooled buffers last for two collections
				debug.FreeOSMemory()
				used, held = false, results
			}
		}
	}
}

// shedInodes asks the kernel to forget the inodes used longest ago. By itself it does
// so only when the whole machine is short of memory.
func (f *fileSystem) shedInodes() {
	old := f.inodes.leastUsed(maxInodes / 2)
	ids := make([]uint64, len(old))
	for i, n := range old {
		ids[i] = n.id
	}
	if f.server.PruneNotify(ids) != fuse.ENOSYS {
		return
	}
	// Before Linux 6.18 a name can only be invalidated, in use or not. That is harmless
	// for a file, but would take a program's working directory from under it.
	for _, n := range old {
		if n.source != nil {
			f.server.EntryNotify(n.parent.id, n.name)
		}
	}
}
