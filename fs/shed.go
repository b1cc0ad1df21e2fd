//go:build linux

package fs

import "github.com/hanwen/go-fuse/v2/fuse"

func (f *fileSystem) shedInodesWhenCrowded(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-f.inodes.crowded:
			f.shedInodes()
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
		if n.isFile {
			f.server.EntryNotify(n.parent.id, n.name)
		}
	}
}
