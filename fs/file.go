//go:build linux

package fs

import (
	"bytes"
	"context"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"prunefs/scan/budget"
	"prunefs/views/spool"
)

// openFile is what a program has open.
type openFile struct {
	*spool.Handle
	inode *inode
	early bool // opened before the size was known

	mayCacheEarly bool // it may use the page cache all the same: see comesQuickly

	// What need not be found out again for each read.
	streamer  atomic.Uint32 // the last thread that could read as the file is produced
	firstLine atomic.Int64  // its length, or 0
}

// Open waits for the whole file, unless the policy says otherwise. That holds up no other call.
func (f *fileSystem) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	if in.Flags&syscall.O_ACCMODE != syscall.O_RDONLY {
		return fuse.EROFS
	}
	if !f.access.allows(request.caller, f.access.fileMode, unix.R_OK) {
		return fuse.EACCES
	}
	n := f.inodes.get(in.NodeId)
	request.allowRestart(n)
	source, err := f.sourceOf(request, n)
	if err != nil {
		return request.status(err)
	}
	file := &openFile{Handle: f.spool.Open(source), inode: n}
	if err := f.admitOpen(request, file, source, in.Flags); err != nil {
		file.Close()
		return request.status(err)
	}
	n.opened.Store(true)
	if _, known := f.knownSize(n); !known {
		file.early = true
		n.openers.add(file, request.caller.process())
	}
	out.Fh = f.files.add(file)
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE | fuse.FOPEN_NOFLUSH
	if f.bypassesPageCache(file) {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	return fuse.OK
}

// admitOpen returns when the caller may have the file.
func (f *fileSystem) admitOpen(request *request, file *openFile, source *spool.Source, flags uint32) error {
	n := file.inode
	// Overlayfs copies a file up by the size from a stat, which it makes in the name of the
	// program that writes: ovl_copy_up_one. Its opens have O_NOATIME: ovl_path_open.
	if flags&syscall.O_NOATIME != 0 && n.ledger.takeMisled(request.caller.thread) {
		if _, err := f.waitForSize(request, n); err != nil {
			return err
		}
		return errRestart
	}
	if _, known := f.knownSize(n); known {
		return nil
	}
	// The path of a volatile file leads elsewhere once it is open, which storeSizeInKernel cannot bear.
	if n.volatile || f.rulesFor(request.caller).open == openWhenFinished {
		_, err := f.waitForSize(request, n)
		return err
	}
	if _, cheap := estimateOf(source); cheap {
		return f.produceCheaply(request, n, file.Handle)
	}
	file.mayCacheEarly = readsSmallBlocks(request.caller) && file.comesQuickly(request)
	return nil
}

// comesQuickly starts the scan, and reports whether it soon fills the kernel's first read-ahead.
//
// Under direct I/O each read is a round trip to the daemon, which for blocks of 4 KiB takes several
// times as long as the scan. The page cache asks for large blocks, while the program works. But it
// shows no part of one until all has come, so it would hold back the rows of a slow scan.
func (file *openFile) comesQuickly(request *request) bool {
	const readAhead, soon = 256 << 10, 250 * time.Millisecond
	ctx, cancel := context.WithTimeout(request, soon)
	defer cancel()
	buffer := budget.Buffer(readAhead)
	defer budget.Recycle(buffer)
	data, err := file.Read(ctx, buffer, 0, nil)
	if err != nil {
		return false // the program's own reads will report a failure, after the bytes before it
	}
	data.Release()
	return true
}

// bypassesPageCache chooses direct I/O. Before Linux 6.6 such a file cannot be mapped
// (fuse_file_mmap), so there it is chosen only where it must be.
func (f *fileSystem) bypassesPageCache(file *openFile) bool {
	copies, remote := file.Copies()
	switch {
	case file.early && !file.mayCacheEarly:
		return true // the page cache would take a short read for the end
	case remote:
		return true // read-ahead would fetch columns that the reader skips
	}
	return copies && f.mapsDirectFiles // the source's own bytes are in the page cache already
}

func (f *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	file := f.files.get(in.Fh)
	f.files.remove(in.Fh)
	file.inode.openers.remove(file)
	f.knownSize(file.inode) // the inode may outlast the result
	file.Close()
}

func (f *fileSystem) Read(cancel <-chan struct{}, in *fuse.ReadIn, scratch []byte) (fuse.ReadResult, fuse.Status) {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	read := f.readPages
	if in.ReadFlags&fuse.READ_LOCKOWNER != 0 { // only a direct read names one: fuse_send_read
		read = f.readDirect
	}
	data, err := read(request, f.files.get(in.Fh), scratch, int64(in.Offset))
	if err != nil {
		return nil, request.status(err)
	}
	return readResult{data}, fuse.OK
}

// readDirect answers a READ whose reply goes straight to the program.
func (f *fileSystem) readDirect(request *request, file *openFile, scratch []byte, offset int64) (*spool.Bytes, error) {
	if _, known := f.knownSize(file.inode); !known {
		var err error
		switch f.readRuleFor(request.caller, file) {
		case readAsProduced:
		case readFirstLine:
			scratch, err = f.limitToFirstLine(request, file, scratch, offset)
		case readWhenFinished:
			_, err = f.finish(request, file.inode, file.Handle)
		}
		if err != nil {
			return nil, err
		}
	}
	acceptsFewer := func() bool { return f.readRuleFor(request.caller, file) == readAsProduced }
	return file.read(request, scratch, offset, acceptsFewer)
}

// readPages answers a READ that fills the page cache: in full, or up to the end of the file.
func (f *fileSystem) readPages(request *request, file *openFile, scratch []byte, offset int64) (*spool.Bytes, error) {
	n := file.inode
	read := n.ledger.beginPageRead(offset, len(scratch), file.early)
	request.readAhead = true
	if _, known := f.knownSize(n); !known && f.readRuleFor(request.caller, file) != readAsProduced {
		if _, err := f.finish(request, n, file.Handle); err != nil {
			return nil, err
		}
	}
	data, err := file.read(request, scratch, offset, nil)
	if err != nil || data.Len() == len(scratch) || n.ledger.allowShortReply(read) {
		return data, err
	}
	// Read-ahead may fail unnoticed. A page that is asked for alone is one that a program waits for.
	err = syscall.EIO
	if len(scratch) <= os.Getpagesize() {
		err = f.storeSizeDuringRead(request, n)
	}
	if err != nil {
		data.Release()
		return nil, err
	}
	return data, nil
}

func (f *fileSystem) readRuleFor(c caller, file *openFile) readRule {
	if c.thread != 0 && c.thread == file.streamer.Load() {
		return readAsProduced
	}
	rule := f.rulesFor(c).read
	if rule == readAsProduced {
		file.streamer.Store(c.thread)
	}
	return rule
}

// limitToFirstLine cuts a read that starts in the first line to the end of that line. For
// any other read it waits until the file is finished.
func (f *fileSystem) limitToFirstLine(request *request, file *openFile, scratch []byte, offset int64) ([]byte, error) {
	if file.firstLine.Load() == 0 {
		length, err := file.measureFirstLine(request)
		if err != nil {
			return nil, err
		}
		file.firstLine.Store(int64(length))
	}
	if rest := file.firstLine.Load() - offset; rest > 0 {
		return scratch[:min(int64(len(scratch)), rest)], nil
	}
	_, err := f.finish(request, file.inode, file.Handle)
	return scratch, err
}

// measureFirstLine waits for the first line, which may come in pieces, and returns its length
// with the line break. It returns 0 if the line has none, or is too long.
func (file *openFile) measureFirstLine(request *request) (int, error) {
	const longestLine = 128 << 10
	buffer := budget.Buffer(longestLine)
	defer budget.Recycle(buffer)
	for offset := 0; offset < len(buffer); {
		data, err := file.read(request, buffer[offset:], int64(offset), func() bool { return true })
		if err != nil {
			return 0, err
		}
		piece := bytes.Join(data.Slices(), nil)
		data.Release()
		if len(piece) == 0 {
			break
		}
		if end := bytes.IndexByte(piece, '\n'); end >= 0 {
			return offset + end + 1, nil
		}
		offset += len(piece)
	}
	return 0, nil
}

// read is the spool's Read, and learns the size from one that reaches the end.
func (file *openFile) read(request *request, scratch []byte, offset int64, acceptsFewer func() bool) (*spool.Bytes, error) {
	data, err := file.Read(request, scratch, offset, acceptsFewer)
	if err != nil || data.Len() == len(scratch) {
		return data, err
	}
	if size, known := file.KnownSize(); known {
		if err := file.inode.learnSize(size); err != nil {
			data.Release()
			return nil, err
		}
	}
	return data, nil
}

// readResult has go-fuse write the spool's own blocks to the kernel, which copies them
// straight into the reader's buffer.
type readResult struct{ data *spool.Bytes }

func (r readResult) Slices() ([][]byte, fuse.Status) { return r.data.Slices(), fuse.OK }
func (r readResult) Size() int                       { return r.data.Len() }
func (r readResult) Done()                           { r.data.Release() }

func (r readResult) Bytes(buffer []byte) ([]byte, fuse.Status) {
	return fuse.ReadResultVector(r.data.Slices()).Bytes(buffer)
}

// openers records which process opened each early handle on a file.
type openers struct {
	mu        sync.Mutex
	processes map[*openFile]int
}

func (o *openers) add(file *openFile, process int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.processes == nil {
		o.processes = map[*openFile]int{}
	}
	o.processes[file] = process
}

func (o *openers) remove(file *openFile) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.processes, file)
}

func (o *openers) any() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.processes) > 0
}

func (o *openers) include(process int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, opener := range o.processes {
		if opener == process {
			return true
		}
	}
	return false
}

// isOpenIn reports whether the caller's process opened an unfinished file, or seems to
// have been given it as standard input.
func (n *inode) isOpenIn(c caller) bool {
	return n.openers.any() && (n.openers.include(c.process()) || c.standardInput() == n.name)
}
