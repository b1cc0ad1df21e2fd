//go:build linux

package fs

import (
	"context"
	"log/slog"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"prunefs/scan/budget"
	"prunefs/views"
	"prunefs/views/spool"
)

// restartGrace is how long a scan is kept for a restarted caller, who may be back.
const restartGrace = 500 * time.Millisecond

// statFile answers a stat of a file.
func (f *fileSystem) statFile(request *request, n *inode, out *fuse.AttrOut) error {
	if _, known := f.knownSize(n); !known {
		if !n.openers.any() { // or this may be an fstat, which the kernel does not retry: vfs_fstat
			request.allowRestart(n)
		}
		guess, err := f.guessSize(request, n)
		if err != nil {
			return err
		}
		if guess > 0 && n.ledger.allowGuess(request.caller.thread, guess) {
			f.describeFile(n, guess, &out.Attr)
			out.Blocks = 0
			return nil
		}
	}
	size, err := f.waitForSize(request, n)
	if err != nil {
		return err
	}
	n.ledger.answerStat(request.caller.thread)
	f.describeFile(n, size, &out.Attr)
	out.SetTimeout(forever)
	return nil
}

// statOpenFile answers the kernel's own question, asked for a seek to the end or a read
// there. It gets the truth whoever the caller is.
func (f *fileSystem) statOpenFile(request *request, file *openFile, out *fuse.AttrOut) error {
	n := file.inode
	size, err := f.finish(request, n, file.Handle)
	if err != nil {
		return err
	}
	if mayBeVoid := n.ledger.answerStat(request.caller.thread); mayBeVoid && file.early {
		// A seek to the end would otherwise go to hugeSize.
		if err := f.storeSizeInKernel(request, n); err != nil {
			return err
		}
	}
	f.describeFile(n, size, &out.Attr)
	out.SetTimeout(forever)
	return nil
}

// guessSize returns what the policy lets the caller see in place of the size, or 0 if
// it must get the truth.
func (f *fileSystem) guessSize(request *request, n *inode) (int64, error) {
	rules := f.rulesFor(request.caller)
	rule := rules.stat
	if rules.statInUse != rule && n.isOpenIn(request.caller) {
		rule = rules.statInUse
	}
	if rule == trueSize {
		return 0, nil
	}
	source, err := f.sourceOf(request, n)
	if err != nil {
		return 0, err
	}
	guess := int64(hugeSize)
	if rule != hugeUnlessEmpty {
		guess = f.estimateForLooker(request, n, source)
	}
	_, known := n.ledger.get()
	mustNotBeEmpty := rule == hugeUnlessEmpty || rule == estimateUnlessEmpty && !source.NeverEmpty
	if known || !mustNotBeEmpty || n.hasBytes.Load() {
		return guess, nil
	}
	handle := f.spool.Open(source)
	defer handle.Close()
	if empty, err := handle.Empty(request); err != nil || empty {
		return 0, err
	}
	n.hasBytes.Store(true)
	return guess, nil
}

// knownSize returns the size of a file if no work is needed to tell.
func (f *fileSystem) knownSize(n *inode) (size int64, known bool) {
	if size, known := n.ledger.get(); known {
		return size, true
	}
	if size, known := f.spool.KnownSize(n.spoolKey); known {
		n.ledger.learn(size)
	}
	return n.ledger.get()
}

// waitForSize returns the size of a file, producing it if need be.
func (f *fileSystem) waitForSize(request *request, n *inode) (int64, error) {
	if size, known := f.knownSize(n); known {
		return size, nil
	}
	source, err := f.sourceOf(request, n)
	if err != nil {
		return 0, err
	}
	handle := f.spool.Open(source)
	size, err := f.finish(request, n, handle)
	if request.restarted() {
		time.AfterFunc(restartGrace, handle.Close)
	} else {
		handle.Close()
	}
	return size, err
}

// finish is waitForSize for a caller that has a handle on the file.
func (f *fileSystem) finish(ctx context.Context, n *inode, handle *spool.Handle) (int64, error) {
	if size, known := f.knownSize(n); known {
		return size, nil
	}
	size, err := handle.Size(ctx)
	if err != nil {
		return 0, err
	}
	return size, n.learnSize(size)
}

// learnSize fails if a file that was produced a second time has another size. That is a
// bug, but must not pass for the end of the file.
func (n *inode) learnSize(size int64) error {
	if !n.ledger.learn(size) {
		slog.Error("a file changed its size when it was produced again", "path", n.path(), "now", size)
		return syscall.EIO
	}
	return nil
}

func (f *fileSystem) sourceOf(ctx context.Context, n *inode) (*spool.Source, error) {
	return f.inodes.sourceOf(n, func() (views.Entry, error) { return f.tree.Lookup(ctx, n.path()) })
}

// storeSizeInKernel replaces hugeSize where no reply can be relied on to do so. The daemon calls
// stat on its own mount. That always sends a LOOKUP, which comes after the notice.
func (f *fileSystem) storeSizeInKernel(ctx context.Context, n *inode) error {
	// Going by the path is safe only while that still leads to this version.
	if entry, err := f.tree.Lookup(ctx, n.path()); err != nil || !n.standsFor(entry) {
		return syscall.ESTALE
	}
	var stat unix.Statx_t
	path := filepath.Join(f.mountpoint, filepath.Join(n.path()...))
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_SYNC_AS_STAT, unix.STATX_SIZE|unix.STATX_INO, &stat)
	if size, _ := n.ledger.get(); err != nil || stat.Ino != n.number || int64(stat.Size) != size {
		return syscall.ESTALE
	}
	n.ledger.confirmStored()
	return nil
}

// storeSizeDuringRead is storeSizeInKernel while a READ holds a page at or past the end. The call
// that shrinks the size then waits for that page (truncate_pagecache), so two are made, and the
// other one tells the outcome.
func (f *fileSystem) storeSizeDuringRead(ctx context.Context, n *inode) error {
	const hung = 10 * time.Second // both wait if the kernel has dropped the name: d_alloc_parallel
	ctx, cancel := context.WithTimeout(ctx, hung)
	defer cancel()
	outcomes := make(chan error, 2)
	for range cap(outcomes) {
		go func() { outcomes <- budget.Guard(func() error { return f.storeSizeInKernel(ctx, n) }) }()
	}
	select {
	case err := <-outcomes:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Lseek finds data and holes; the kernel does the other seeks. There are no holes. A caller
// that may hold hugeSize is told that the question is not understood: grep would take the
// true end for a hole, and the file for binary.
func (f *fileSystem) Lseek(cancel <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	request := f.begin(cancel, &in.InHeader)
	defer request.end()
	file := f.files.get(in.Fh)
	if f.rulesFor(request.caller).statInUse == hugeUnlessEmpty {
		return fuse.EINVAL
	}
	size, err := f.finish(request, file.inode, file.Handle)
	if err != nil {
		return request.status(err)
	}
	if in.Offset >= uint64(size) {
		return fuse.Status(syscall.ENXIO)
	}
	out.Offset = in.Offset
	if in.Whence == unix.SEEK_HOLE {
		out.Offset = uint64(size)
	}
	return fuse.OK
}
