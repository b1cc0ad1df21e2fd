package store

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

var errExcluded = fmt.Errorf("%w: the mount point and the cache folder are never part of a source", ErrNotFound)

// resolve follows name from the link-free folder real, and returns a link-free path.
// It does the kernel's work one element at a time, so as to stop short of an excluded
// folder: one stat inside the mount point could leave the daemon waiting for itself.
// On an error it also returns the path as far as it could be resolved, plus the rest.
func (l *local) resolve(real, name string) (string, error) {
	for links := 0; name != ""; {
		element, rest, _ := strings.Cut(name, "/")
		next := path.Join(real, element)
		if slices.Contains(l.excluded, next) {
			return path.Join(next, rest), errExcluded
		}
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, syscall.EINVAL): // not a link
			real, name = next, rest
		case err != nil:
			return path.Join(next, rest), err
		case links == maxLinks:
			return path.Join(next, rest), syscall.ELOOP
		default:
			links++
			if name = target + "/" + rest; path.IsAbs(target) {
				real = "/"
			}
		}
	}
	return real, nil
}

// leadsBack reports whether going from folder to the link-free folder target would
// start a circle: whether target holds any folder on the way to folder.
func (l *local) leadsBack(folder, target string) bool {
	real := "/"
	for element := range strings.SplitSeq(folder, "/") {
		real, _ = l.resolve(real, element)
		if target == "/" || strings.HasPrefix(real+"/", target+"/") {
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
