package fs

import (
	"log/slog"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"prunefs/views"
	"prunefs/views/spool"
)

// openFile is what a program has open.
type openFile struct {
	*spool.Handle
	inode *inode
}

// Open starts no work.
func (f *fileSystem) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if in.Flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return fuse.EROFS
	}
	n := f.inodes.get(in.NodeId)
	request := begin(cancel, &in.InHeader)
	defer request.end()
	handle, err := f.openInSpool(request, n)
	if err != nil {
		return request.status(err)
	}
	n.opened.Store(true)
	file := &openFile{handle, n}
	out.Fh = f.files.add(file)
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH
	if f.bypassesPageCache(file) {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	return fuse.OK
}

// bypassesPageCache holds for a file of unknown size, and for one copied from a source.
// The page cache would cut its reads into small requests, and hold its bytes a second
// time. Older kernels cannot map such a file, so there only a remote source is worth it.
func (f *fileSystem) bypassesPageCache(file *openFile) bool {
	_, known := f.knownSize(file.inode)
	copies, remote := file.Copies()
	canMap := f.server.KernelSettings().Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0
	return !known || file.inode.volatile || remote || copies && canMap
}

func (f *fileSystem) openInSpool(request *request, n *inode) (*spool.Handle, error) {
	source, err := f.inodes.sourceOf(n, func() (views.Entry, error) { return f.tree.Lookup(request, n.path()) })
	if err != nil {
		return nil, err
	}
	return f.spool.Open(source), nil
}

func (f *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	file := f.files.get(in.Fh)
	f.files.remove(in.Fh)
	f.knownSize(file.inode) // the inode may outlast the result
	file.Close()
}

func (f *fileSystem) Read(cancel <-chan struct{}, in *fuse.ReadIn, scratch []byte) (fuse.ReadResult, fuse.Status) {
	request := begin(cancel, &in.InHeader)
	defer request.end()
	file := f.files.get(in.Fh)

	// The page cache takes a short read for the end of the file, and so do some programs.
	// Only a direct read names the owner of the caller's locks.
	var acceptsFewer func() bool
	if in.ReadFlags&fuse.READ_LOCKOWNER != 0 {
		acceptsFewer = func() bool { return f.programs.of(request.pid)&readsOn != 0 }
	}
	bytes, err := file.Read(request, scratch, int64(in.Offset), acceptsFewer)
	if err != nil {
		return nil, request.status(err)
	}
	if bytes.Len() < len(scratch) && !f.keptItsSize(file.inode) {
		bytes.Release()
		return nil, fuse.EIO
	}
	return readResult{bytes}, fuse.OK
}

// keptItsSize checks a file that was produced a second time against the size it was
// known by. A difference is a bug, but must not pass for the end of the file.
func (f *fileSystem) keptItsSize(n *inode) bool {
	before, wasKnown := n.size.get()
	now, known := f.spool.KnownSize(n.spoolKey)
	if wasKnown && known && now != before {
		slog.Error("a file changed its size when it was produced again", "path", n.path(), "before", before, "now", now)
		return false
	}
	return true
}

// readResult has go-fuse write the spool's own blocks to the kernel, which copies them
// straight into the reader's buffer.
type readResult struct{ bytes *spool.Bytes }

func (r readResult) Slices() ([][]byte, fuse.Status) { return r.bytes.Slices(), fuse.OK }
func (r readResult) Size() int                       { return r.bytes.Len() }
func (r readResult) Done()                           { r.bytes.Release() }

func (r readResult) Bytes(buffer []byte) ([]byte, fuse.Status) {
	return fuse.ReadResultVector(r.bytes.Slices()).Bytes(buffer)
}
