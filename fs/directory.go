//go:build linux

package fs

import (
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// OpenDir only checks the path. Programs open directories that they never list.
func (f *fileSystem) OpenDir(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	if !f.access.allows(request.caller, f.access.dirMode, unix.R_OK) {
		return fuse.EACCES
	}
	if n := f.inodes.get(in.NodeId); n.parent != nil {
		if _, err := f.lookupDir(request, n); err != nil {
			return request.status(err)
		}
	}
	out.Fh = f.listings.add(nil)
	return fuse.OK
}

// ReadDir lists the directory when it is read from the start, and serves the rest
// from that one listing.
func (f *fileSystem) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	listing := f.listings.get(in.Fh)
	if in.Offset == 0 || listing == nil {
		fresh, err := f.list(request, f.inodes.get(in.NodeId))
		if err != nil {
			return request.status(err)
		}
		listing = fresh
		f.listings.set(in.Fh, listing)
	}
	for _, entry := range listing[min(in.Offset, uint64(len(listing))):] {
		if !out.AddDirEntry(entry) {
			break
		}
	}
	return fuse.OK
}

func (f *fileSystem) list(request *request, n *inode) ([]fuse.DirEntry, error) {
	entries, err := f.tree.List(request, n.path())
	if err != nil {
		return nil, err
	}
	parent := n
	if n.parent != nil {
		parent = n.parent
	}
	listing := append(make([]fuse.DirEntry, 0, len(entries)+2),
		fuse.DirEntry{Name: ".", Mode: syscall.S_IFDIR, Ino: n.number},
		fuse.DirEntry{Name: "..", Mode: syscall.S_IFDIR, Ino: parent.number})
	for _, entry := range entries {
		mode := uint32(syscall.S_IFREG)
		if entry.Dir {
			mode = syscall.S_IFDIR
		}
		listing = append(listing, fuse.DirEntry{Name: entry.Name, Mode: mode, Ino: n.pathNumber(entry.Name)})
	}
	return listing, nil
}

func (f *fileSystem) ReleaseDir(in *fuse.ReleaseIn) { f.listings.remove(in.Fh) }
