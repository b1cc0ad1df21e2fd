package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"prunefs/mountopts"
	"prunefs/scan/store"
)

func mountCommand() *cli.Command {
	return &cli.Command{
		Name:      "mount",
		Usage:     "mount tables, and go to the background once the mount answers",
		ArgsUsage: "[SOURCE] MOUNTPOINT",
		Description: `SOURCE is a folder, a Parquet file, a Delta table or s3://bucket/prefix.
A missing mount point is created. Flags may come before or after the arguments.

Examples:
  prunefs mount lake mnt
  prunefs mount s3://lake/warehouse mnt --profile analytics --memory 4GiB
  prunefs mount --table ids='raw/*.parquet' --table events=s3://lake/events mnt
  prunefs mount --config lake.toml mnt`,
		Flags:  mountopts.Flags(true),
		Action: mountAction,
	}
}

// mountRequest is what a daemon serves.
type mountRequest struct {
	Options    *mountopts.Options
	MountPoint string // absolute, with no symbolic link
}

func mountAction(c *cli.Context) error {
	if os.Getenv(daemonVariable) != "" {
		return serveInBackground(c.Context)
	}
	options, target, err := optionsAndTarget(c)
	if err != nil {
		return err
	}
	request := mountRequest{Options: options}
	if request.MountPoint, err = resolveMountPoint(target); err != nil {
		return err
	}
	if err := request.check(); err != nil {
		return err
	}
	if options.Foreground {
		return serve(c.Context, request, func() {})
	}
	return startDaemon(request)
}

// check refuses a mount point that cannot work, and clears one whose daemon died.
func (r mountRequest) check() error {
	if mount, err := findMount(r.MountPoint); err == nil {
		if !isDead(mount) {
			return fmt.Errorf("%s is already mounted; run 'prunefs unmount %[1]s' first", r.MountPoint)
		}
		if err := unmount(r.MountPoint, true); err != nil {
			return fmt.Errorf("clearing a dead mount: %w", err)
		}
	}
	if info, err := os.Stat(r.MountPoint); err == nil && !info.IsDir() {
		return fmt.Errorf("the mount point %s is not a folder; the order is SOURCE MOUNTPOINT", r.MountPoint)
	} else if err != nil && !errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("cannot use the mount point: %w", err)
	}
	// The daemon would wait on itself for ever if it reached for a file through its own mount.
	for _, path := range r.localPaths() {
		if resolved, err := resolveMountPoint(path); err == nil && isWithin(resolved, r.MountPoint) {
			return fmt.Errorf("the mount at %s would hide %s, which prunefs needs; choose another mount point", r.MountPoint, path)
		}
	}
	return nil
}

// localPaths returns what the daemon reads or writes on this machine.
func (r mountRequest) localPaths() []string {
	o := r.Options
	paths := slices.Concat(slices.Collect(maps.Values(o.Tables))...)
	paths = append(paths, o.Source, r.logFile(), o.CacheDir)
	if o.CacheDir == "" {
		paths = append(paths, mountopts.DefaultCacheDir())
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !isLocal(path) })
}

// logFile returns "" for standard error.
func (r mountRequest) logFile() string {
	if r.Options.LogFile == "" && !r.Options.Foreground {
		return mountopts.DefaultLogFile()
	}
	return store.Absolute(r.Options.LogFile)
}

// noSource stands for a missing source in fstab and in the mount table.
const noSource = "none"

// sourceName is what `mount` and `df` show, and what `mount -a` compares with fstab.
// Everyone can read it, so it holds no credentials.
func (r mountRequest) sourceName() string {
	return cmp.Or(store.Redact(store.Absolute(r.Options.Source)), noSource)
}

func isLocal(path string) bool { return path != "" && !mountopts.IsURL(path) }

func isWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}
