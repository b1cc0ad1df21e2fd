//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/urfave/cli/v2"
)

var errBusy = errors.New("is busy")

func unmountCommand() *cli.Command {
	return &cli.Command{
		Name:      "unmount",
		Aliases:   []string{"umount"},
		Usage:     "unmount and stop the daemon, or clear a mount whose daemon died",
		ArgsUsage: "MOUNTPOINT",
		Description: `Examples:
  prunefs unmount mnt
  prunefs unmount --lazy mnt`,
		Flags: []cli.Flag{&cli.BoolFlag{
			Name: "lazy", Usage: "detach a busy mount now; the daemon stops when its last file is closed", DisableDefaultText: true,
		}},
		Action: func(c *cli.Context) error {
			mount, err := mountOfArgument(c)
			if err != nil {
				return err
			}
			if c.Bool("lazy") {
				return unmount(mount.Mountpoint, true)
			}
			err = unmountAndWait(mount)
			if errors.Is(err, errBusy) {
				return fmt.Errorf("%w\nClose or leave it, or run 'prunefs unmount --lazy %s'", err, c.Args().First())
			}
			return err
		},
	}
}

// unmountAndWait returns when the daemon has ended, and so has freed its cache files.
func unmountAndWait(mount *mountinfo.Info) error {
	daemon, err := askDaemon(mount, askExit)
	if err != nil {
		return unmount(mount.Mountpoint, isDead(mount))
	}
	defer daemon.Close()
	// The daemon must have taken the call before it stops listening. One that is
	// stopped or stuck never does, and is unmounted all the same.
	_ = daemon.SetReadDeadline(time.Now().Add(2 * time.Second))
	_, unanswered := daemon.Read(make([]byte, 1))
	if err := unmount(mount.Mountpoint, false); err != nil || unanswered != nil {
		return err
	}
	_ = daemon.SetReadDeadline(time.Now().Add(closeGrace))
	if _, err := io.Copy(io.Discard, daemon); errors.Is(err, os.ErrDeadlineExceeded) {
		fmt.Fprintln(os.Stderr, "prunefs: unmounted; the daemon stays while a bind mount or a container still has the mount")
	}
	return nil
}

// unmount removes a mount. If lazy, it detaches one that is in use.
func unmount(mountPoint string, lazy bool) error {
	err := unmountOnce(mountPoint, lazy)
	// A reader that has just been stopped, as by `| head`, may need a moment to go.
	for tries := 0; errors.Is(err, syscall.EBUSY) && tries < 10; tries++ {
		time.Sleep(50 * time.Millisecond)
		err = unmountOnce(mountPoint, lazy)
	}
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("%s %w: in use by %s", mountPoint, errBusy, usersOf(mountPoint))
	} else if err != nil {
		return fmt.Errorf("cannot unmount %s: %w", mountPoint, err)
	}
	return nil
}

// unmountOnce asks the kernel, which only root may do, and then fusermount3.
func unmountOnce(mountPoint string, lazy bool) error {
	flags, option := 0, "-u"
	if lazy {
		flags, option = syscall.MNT_DETACH, "-uz"
	}
	if err := syscall.Unmount(mountPoint, flags); !errors.Is(err, syscall.EPERM) {
		return err
	}
	program := "fusermount3"
	if _, err := exec.LookPath("fusermount"); err == nil {
		program = "fusermount" // fuse3 has both names, and fuse 2 only this
	}
	helper := exec.Command(program, option, "--", mountPoint)
	helper.Env = append(os.Environ(), "LC_ALL=C")
	output, err := helper.CombinedOutput()
	if message := strings.TrimSpace(string(output)); strings.HasSuffix(message, "resource busy") {
		return syscall.EBUSY
	} else if err != nil && message != "" {
		return errors.New(message)
	}
	return err
}

// usersOf names the processes that have a file or their working directory in a mount.
func usersOf(mountPoint string) string {
	var users []string
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		links, _ := filepath.Glob(process + "/fd/*")
		if slices.ContainsFunc(append(links, process+"/cwd"), func(link string) bool {
			target, err := os.Readlink(link)
			return err == nil && isWithin(target, mountPoint)
		}) {
			name, _ := os.ReadFile(process + "/comm")
			users = append(users, fmt.Sprintf("%s (pid %s)", strings.TrimSpace(string(name)), filepath.Base(process)))
		}
	}
	if len(users) == 0 {
		return "another user's program, a mapped file or another mount"
	}
	return strings.Join(users, ", ")
}
