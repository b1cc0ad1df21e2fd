//go:build linux

package fs

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/zeebo/xxh3"

	"prunefs/views"
	"prunefs/views/spool"
)

// inode is a directory's path, or one version of a file.
type inode struct {
	id     uint64 // the kernel's name for it, never used twice
	number uint64 // st_ino, the same whenever the path and the version are
	parent *inode
	name   string

	// Only files have these.
	isFile      bool
	volatile    bool
	key         string // of the version
	spoolKey    string // differs from key for one run of a volatile file
	modTime     time.Time
	ledger      ledger
	openers     openers
	opened      atomic.Bool               // ever
	hasBytes    atomic.Bool               // it is known not to be empty
	lastRestart atomic.Pointer[time.Time] // see request.allowRestart

	// The table guards these.
	lookups uint64
	lastUse uint64
	source  weak.Pointer[spool.Source]
}

// path returns the names from the root, with room for one more.
func (n *inode) path() []string {
	depth := 0
	for at := n; at.parent != nil; at = at.parent {
		depth++
	}
	path := make([]string, depth, depth+1)
	for at := n; at.parent != nil; at = at.parent {
		depth--
		path[depth] = at.name
	}
	return path
}

// pathNumber returns the inode number of a name in a directory.
func (n *inode) pathNumber(name string) uint64 { return inodeNumber(name, n.number) }

// inodeNumber is positive and not the root's, whatever integer a program keeps it in.
func inodeNumber(text string, seed uint64) uint64 { return xxh3.HashStringSeed(text, seed)>>1 | 2 }

// standsFor reports whether entry is this directory, or this version of the file.
func (n *inode) standsFor(entry views.Entry) bool {
	if entry.Dir || !n.isFile {
		return entry.Dir && !n.isFile
	}
	return n.isVersion(entry) && n.modTime.Equal(entry.ModTime)
}

func (n *inode) isVersion(entry views.Entry) bool { return !entry.Dir && n.key == entry.File.Key }

type childKey struct {
	parent uint64
	name   string
}

// inodeTable holds the inodes that the kernel knows.
type inodeTable struct {
	spool  *spool.Spool
	notify func(id uint64) bool // see ledger.notify

	mu     sync.Mutex
	byID   map[uint64]*inode
	byName map[childKey]*inode
	clock  uint64 // advances with every lookup, and supplies the ids

	// A source holds its view's plan, which for a wide table is far larger than an inode.
	// So it lives only while it is open or among the last looked up.
	recent   [64]*spool.Source
	attached int

	crowded   chan struct{} // signals that the kernel should be asked to forget some
	threshold int
}

// maxInodes is how many inodes there may be before the older half is shed.
const maxInodes = 4096

func newInodeTable(files *spool.Spool, notify func(id uint64) bool) *inodeTable {
	root := &inode{id: fuse.FUSE_ROOT_ID, number: 1}
	return &inodeTable{
		spool:     files,
		notify:    notify,
		byID:      map[uint64]*inode{root.id: root},
		byName:    map[childKey]*inode{},
		clock:     root.id,
		crowded:   make(chan struct{}, 1),
		threshold: maxInodes,
	}
}

func (t *inodeTable) get(id uint64) *inode {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID[id]
}

func (t *inodeTable) len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.byID)
}

// remember counts one lookup of a name, and returns its inode.
func (t *inodeTable) remember(parent *inode, name string, entry views.Entry) *inode {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clock++
	key := childKey{parent.id, name}
	n := t.byName[key]
	if old := n; old == nil || !old.standsFor(entry) || t.usedUp(old) {
		n = t.newInode(parent, name, entry)
		if old != nil {
			n.lastRestart.Store(old.lastRestart.Load()) // a retry may find a new version
		}
		t.byID[n.id], t.byName[key] = n, n
	}
	if n.isFile {
		t.attach(n, entry)
	}
	n.lookups++
	n.lastUse = t.clock
	if len(t.byID) > t.threshold {
		t.threshold = len(t.byID) + maxInodes/2
		select {
		case t.crowded <- struct{}{}:
		default:
		}
	}
	return n
}

func (t *inodeTable) newInode(parent *inode, name string, entry views.Entry) *inode {
	n := &inode{id: t.clock, number: parent.pathNumber(name), parent: parent, name: name}
	if !entry.Dir {
		n.isFile, n.volatile, n.modTime = true, entry.File.Volatile, entry.ModTime
		n.key, n.spoolKey = entry.File.Key, entry.File.Anew().Key
		n.number = inodeNumber(n.key, n.number)
		n.ledger.notify = func() bool { return t.notify(n.id) }
	}
	return n
}

// usedUp reports whether n is a run of a volatile file that the next program must not get:
// one that was opened, or whose size is known but whose bytes are gone.
func (t *inodeTable) usedUp(n *inode) bool {
	if !n.volatile {
		return false
	}
	_, sized := n.ledger.get()
	_, kept := t.spool.KnownSize(n.spoolKey)
	return n.opened.Load() || sized && !kept
}

// attach returns the file's source, and takes it from entry if it has none.
func (t *inodeTable) attach(n *inode, entry views.Entry) *spool.Source {
	source := n.source.Value()
	if source == nil {
		source = new(*entry.File)
		source.Key = n.spoolKey
		n.source = weak.Make(source)
	}
	t.attached++
	t.recent[t.attached%len(t.recent)] = source
	return source
}

// sourceOf returns a file's source, using lookup if it was let go. That fails with
// errRestart if the path now leads to another version.
func (t *inodeTable) sourceOf(n *inode, lookup func() (views.Entry, error)) (*spool.Source, error) {
	t.mu.Lock()
	source := n.source.Value()
	t.mu.Unlock()
	if source != nil {
		return source, nil
	}
	entry, err := lookup()
	if err != nil {
		return nil, err
	}
	if !n.isVersion(entry) {
		return nil, errRestart
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.attach(n, entry), nil
}

func (t *inodeTable) forget(id, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.byID[id]
	if n == nil || n.parent == nil {
		return
	}
	n.lookups -= min(lookups, n.lookups)
	if n.lookups > 0 {
		return
	}
	delete(t.byID, id)
	if key := (childKey{n.parent.id, n.name}); t.byName[key] == n {
		delete(t.byName, key)
	}
	t.threshold = max(min(t.threshold, len(t.byID)+maxInodes/2), maxInodes)
}

// leastUsed returns all inodes but the keep that were looked up last, newest first,
// so that children tend to come before their parents.
func (t *inodeTable) leastUsed(keep int) []*inode {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make([]*inode, 0, len(t.byName))
	for _, n := range t.byName {
		all = append(all, n)
	}
	slices.SortFunc(all, func(a, b *inode) int { return cmp.Compare(b.lastUse, a.lastUse) })
	return all[min(keep, len(all)):]
}
