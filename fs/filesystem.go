//go:build linux

package fs

import (
	"log/slog"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"prunefs/views"
	"prunefs/views/spool"
)

// forever is how long the kernel may remember what cannot change.
const forever = 24 * time.Hour

// fileSystem answers the kernel. The mount is read-only, so no write gets this far.
type fileSystem struct {
	fuse.RawFileSystem // refuses what is not implemented here

	tree       Tree
	spool      *spool.Spool
	server     *fuse.Server
	mountpoint string
	proc       string // see usableProc
	access     access
	programs   programs
	lookers    allowance

	exactSizes      bool
	mapsDirectFiles bool // the kernel can map a file that is open for direct I/O

	inodes   *inodeTable
	files    handleTable[*openFile]
	listings handleTable[[]fuse.DirEntry]
}

func newFileSystem(tree Tree, mountpoint string, options Options) *fileSystem {
	f := &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		tree:          tree,
		spool:         tree.Spool(),
		mountpoint:    mountpoint,
		proc:          usableProc(),
		access:        newAccess(options),
		programs:      newPrograms(options),
		exactSizes:    options.ExactSizes,
	}
	f.inodes = newInodeTable(f.spool, func(id uint64) bool { return f.server.InodeNotify(id, -1, 0).Ok() })
	return f
}

// Init is called before any request is served.
func (f *fileSystem) Init(server *fuse.Server) {
	f.server = server
	kernel := server.KernelSettings()
	f.mapsDirectFiles = kernel.Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0
	const linux510 = 32 // the first protocol version all of whose kernels follow the ledger's rule 4
	if kernel.Minor < linux510 && !f.exactSizes {
		slog.Warn("this kernel is older than Linux 5.10, and may not let a guessed size be withdrawn; mounting with --exact-sizes")
		f.exactSizes = true
	}
}

func (f *fileSystem) rulesFor(c caller) rules { return policy[f.programs.roleOf(c)] }

// Lookup waits for no scan, unless the name is error or sizes are exact. The tree's caches
// use up the whole refresh period, so the kernel may remember neither which version a name
// leads to nor that it is missing.
func (f *fileSystem) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	request := f.begin(cancel, in)
	defer request.end()
	if !f.access.allowsSearch(request.caller) {
		return fuse.EACCES
	}
	parent := f.inodes.get(in.NodeId)
	entry, err := f.tree.Lookup(request, append(parent.path(), name))
	if err != nil {
		return request.status(err)
	}
	n := f.inodes.remember(parent, name, entry)
	if entry.Dir {
		out.NodeId = n.id
		f.describeDir(n, entry, &out.Attr)
		out.SetEntryTimeout(forever) // every use of a directory resolves its path again
		return fuse.OK
	}
	if _, known := f.knownSize(n); !known && f.exactSizes {
		request.allowRestart(n)
		if _, err := f.waitForSize(request, n); err != nil {
			time.AfterFunc(retryWindow, func() { f.inodes.forget(n.id, 1) }) // a retry must find lastRestart
			return request.status(err)
		}
	}
	size, known := n.ledger.answerLookup()
	out.NodeId = n.id
	f.describeFile(n, size, &out.Attr)
	if known {
		out.SetAttrTimeout(forever)
	}
	return fuse.OK
}

func (f *fileSystem) Forget(id, lookups uint64) { f.inodes.forget(id, lookups) }

func (f *fileSystem) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	n := f.inodes.get(in.NodeId)
	switch {
	case n.isFile && in.Flags()&fuse.FUSE_GETATTR_FH != 0: // fstat names no handle: fuse_getattr
		return request.status(f.statOpenFile(request, f.files.get(in.Fh()), out))
	case n.isFile:
		return request.status(f.statFile(request, n, out))
	}
	entry, err := f.lookupDir(request, n)
	if err != nil && n.parent != nil {
		return request.status(err)
	}
	f.describeDir(n, entry, &out.Attr) // the root always answers, or it could not be unmounted
	return fuse.OK
}

// lookupDir resolves a directory's path, which the kernel may have walked from its cache.
// If the path now names a file, the kernel is made to look it up again.
func (f *fileSystem) lookupDir(request *request, n *inode) (views.Entry, error) {
	if !f.access.allowsSearch(request.caller) {
		return views.Entry{}, syscall.EACCES
	}
	entry, err := f.tree.Lookup(request, n.path())
	if err == nil && !entry.Dir {
		err = errRestart
	}
	return entry, err
}

func (f *fileSystem) describeDir(n *inode, entry views.Entry, attr *fuse.Attr) {
	f.describe(n, syscall.S_IFDIR|f.access.dirMode, entry.ModTime, attr)
}

func (f *fileSystem) describeFile(n *inode, size int64, attr *fuse.Attr) {
	f.describe(n, syscall.S_IFREG|f.access.fileMode, n.modTime, attr)
	attr.Size, attr.Blocks = uint64(size), uint64(size+511)/512
	attr.Blksize = uint32(f.spool.ReadSize()) // cat, cp and gawk read this much at a time
}

// describe gives directories one link too, which tells find not to count on the number.
func (f *fileSystem) describe(n *inode, mode uint32, modTime time.Time, attr *fuse.Attr) {
	*attr = fuse.Attr{Ino: n.number, Mode: mode, Nlink: 1, Owner: f.access.owner, Blksize: 4096}
	if !modTime.IsZero() {
		attr.SetTimes(&modTime, &modTime, &modTime)
	}
}

// StatFs reports one block, since df hides a file system that has none.
func (f *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Blocks: 1, Bsize: 4096, Frsize: 4096, NameLen: 1024, Files: uint64(f.inodes.len())}
	return fuse.OK
}
