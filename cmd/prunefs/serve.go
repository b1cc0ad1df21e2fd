package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"

	"prunefs/fs"
	"prunefs/views"
)

// stopSignals end a daemon cleanly. SIGHUP is a closed terminal.
var stopSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// closeGrace is how long running scans get to stop, so that one stuck on a dead disk
// cannot keep the daemon alive.
const closeGrace = 10 * time.Second

// serve mounts, calls ready, and returns when the mount is gone.
func serve(ctx context.Context, request mountRequest, ready func()) error {
	signals := stopSignals
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		signals = signals[:len(signals)-1]
	}
	stopping, release := signal.NotifyContext(ctx, signals...)
	defer release()
	signal.Ignore(syscall.SIGPIPE) // a closed log must not kill the mount
	log, err := startLog(request)
	if err != nil {
		return err
	}
	return profiled(func() error {
		// A signal cancels the checks of the sources. After that, it must unmount first.
		opening, cancel := context.WithCancel(ctx)
		defer cancel()
		keepOpen := context.AfterFunc(stopping, cancel)
		tree, done, err := openTree(opening, request.Options, request.MountPoint)
		if err != nil {
			return err
		}
		keepOpen()
		defer func() {
			time.AfterFunc(closeGrace, func() { os.Exit(1) })
			done()
		}()
		return serveTree(stopping, request, tree, func() {
			ready()
			if !request.Options.Foreground {
				log.captureStderr()
			}
		})
	})
}

func serveTree(stopping context.Context, request mountRequest, tree *views.Tree, ready func()) error {
	server, err := mountTree(request, tree)
	if err != nil {
		return err
	}
	mount, err := findMount(request.MountPoint)
	if err != nil {
		return errors.Join(err, unmount(request.MountPoint, true))
	}
	unmounted := make(chan struct{})
	go func() {
		server.Wait()
		close(unmounted)
	}()
	started, source, log := time.Now(), request.sourceName(), cmp.Or(request.logFile(), "standard error")
	control, err := listenForControl(mount, func() string {
		return fmt.Sprintf("mount: %s\nsource: %s\nversion: %s\npid: %d\nuptime: %v\nlog: %s\n%s%s",
			request.MountPoint, source, buildVersion(), os.Getpid(), time.Since(started).Round(time.Second),
			log, memoryStatus(request.Options.Memory), tree.Status())
	})
	if err != nil {
		slog.Warn("prunefs status will not work for this mount", "error", err)
	} else {
		defer control.Close()
	}
	go collectSlowGarbage(stopping)
	go releaseMemoryWhenIdle(stopping)
	_ = os.Chdir("/") // or the daemon would keep its first folder's filesystem busy
	slog.Info("mounted", "source", source, "version", buildVersion())
	ready()

	select {
	case <-unmounted:
	case <-stopping.Done():
		err = unmountOnSignal(mount)
	}
	slog.Info("unmounted")
	return err
}

// unmountOnSignal ends even a busy mount: whoever sent the signal wants the daemon
// gone. Programs that still read from it get an error, never a short file.
func unmountOnSignal(mount *mountinfo.Info) error {
	if now, _ := findMount(mount.Mountpoint); now == nil || now.ID != mount.ID {
		return nil // already detached, and perhaps another daemon has the place
	}
	err := unmount(mount.Mountpoint, false)
	if errors.Is(err, errBusy) {
		slog.Warn("detaching the mount; its open files will fail", "reason", err)
		err = unmount(mount.Mountpoint, true)
	}
	return err
}

func mountTree(request mountRequest, tree *views.Tree) (*fs.Server, error) {
	if err := os.MkdirAll(request.MountPoint, 0o755); err != nil {
		return nil, fmt.Errorf("cannot create the mount point: %w", err)
	}
	options := request.Options
	return fs.Mount(tree, request.MountPoint, fs.Options{
		Source:      request.sourceName(),
		AllowOther:  options.AllowOther,
		Streamers:   options.Streamers,
		Listers:     options.Listers,
		ExactSizes:  options.ExactSizes,
		AllowRoot:   options.AllowRoot,
		UID:         options.UID,
		GID:         options.GID,
		Umask:       options.Umask,
		Context:     options.Context,
		AutoUnmount: options.AutoUnmount,
	})
}
