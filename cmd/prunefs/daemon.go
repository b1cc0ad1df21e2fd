package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"prunefs/mountopts"
	"prunefs/views"
)

// closeGrace is how long running scans get to stop, so that one stuck on a dead disk
// cannot keep the daemon alive.
const closeGrace = 10 * time.Second

// stopSignals returns those that end a daemon cleanly. SIGHUP is a closed terminal.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}

// runDaemon is what mount and serve share. It opens a tree, accounts for its scans and
// looks after the process's memory while offer runs. That must return once stopping is done.
func runDaemon(ctx context.Context, options *mountopts.Options, config views.Config,
	offer func(stopping context.Context, tree *views.Tree, scans *activity) error,
) error {
	stopping, release := signal.NotifyContext(ctx, stopSignals()...)
	defer release()
	signal.Ignore(syscall.SIGPIPE) // a closed log must not kill the daemon
	useHugePages(config.Memory)
	calmMonitor()
	return profiled(func() error {
		// A signal cancels the checks of the sources. After that, it is for offer to heed.
		opening, cancel := context.WithCancel(ctx)
		defer cancel()
		keepOpen := context.AfterFunc(stopping, cancel)
		tree, done, err := openTree(opening, config)
		if err != nil {
			return err
		}
		keepOpen()
		defer func() {
			time.AfterFunc(closeGrace, func() { os.Exit(1) })
			done()
		}()
		scans := &activity{}
		if options.Metrics != "" {
			server, err := listen("--metrics", options.Metrics, options)
			if err != nil {
				return err
			}
			defer server.Stop(0)
			scans.metrics = serveMetrics(server, tree)
		}
		tree.Spool().OnScanEnd(scans.record)
		keepSpareMemory(config.Memory)
		go collectSlowGarbage(stopping)
		go releaseMemoryWhenIdle(stopping, config.Memory)
		return offer(stopping, tree, scans)
	})
}
