//go:build linux

package fs

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

const (
	// maxBackground is generous, so that read-ahead on slow views holds up no others.
	maxBackground = 1024
	// spareProcessors lets requests be served while every thread scans. Without them a
	// request waits for Go to preempt a scan, which takes 10 ms.
	spareProcessors = 2

	withoutFUSE = `"prunefs serve" and "prunefs cat" read any view without FUSE`
)

// Mount serves tree at mountpoint, and returns once the mount answers.
func Mount(tree Tree, mountpoint string, options Options) (*Server, error) {
	mountpoint, err := filepath.Abs(mountpoint)
	if err != nil {
		return nil, err
	}
	var kernel unix.Utsname
	if unix.Uname(&kernel) == nil && isGVisor(unix.ByteSliceToString(kernel.Release[:]), unix.ByteSliceToString(kernel.Version[:])) {
		return nil, fmt.Errorf("cannot mount %s: this is a gVisor sandbox, whose FUSE lacks the notices "+
			"that keep file sizes right (FUSE_NOTIFY_INVAL_INODE); %s", mountpoint, withoutFUSE)
	}
	ended := func() {}
	if options.AutoUnmount {
		ended, err = startUnmounter(mountpoint)
		if err != nil {
			return nil, fmt.Errorf("cannot mount %s with auto_unmount: %w", mountpoint, err)
		}
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), tree.Spool().Threads()+spareProcessors))
	files := newFileSystem(tree, mountpoint, options)
	server, err := fuse.NewServer(files, mountpoint, fuseOptions(options, tree.Spool().ReadSize()))
	if err != nil {
		ended()
		return nil, fmt.Errorf("cannot mount %s: %w", mountpoint, explainMountFailure(err, options))
	}
	s := &Server{done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer ended()
		server.Serve()
	}()
	go files.shedInodesWhenCrowded(s.done)
	if err := server.WaitMount(); err != nil {
		return nil, errors.Join(fmt.Errorf("the mount at %s does not answer: %w", mountpoint, err), server.Unmount())
	}
	if status := server.InodeNotify(fuse.FUSE_ROOT_ID, -1, 0); !status.Ok() && !files.exactSizes {
		return nil, errors.Join(fmt.Errorf("cannot mount %s: this kernel or sandbox refuses the notices that keep file sizes right "+
			"(FUSE_NOTIFY_INVAL_INODE: %w); --exact-sizes needs none", mountpoint, syscall.Errno(status)), server.Unmount())
	}
	return s, nil
}

func fuseOptions(options Options, readSize int) *fuse.MountOptions {
	return &fuse.MountOptions{
		Name:                     "prunefs",
		FsName:                   cmp.Or(options.Source, "prunefs"),
		Options:                  kernelOptions(options, hasSELinux()),
		AllowOther:               options.AllowOther || options.AllowRoot,
		DirectMount:              os.Geteuid() == 0,
		MaxWrite:                 readSize,
		MaxBackground:            maxBackground,
		DisableXAttrs:            true,
		DisableReadDirPlus:       true, // a listing must not plan every view in it
		ExplicitDataCacheControl: true, // a file never changes
		ExtraCapabilities:        fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		Logger:                   slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		PanicHandler: func(cause any) fuse.Status {
			slog.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			return fuse.EIO
		},
	}
}

// kernelOptions returns the options of the mount call. A kernel without SELinux refuses a
// context, so it is left out there, as mount(8) does.
func kernelOptions(options Options, selinux bool) []string {
	if options.Context == "" || !selinux {
		return []string{"ro"}
	}
	return []string{"ro", `context="` + strings.Trim(options.Context, `"`) + `"`} // it may hold commas
}

func hasSELinux() bool {
	types, _ := os.ReadFile("/proc/filesystems")
	return strings.Contains(string(types), "selinuxfs")
}

// isGVisor goes by what uname says, which gVisor makes up: pkg/sentry/syscalls/linux/linux64.go.
func isGVisor(release, version string) bool {
	return version == "#1 SMP Sun Jan 10 15:06:54 PST 2016" || strings.Contains(release, "gvisor")
}

// startUnmounter starts a process that outlives the daemon, and removes the mount if it is
// left dead. It acts when its input closes: when the daemon ends, or calls ended.
//
// fusermount3 has the like, but go-fuse cannot keep it running. The process must start
// before the mount exists, or it could inherit the FUSE device and keep the mount alive.
func startUnmounter(mountpoint string) (ended func(), err error) {
	// The kernel may answer stat from its cache even then, but never statfs: fuse_statfs.
	const script = `read -r nothing; stat -f "$1" || fusermount3 -uz "$1" || umount -l "$1"`
	unmounter := exec.Command("/bin/sh", "-c", script, "prunefs-auto-unmount", mountpoint)
	unmounter.Dir = "/"
	unmounter.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	input, err := unmounter.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := unmounter.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = input.Close()
		_ = unmounter.Wait() // it fails if the mount point is gone
	}, nil
}

// explainMountFailure looks for the usual reasons why FUSE cannot be used.
func explainMountFailure(err error, options Options) error {
	device, deviceErr := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if errors.Is(deviceErr, os.ErrNotExist) {
		return fmt.Errorf("there is no /dev/fuse: install the fuse3 package and run \"modprobe fuse\", or start the container with --device /dev/fuse; %s", withoutFUSE)
	}
	if deviceErr != nil {
		return fmt.Errorf("%w: this user must be able to read and write it; %s", deviceErr, withoutFUSE)
	}
	_ = device.Close() // opened only to see that it can be
	_, noFusermount := errors.AsType[*exec.Error](err)
	switch root := os.Geteuid() == 0; {
	case noFusermount && root:
		return fmt.Errorf("the kernel refused, and fusermount3 is missing: a container needs --cap-add SYS_ADMIN; %s", withoutFUSE)
	case noFusermount:
		return fmt.Errorf("fusermount3 is missing: install the fuse3 package; %s", withoutFUSE)
	case !root && options.AllowRoot:
		return fmt.Errorf("%w (allow_root needs the line user_allow_other in /etc/fuse.conf)", err)
	case !root && options.AllowOther:
		return fmt.Errorf("%w (--allow-other needs the line user_allow_other in /etc/fuse.conf)", err)
	}
	return err
}
