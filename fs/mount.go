// Package fs turns the kernel's FUSE calls into calls on a views.Tree.
//
// A directory is only a path, resolved afresh whenever it is asked about. A file is
// one version of one view: when its source changes, its name leads to a new inode,
// and handles on the old one finish on the old version or fail.
//
// The hard part is that a file's size is unknown until it has been produced, while
// programs trust stat. size.go says who is told what. interrupt.go says which
// signals end a wait.
//
// It uses go-fuse's raw interface, because paths are unbounded, so the inode table
// has to be kept small by us.
package fs

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"github.com/hanwen/go-fuse/v2/fuse"

	"prunefs/views"
)

// Options says how a tree is mounted.
type Options struct {
	// Source is what mount and df show as the device. It defaults to "prunefs".
	Source string
	// AllowOther lets in other users than the one who mounts.
	AllowOther bool
	// Streamers and Listers add program names to the built-in lists.
	Streamers, Listers []string
	// ExactSizes guesses at no program: every lookup of a file waits for its true size.
	ExactSizes bool

	// UID and GID own every file. They default to those of the daemon.
	UID, GID *uint32
	// Umask, if set, gives every file the mode 0777 without its bits, as in libfuse.
	Umask *uint32
	// AllowRoot lets in root besides the user who mounts.
	AllowRoot bool
	// AutoUnmount unmounts when the daemon ends, even if it is killed.
	AutoUnmount bool
	// Context is the SELinux context of every file.
	Context string
}

// Server is a mounted tree.
type Server struct {
	done chan struct{}
}

const (
	// maxBackground is generous, so that read-ahead on slow views holds up no others.
	maxBackground = 1024
	// spareProcessors lets requests be served while every thread scans. Without them a
	// request waits for Go to preempt a scan, which takes 10 ms.
	spareProcessors = 2
)

// Mount serves tree at mountpoint, and returns once the mount answers.
func Mount(tree *views.Tree, mountpoint string, options Options) (*Server, error) {
	return mount(tree, mountpoint, options)
}

func mount(tree tree, mountpoint string, options Options) (*Server, error) {
	mountpoint, err := filepath.Abs(mountpoint)
	if err != nil {
		return nil, err
	}
	if options.Source == "" {
		options.Source = "prunefs"
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), tree.Spool().Threads()+spareProcessors))
	files := newFileSystem(tree, mountpoint, options)
	server, err := fuse.NewServer(files, mountpoint, &fuse.MountOptions{
		Name:                     "prunefs",
		FsName:                   options.Source,
		Options:                  []string{"ro"},
		AllowOther:               options.AllowOther,
		DirectMount:              os.Geteuid() == 0,
		MaxWrite:                 tree.Spool().ReadSize(),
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
	})
	if err != nil {
		return nil, fmt.Errorf("cannot mount %s: %w", mountpoint, explainMountFailure(err, options))
	}
	s := &Server{done: make(chan struct{})}
	go func() {
		defer close(s.done)
		server.Serve()
	}()
	go files.shedInodesWhenCrowded(s.done)
	if err := server.WaitMount(); err != nil {
		return nil, errors.Join(fmt.Errorf("the mount at %s does not answer: %w", mountpoint, err), server.Unmount())
	}
	return s, nil
}

// explainMountFailure looks for the usual reasons why FUSE cannot be used.
func explainMountFailure(err error, options Options) error {
	const withoutFUSE = `"prunefs cat" reads any view without FUSE`
	device, deviceErr := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if errors.Is(deviceErr, os.ErrNotExist) {
		return fmt.Errorf("there is no /dev/fuse: install the fuse3 package and run \"modprobe fuse\", or start the container with --device /dev/fuse; %s", withoutFUSE)
	}
	if deviceErr != nil {
		return fmt.Errorf("%w: this user must be able to read and write it; %s", deviceErr, withoutFUSE)
	}
	_ = device.Close() // opened only to see that it can be
	if _, missing := errors.AsType[*exec.Error](err); missing && os.Geteuid() == 0 {
		return fmt.Errorf("the kernel refused, and fusermount3 is missing: a container needs --cap-add SYS_ADMIN; %s", withoutFUSE)
	} else if missing {
		return fmt.Errorf("fusermount3 is missing: install the fuse3 package; %s", withoutFUSE)
	}
	if options.AllowOther && os.Geteuid() != 0 {
		return fmt.Errorf("%w (--allow-other needs the line user_allow_other in /etc/fuse.conf)", err)
	}
	return err
}

// Wait returns once the file system has been unmounted, by anyone.
func (s *Server) Wait() { <-s.done }
