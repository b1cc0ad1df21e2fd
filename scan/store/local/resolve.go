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

// openFD opens an absolute path, and also returns it free of links.
func (l *local) openFD(name string, flags int) (fd int, resolved string, err error) {
	flags |= unix.O_CLOEXEC
	// Most paths have no links, and then their spelling alone shows where they lead.
	if path.Clean(name) == name && !slices.ContainsFunc(l.excluded, func(folder string) bool { return holds(folder, name) }) {
		how := unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS}
		if fd, err := unix.Openat2(unix.AT_FDCWD, name, &how); err == nil {
			return fd, name, nil
		}
	}
	if resolved, err = l.resolve("/", name); err != nil {
		return -1, "", err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		fd, err = unix.Open(resolved, flags|unix.O_NOFOLLOW, 0)
	}
	return fd, resolved, err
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
		if slices.Contains(l.excluded, next) {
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
			if name = target + "/" + rest; path.IsAbs(target) {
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
