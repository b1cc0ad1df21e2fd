//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"github.com/urfave/cli/v2"
)

const filesystemType = "fuse.prunefs"

// resolveMountPoint refuses a URL, which is a source in the wrong place and may hold credentials.
func resolveMountPoint(argument string) (string, error) {
	if strings.Contains(argument, "://") {
		return "", errors.New("a URL stands where the mount point should; check the order of the arguments")
	}
	return resolvePath(argument, "")
}

// resolvePath returns a path as the mount table spells it. Unlike filepath.EvalSymlinks it
// never asks the filesystem mounted there, which may be dead or stuck, and it accepts a path
// that does not exist yet. Below the folder opaque, if given, it asks nothing at all.
func resolvePath(path, opaque string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := syscall.Getwd() // os.Getwd may answer with a symbolic link
		if err != nil {
			return "", err
		}
		path = here + "/" + path
	}
	const maxLinks = 40
	resolved, links := "/", 0
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		if opaque != "" && isWithin(next, opaque) {
			resolved = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", &os.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}

// findMount returns the prunefs mount on top at a resolved path.
func findMount(mountPoint string) (*mountinfo.Info, error) {
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != mountPoint, false })
	if err != nil {
		return nil, err
	}
	if len(mounts) == 0 || mounts[len(mounts)-1].FSType != filesystemType {
		return nil, fmt.Errorf("%s is not a prunefs mount point", mountPoint)
	}
	return mounts[len(mounts)-1], nil
}

// mountOfArgument returns the mount that a command's only argument names.
func mountOfArgument(c *cli.Context) (*mountinfo.Info, error) {
	if c.NArg() != 1 || c.Args().First() == "" {
		return nil, wrongArguments(c)
	}
	return mountAt(c.Args().First())
}

// mountAt returns the mount at a path as a user wrote it.
func mountAt(path string) (*mountinfo.Info, error) {
	mountPoint, err := resolveMountPoint(path)
	if err != nil {
		return nil, err
	}
	return findMount(mountPoint)
}

// isDead reports whether a mount has lost its daemon. The kernel never caches statfs.
func isDead(mount *mountinfo.Info) bool {
	err := syscall.Statfs(mount.Mountpoint, &syscall.Statfs_t{})
	return errors.Is(err, syscall.ENOTCONN) || errors.Is(err, syscall.ECONNABORTED)
}

// ownerOf returns the id of the user who mounted, or -1.
func ownerOf(mount *mountinfo.Info) int {
	for option := range strings.SplitSeq(mount.VFSOptions, ",") {
		if text, ok := strings.CutPrefix(option, "user_id="); ok {
			if uid, err := strconv.Atoi(text); err == nil {
				return uid
			}
		}
	}
	return -1
}
