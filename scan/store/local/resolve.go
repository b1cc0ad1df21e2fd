package local

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"prunefs/scan/store"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

var errExcluded = fmt.Errorf("%w: the mount point and the cache folder are never part of a source", store.ErrNotFound)

// system is what differs between operating systems. The zero value works on all of them.
type system struct {
	// openWithoutLinks, if set, opens a path unless any of its elements is a link.
	openWithoutLinks func(path string, flags int) (fd int, err error)
	statOnly         int  // the flag with which it opens a file that need not be readable
	ignoresCase      bool // two spellings may be one folder
}

// isExcluded reports whether a link-free path is one of the excluded folders.
func (l *local) isExcluded(path string) bool {
	return slices.ContainsFunc(l.excluded, func(folder string) bool {
		return folder == path || l.ignoresCase && strings.EqualFold(folder, path)
	})
}

// openDirect is the quick way to open a path. Most have no links, and then their spelling
// alone shows where they lead. If it fails, resolve finds out why.
func (l *local) openDirect(name string, flags int) (fd int, ok bool) {
	if l.openWithoutLinks == nil || path.Clean(name) != name ||
		slices.ContainsFunc(l.excluded, func(folder string) bool { return holds(folder, name) }) {
		return -1, false
	}
	fd, err := l.openWithoutLinks(name, flags|unix.O_CLOEXEC)
	return fd, err == nil
}

// openFD opens an absolute path, and also returns it free of links.
func (l *local) openFD(name string, flags int) (fd int, resolved string, err error) {
	if fd, ok := l.openDirect(name, flags); ok {
		return fd, name, nil
	}
	resolved, err = l.resolve("/", name)
	if err != nil {
		return -1, "", err
	}
	for {
		fd, err = unix.Open(resolved, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, resolved, err
		}
	}
}

// stat describes what an absolute path leads to.
func (l *local) stat(name string, st *unix.Stat_t) error {
	if fd, ok := l.openDirect(name, l.statOnly); ok {
		defer unix.Close(fd)
		return unix.Fstat(fd, st)
	}
	resolved, err := l.resolve("/", name)
	if err != nil {
		return err
	}
	return unix.Lstat(resolved, st)
}

// holds reports whether a path is a folder or lies below it.
func holds(folder, path string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || folder == "/")
}

// resolve follows name from a folder that is already resolved, and returns a link-free path.
// It does the kernel's work one element at a time, so as to stop short of an excluded
// folder: one stat inside the mount point could leave the daemon waiting for itself.
// On an error it also returns the path as far as it could be resolved, plus the rest.
func (l *local) resolve(resolved, name string) (string, error) {
	for links := 0; name != ""; {
		element, rest, _ := strings.Cut(name, "/")
		next := path.Join(resolved, element)
		if l.isExcluded(next) {
			return path.Join(next, rest), errExcluded
		}
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL): // not a link
			resolved, name = next, rest
		case err != nil:
			return path.Join(next, rest), err
		case links == maxLinks:
			return path.Join(next, rest), syscall.ELOOP
		default:
			links++
			name = target + "/" + rest
			if path.IsAbs(target) {
				resolved = "/"
			}
		}
	}
	return resolved, nil
}

// leadsBack reports whether going from folder to the link-free folder target would
// start a circle: whether target holds any folder on the way to folder.
func (l *local) leadsBack(folder, target string) bool {
	resolved := "/"
	for element := range strings.SplitSeq(folder, "/") {
		resolved, _ = l.resolve(resolved, element)
		if holds(target, resolved) {
			return true
		}
	}
	return false
}

// isPrunefsMount reports whether a link-free path is where some prunefs is mounted.
// Its data.parquet files would repeat the rows of the source around it.
func isPrunefsMount(path string) bool {
	mounts, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter("fuse.prunefs"))
	return slices.ContainsFunc(mounts, func(m *mountinfo.Info) bool { return m.Mountpoint == path })
}
