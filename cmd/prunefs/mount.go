//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"prunefs/mountopts"
	"prunefs/scan/store"
	"prunefs/views"
)

// mountCommands returns the commands that need FUSE.
func mountCommands() []*cli.Command {
	return []*cli.Command{mountCommand(), unmountCommand(), statusCommand(), attachCommand(), detachCommand(), reloadCommand()}
}

func mountCommand() *cli.Command {
	return &cli.Command{
		Name:      "mount",
		Usage:     "mount tables, and go to the background once the mount answers",
		ArgsUsage: "[SOURCE] MOUNTPOINT",
		Description: `SOURCE is a folder, a Parquet file, or a Delta or Iceberg table, as a path or as an
s3://, gs://, az:// or https:// URL; or a catalog, as iceberg+https://HOST or glue://.
A missing mount point is created. Flags may come before or after the arguments.

Examples:
  prunefs mount lake mnt
  prunefs mount s3://lake/warehouse mnt --profile analytics --memory 4GiB
  prunefs mount --table ids='raw/*.parquet' --table events=s3://lake/events mnt
  prunefs mount --config lake.toml mnt`,
		Flags:  mountopts.Flags(mountopts.Mount),
		Action: mountAction,
	}
}

// mountRequest is what a daemon mounts.
type mountRequest struct {
	Input      mountopts.Input
	Options    *mountopts.Options // of the Input
	MountPoint string             // absolute, with no symbolic link
}

func mountAction(c *cli.Context) error {
	if os.Getenv(daemonVariable) != "" {
		return runInBackground(c.Context)
	}
	input, options, target, err := optionsAndTarget(c)
	if err != nil {
		return err
	}
	mountPoint, err := resolveMountPoint(target)
	if err != nil {
		return err
	}
	request := mountRequest{Input: input, Options: options, MountPoint: mountPoint}
	if err := request.check(); err != nil {
		return err
	}
	// The daemon leaves this folder. If it is gone, only relative paths will fail.
	request.Input.Folder, _ = os.Getwd()
	request.Options, err = request.Input.Options()
	if err != nil {
		return err
	}
	if options.Foreground {
		return runMount(c.Context, request, func() { pointToHelp(target) })
	}
	if err := startDaemon(request); err != nil {
		return err
	}
	pointToHelp(target)
	return nil
}

// pointToHelp tells a person, and no script, about a file that no listing shows.
func pointToHelp(mountPoint string) {
	if term.IsTerminal(syscall.Stderr) {
		fmt.Fprintf(os.Stderr, "Mounted. Every directory has a file named help; start with: cat %s\n", shellWord(path.Join(mountPoint, "help")))
	}
}

func shellWord(word string) string {
	if strings.ContainsAny(word, " \t\n'\"\\$`&;|<>()*?[]{}!#~") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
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
	return r.checkPaths()
}

// checkPaths refuses to have the daemon reach for a file through its own mount, where it
// could wait on itself for ever.
func (r mountRequest) checkPaths() error {
	o := r.Options
	paths := slices.Concat(slices.Collect(maps.Values(o.Tables))...)
	for _, needed := range append(paths, o.Source, r.logFile(), cmp.Or(o.CacheDir, mountopts.DefaultCacheDir())) {
		if r.hides(needed) {
			return fmt.Errorf("the mount at %s would hide %s, which prunefs needs; keep it outside the mount point", r.MountPoint, needed)
		}
	}
	return nil
}

// hides reports whether a path or a file: URL leads into the mount point.
func (r mountRequest) hides(location string) bool {
	if location == "" || !store.IsLocal(location) {
		return false
	}
	if u, err := url.Parse(location); err == nil && store.Scheme(location) != "" {
		location = u.Path
	}
	resolved, err := resolvePath(location, r.MountPoint)
	return err == nil && isWithin(resolved, r.MountPoint)
}

func (r mountRequest) treeConfig() views.Config {
	config := treeConfig(r.Options)
	config.Exclude, config.Shared = []string{r.MountPoint}, r.Options.AllowOther || r.Options.AllowRoot
	return config
}

// logFile returns "" for standard error.
func (r mountRequest) logFile() string {
	if r.Options.LogFile == "" && !r.Options.Foreground {
		return mountopts.DefaultLogFile()
	}
	return r.Options.LogFile
}

// sourceName is what `mount` and `df` show, and what `mount -a` compares with fstab.
// Everyone can read it, so it holds no credentials.
func (r mountRequest) sourceName() string {
	return cmp.Or(store.Redact(store.Absolute(r.Options.Source)), noSource)
}

func isWithin(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}
