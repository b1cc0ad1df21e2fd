package fs

import (
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// hugeSize stands in for an unknown size. The kernel's idea of a size must never be
// below the truth, because sendfile and splice stop there without calling stat.
const hugeSize = 1 << 50

// sizeState is what is known of a file's size, and what the kernel was told before.
type sizeState struct {
	mu    sync.Mutex
	size  int64
	known bool

	guessedFor uint32    // the thread that was last answered with a guess
	guessed    time.Time // when
	earlier    time.Time // when another thread last was
}

func (s *sizeState) get() (size int64, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size, s.known
}

func (n *inode) learnSize(size int64) {
	n.size.mu.Lock()
	defer n.size.mu.Unlock()
	if !n.volatile {
		n.size.size, n.size.known = size, true
	}
}

func (n *inode) noteGuess(pid uint32) {
	s := &n.size
	s.mu.Lock()
	defer s.mu.Unlock()
	if pid != s.guessedFor || pid == 0 {
		s.earlier = s.guessed
	}
	s.guessedFor, s.guessed = pid, time.Now()
}

// guessedForOthers reports whether a reply to another thread than pid may have reached
// the kernel after a moment. A reply is allowed a second to get there.
func (n *inode) guessedForOthers(pid uint32, after time.Time) bool {
	s := &n.size
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.guessed
	if pid == s.guessedFor {
		last = s.earlier
	}
	return last.After(after.Add(-time.Second))
}

// sizeTimeout returns how long the kernel may rely on a true size.
func (n *inode) sizeTimeout() time.Duration {
	if n.volatile {
		return 0
	}
	return forever
}

func (f *fileSystem) knownSize(n *inode) (size int64, known bool) {
	if size, known = n.size.get(); known {
		return size, true
	}
	if size, known = f.spool.KnownSize(n.spoolKey); known {
		n.learnSize(size)
	}
	return size, known
}

// statFile tells the truth, waiting for it if need be, unless the caller is a program
// known not to rely on it. forSeek says that the kernel itself will use the answer.
func (f *fileSystem) statFile(request *request, n *inode, forSeek bool, out *fuse.AttrOut) error {
	asked := time.Now()
	size, known := f.knownSize(n)
	if !known {
		guess, guessed, err := f.guessSize(request, n, forSeek)
		if err != nil {
			return err
		}
		if guessed {
			n.noteGuess(request.pid)
			f.describeFile(n, guess, &out.Attr)
			return nil
		}
		if size, err = f.waitForSize(request, n); err != nil {
			return err
		}
	}
	if forSeek && n.guessedForOthers(request.pid, asked) && !n.volatile {
		if err := f.impressSize(request, n, size); err != nil {
			return err
		}
	}
	f.describeFile(n, size, &out.Attr)
	out.SetTimeout(n.sizeTimeout())
	return nil
}

// guessSize returns the stand-in size for a streamer or a lister.
func (f *fileSystem) guessSize(request *request, n *inode, forSeek bool) (size int64, guessed bool, err error) {
	if forSeek {
		return 0, false, nil
	}
	switch habits := f.programs.of(request.pid); {
	case habits&lists != 0:
		// The notice outdates the reply, so the kernel passes the 0 on without storing it.
		return 0, f.server.InodeNotify(n.id, -1, 0).Ok(), nil
	case habits&streams != 0:
		handle, err := f.openInSpool(request, n)
		if err != nil {
			return 0, false, err
		}
		defer handle.Close()
		empty, err := handle.Empty(request)
		return hugeSize, !empty, err
	}
	return 0, false, nil
}

func (f *fileSystem) waitForSize(request *request, n *inode) (int64, error) {
	if size, known := f.knownSize(n); known {
		return size, nil
	}
	handle, err := f.openInSpool(request, n)
	if err != nil {
		return 0, err
	}
	defer handle.Close()
	size, err := handle.Size(request)
	if err == nil {
		n.learnSize(size)
	}
	return size, err
}

// impressSize makes sure that the kernel stores a true size. It discards a reply if any
// other about the file came since the request, and a seek to the end would then use the
// huge size. A fresh stat, answered at once, puts that right.
func (f *fileSystem) impressSize(request *request, n *inode, size int64) error {
	// Going by the path is safe only while that still leads to this version.
	if entry, err := f.tree.Lookup(request, n.path()); err != nil || !n.standsFor(entry) {
		return syscall.ESTALE
	}
	var stat unix.Statx_t
	path := filepath.Join(f.mountpoint, filepath.Join(n.path()...))
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_SIZE|unix.STATX_INO, &stat)
	if err != nil || stat.Ino != n.number || int64(stat.Size) != size {
		return syscall.ESTALE
	}
	return nil
}

// Lseek finds data and holes; the kernel does the other seeks. There are no holes. A
// streamer is told that the question is not understood, because it may hold the huge
// size: grep would take the true end for a hole, and the file for binary.
func (f *fileSystem) Lseek(cancel <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	request := begin(cancel, &in.InHeader)
	defer request.end()
	if f.programs.of(request.pid)&streams != 0 {
		return fuse.EINVAL
	}
	size, err := f.waitForSize(request, f.inodes.get(in.NodeId))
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
