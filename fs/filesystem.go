package fs

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"prunefs/scan/store"
	"prunefs/views"
	"prunefs/views/spool"
)

// forever is how long the kernel may remember what cannot change.
const forever = 24 * time.Hour

// tree is what the file system needs of a views.Tree.
type tree interface {
	Lookup(ctx context.Context, path []string) (views.Entry, error)
	List(ctx context.Context, path []string) ([]views.Entry, error)
	Spool() *spool.Spool
}

// fileSystem answers the kernel. The mount is read-only, so no write gets this far.
type fileSystem struct {
	fuse.RawFileSystem // refuses what is not implemented here

	tree       tree
	spool      *spool.Spool
	server     *fuse.Server
	mountpoint string
	owner      fuse.Owner
	programs   programs

	inodes   *inodeTable
	files    handleTable[*openFile]
	listings handleTable[[]fuse.DirEntry]
}

func newFileSystem(tree tree, mountpoint string, options Options) *fileSystem {
	return &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		tree:          tree,
		spool:         tree.Spool(),
		mountpoint:    mountpoint,
		owner:         fuse.Owner{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())},
		programs:      newPrograms(options),
		inodes:        newInodeTable(),
	}
}

func (f *fileSystem) Init(server *fuse.Server) { f.server = server }

// Lookup waits for no scan, unless the name is error. The tree's caches use up the whole
// refresh period, so the kernel may remember neither which version a name leads to nor
// that it is missing.
func (f *fileSystem) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	request := begin(cancel, in)
	defer request.end()
	parent := f.inodes.get(in.NodeId)
	entry, err := f.tree.Lookup(request, append(parent.path(), name))
	if err != nil {
		return request.status(err)
	}
	n := f.inodes.remember(parent, name, entry)
	out.NodeId = n.id
	if entry.Dir {
		f.describeDir(n, entry, &out.Attr)
		out.SetEntryTimeout(forever)
		return fuse.OK
	}
	if size, known := f.knownSize(n); known {
		f.describeFile(n, size, &out.Attr)
		out.SetAttrTimeout(n.sizeTimeout())
	} else {
		n.noteGuess(in.Pid)
		f.describeFile(n, hugeSize, &out.Attr)
	}
	return fuse.OK
}

func (f *fileSystem) Forget(id, lookups uint64) { f.inodes.forget(id, lookups) }

func (f *fileSystem) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	request := begin(cancel, &in.InHeader)
	defer request.end()
	n := f.inodes.get(in.NodeId)
	if n.isFile {
		return request.status(f.statFile(request, n, in.Flags()&fuse.FUSE_GETATTR_FH != 0, out))
	}
	entry, err := f.lookupDir(request, n)
	if err != nil && n.parent != nil {
		return request.status(err)
	}
	f.describeDir(n, entry, &out.Attr) // the root always answers, or it could not be unmounted
	return fuse.OK
}

// lookupDir resolves a directory's path. If that now names a file, ESTALE makes the
// kernel look it up again.
func (f *fileSystem) lookupDir(ctx context.Context, n *inode) (views.Entry, error) {
	entry, err := f.tree.Lookup(ctx, n.path())
	if err == nil && !entry.Dir {
		err = syscall.ESTALE
	}
	return entry, err
}

func (f *fileSystem) describeDir(n *inode, entry views.Entry, attr *fuse.Attr) {
	f.describe(n, syscall.S_IFDIR|0o755, entry.ModTime, attr)
}

func (f *fileSystem) describeFile(n *inode, size int64, attr *fuse.Attr) {
	f.describe(n, syscall.S_IFREG|0o644, n.modTime, attr)
	attr.Size, attr.Blocks = uint64(size), uint64(size+511)/512
	attr.Blksize = uint32(f.spool.ReadSize()) // cat, cp, awk and Python read this much at a time
}

// describe gives directories one link too, which tells find not to count on the number.
func (f *fileSystem) describe(n *inode, mode uint32, modTime time.Time, attr *fuse.Attr) {
	*attr = fuse.Attr{Ino: n.number, Mode: mode, Nlink: 1, Owner: f.owner, Blksize: 4096}
	if !modTime.IsZero() {
		attr.SetTimes(&modTime, &modTime, &modTime)
	}
}

func (f *fileSystem) Access(_ <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	switch {
	case in.Mask&unix.W_OK != 0:
		return fuse.EROFS
	case in.Mask&unix.X_OK != 0 && f.inodes.get(in.NodeId).isFile:
		return fuse.EACCES
	}
	return fuse.OK
}

// StatFs reports one block, since df hides a file system that has none.
func (f *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Blocks: 1, Bsize: 4096, Frsize: 4096, NameLen: 1024, Files: uint64(f.inodes.len())}
	return fuse.OK
}

// errno picks the number for a failure. Its message is in the view's error file.
func errno(err error) syscall.Errno {
	if number, ok := err.(syscall.Errno); ok { //nolint:errorlint // a wrapped one is a source's, not ours
		return number
	}
	switch {
	case errors.Is(err, store.ErrDenied):
		return syscall.EACCES
	case errors.Is(err, store.ErrChanged):
		return syscall.ESTALE
	case errors.Is(err, views.ErrArgument):
		return syscall.EINVAL
	case errors.Is(err, views.ErrNotFound):
		return syscall.ENOENT
	}
	return syscall.EIO
}
