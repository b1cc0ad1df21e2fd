//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/sys/mountinfo"

	"prunefs/fs"
	"prunefs/mountopts"
	"prunefs/views"
)

// runningMount is the daemon's side of a mount.
type runningMount struct {
	tree     *views.Tree
	activity *activity
	log      *daemonLog
	started  time.Time

	// request is what is mounted at present. Whoever replaces it holds changing.
	request  atomic.Pointer[mountRequest]
	changing sync.Mutex
}

// runMount mounts, calls ready, and returns when the mount is gone.
func runMount(ctx context.Context, request mountRequest, ready func()) error {
	log, err := startLog(request.Options, request.logFile())
	if err != nil {
		return err
	}
	if request.logFile() != "" { // other mounts may share it
		slog.SetDefault(slog.With("mount", request.MountPoint))
	}
	return runDaemon(ctx, request.Options, request.treeConfig(), func(stopping context.Context, tree *views.Tree, scans *activity) error {
		m := &runningMount{tree: tree, activity: scans, log: log, started: time.Now()}
		m.request.Store(&request)
		return m.run(stopping, func() {
			ready()
			if !request.Options.Foreground {
				log.file.captureStderr()
			}
		})
	})
}

func (m *runningMount) run(stopping context.Context, ready func()) error {
	request := m.request.Load()
	if err := os.MkdirAll(request.MountPoint, 0o755); err != nil {
		return fmt.Errorf("cannot create the mount point: %w", err)
	}
	server, err := fs.Mount(m.tree, request.MountPoint, fuseOptions(request.sourceName(), request.Options))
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
	if control, err := listenForControl(mount, m); err != nil {
		slog.Warn("status, attach, detach and reload will not work for this mount", "error", err)
	} else {
		defer control.Close()
	}
	_ = os.Chdir("/") // or the daemon would keep its first folder's filesystem busy
	slog.Info("mounted", "source", request.sourceName(), "version", buildVersion())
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

func fuseOptions(source string, options *mountopts.Options) fs.Options {
	return fs.Options{
		Source:      source,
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
	}
}
