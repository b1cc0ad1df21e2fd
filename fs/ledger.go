//go:build linux

package fs

import (
	"os"
	"slices"
	"sync"
)

// hugeSize stands in for an unknown size in the kernel.
const hugeSize = 1 << 50

// ledger records what the kernel has been told of one file's size, and decides which
// replies are safe to send. Its methods may be called in parallel.
//
// The kernel keeps one size for a file, whoever asked, and goes by these rules:
//
//  1. sendfile and splice use the page cache even under direct I/O, and stop at the stored
//     size without asking: fuse_splice_read. So it must never be below the truth. The reply
//     to OPEN has no size, so LOOKUP has to store hugeSize.
//  2. A reply to LOOKUP or GETATTR stores its size, unless the inode's version has advanced
//     since the call was sent: fuse_change_attributes. stat returns the reply's size either
//     way (fuse_do_getattr), but a seek to the end uses the stored one (fuse_file_llseek).
//  3. A short reply to a page-cache READ is padded with zeros, and stores its end as the
//     size, on the same condition: fuse_short_read and fuse_read_update_size. If the size
//     is not stored, the reader gets the zeros as data.
//  4. Storing a size advances the version. So does a notice that invalidates the inode,
//     which thereby voids every call that is under way: fuse_reverse_inval_inode.
//  5. A page that read-ahead failed to get is asked for again, alone: filemap_update_page
//     in mm/filemap.c. A page is in one READ at a time.
//
// So the ledger sends one last notice when it learns the size. Every call sent after that
// can store only the truth, and it does not matter which of them wins. What needs care
// is a call that may have been sent before.
type ledger struct {
	mu     sync.Mutex
	notify func() bool // sends a notice, and reports whether the kernel took it

	size  int64
	known bool

	guessed bool     // a reply has carried a guess
	misled  []uint32 // the last threads whose stat got one

	// These describe the time since the last notice.
	statted    bool   // a GETATTR was given the true size
	lastStat   uint32 // by this thread
	stored     bool   // the kernel is known to have stored it
	endRefused bool   // a READ of the last page was failed
}

// maxMisled bounds ledger.misled. A thread matters there only within one system call.
const maxMisled = 256

func (l *ledger) get() (size int64, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size, l.known
}

// learn records the true size. It reports false if the file was known by another.
func (l *ledger) learn(size int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.known {
		l.size, l.known = size, true
		if l.guessed {
			l.notify() // it fails only if the kernel has forgotten the inode, and the guess with it
		}
	}
	return l.size == size
}

// answerLookup returns the size for a reply to LOOKUP.
func (l *ledger) answerLookup() (size int64, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known {
		return l.size, true
	}
	l.guessed = true
	return hugeSize, false
}

// allowGuess reports whether a thread's GETATTR may be answered with a guess. One that
// could be below the truth is voided first, so that only the caller sees it (rules 1, 2, 4).
func (l *ledger) allowGuess(thread uint32, guess int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known || guess != hugeSize && !l.notify() {
		return false
	}
	l.guessed = true
	if !slices.Contains(l.misled, thread) {
		l.misled = append(l.misled[max(len(l.misled)+1-maxMisled, 0):], thread)
	}
	return true
}

// takeMisled reports whether a thread's last stat got a guess, and forgets it.
func (l *ledger) takeMisled(thread uint32) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.forgetMisled(thread)
}

func (l *ledger) forgetMisled(thread uint32) bool {
	i := slices.Index(l.misled, thread)
	if i >= 0 {
		l.misled = slices.Delete(l.misled, i, i+1)
	}
	return i >= 0
}

// answerStat records that a thread's GETATTR gets the true size. It reports whether the
// notice may have voided that call with hugeSize still stored. It cannot have if the
// thread had such an answer before, since a thread makes one call at a time.
func (l *ledger) answerStat(thread uint32) (mayBeVoid bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	mayBeVoid = !l.stored && (thread == 0 || thread != l.lastStat)
	l.statted, l.lastStat = true, thread
	l.forgetMisled(thread)
	return mayBeVoid
}

// confirmStored records that a GETATTR sent after the notice has been answered.
func (l *ledger) confirmStored() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stored = true
}

// pageRead is a READ that fills the page cache.
type pageRead struct {
	offset    int64
	mayBeVoid bool // it may have been sent before the notice
}

// beginPageRead must be called as soon as such a READ arrives. early says that its handle
// was opened before the size was known.
func (l *ledger) beginPageRead(offset int64, length int, early bool) pageRead {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A program maps a file after asking for its size. If it has turned read-ahead off, a
	// page is asked for only once, and a failure is SIGBUS: filemap_fault in mm/filemap.c.
	mayBeFault := l.statted && length <= os.Getpagesize()
	return pageRead{offset: offset, mayBeVoid: early && !l.endRefused && !mayBeFault}
}

// allowShortReply reports whether a READ that reaches the end of the file may be answered.
// If not, it must fail, unless the size is stored by other means first.
func (l *ledger) allowShortReply(read pageRead) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.known:
		return false
	case read.offset > l.size:
		// It would store its offset as the size, and void the READ that has the true end (rules 3, 4).
		return false
	case read.mayBeVoid:
		// The next READ of that page is sent after this failure, and so after the notice (rule 5).
		l.endRefused = true
		return false
	}
	return true
}
