//go:build linux

package fs

import (
	"os"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// access says who owns the mount's files and who may use them.
//
// The kernel checks modes only under default_permissions, with which it would ask for a
// file's size before every open: fuse_permission. And it knows no allow_root. So the daemon
// checks each lookup, open and listing. An open descriptor works for whoever holds it.
type access struct {
	owner             fuse.Owner
	fileMode, dirMode uint32
	mounter           uint32 // always let in, since that user can read the sources anyway
	rootOnly          bool   // besides the mounter
}

func newAccess(options Options) access {
	a := access{
		owner:    fuse.Owner{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())},
		fileMode: 0o644, dirMode: 0o755, // writable only so that a copy is
		mounter:  uint32(os.Geteuid()),
		rootOnly: options.AllowRoot,
	}
	if options.UID != nil {
		a.owner.Uid = *options.UID
	}
	if options.GID != nil {
		a.owner.Gid = *options.GID
	}
	if options.Umask != nil {
		a.fileMode = 0o777 &^ *options.Umask
		a.dirMode = a.fileMode
	}
	return a
}

// allows reports whether a caller has the rights in want, of R_OK and X_OK, under a mode.
func (a access) allows(c caller, mode, want uint32) bool {
	owner, group, others := mode>>6&want == want, mode>>3&want == want, mode&want == want
	switch {
	case c.Uid == 0 || c.Uid == a.mounter:
		return true
	case a.rootOnly:
		return false
	case c.Uid == a.owner.Uid:
		return owner
	case group != others && c.inGroup(a.owner.Gid):
		return group
	}
	return others
}

// allowsSearch reports whether a caller may look up names. All directories have one mode.
func (a access) allowsSearch(c caller) bool { return a.allows(c, a.dirMode, unix.X_OK) }

// Access answers access and chdir.
func (f *fileSystem) Access(cancel <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	n, mode := f.inodes.get(in.NodeId), f.access.dirMode
	if n.isFile {
		mode = f.access.fileMode
	}
	switch {
	case in.Mask&unix.W_OK != 0:
		return fuse.EROFS
	case !f.access.allows(request.caller, mode, in.Mask):
		return fuse.EACCES
	case n.isFile && in.Mask&unix.X_OK != 0 && mode&0o111 == 0:
		return fuse.EACCES
	case n.isFile || n.parent == nil:
		return fuse.OK
	}
	_, err := f.lookupDir(request, n)
	return request.status(err)
}
