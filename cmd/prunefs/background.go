//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// daemonVariable marks the process that startDaemon started.
const daemonVariable = "_PRUNEFS_DAEMON"

// startDaemon starts this program again in its own session, and returns once that has
// mounted or failed. The request goes through the daemon's standard input, as a config
// file may be a pipe that can be read only once. The daemon writes its errors to our
// standard error, and one byte to its standard output when it is ready.
func startDaemon(request mountRequest) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(request); err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	daemon := exec.Command(program, "mount", request.sourceName(), request.MountPoint) // the arguments are for ps
	daemon.Args[0] = "prunefs"
	daemon.Env = append(os.Environ(), daemonVariable+"=1")
	daemon.Stdin, daemon.Stderr = &encoded, os.Stderr
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ready, err := daemon.StdoutPipe()
	if err != nil {
		return err
	}
	// A daemon that kept a descriptor of our caller's would hold its lock or pipe for ever.
	_ = unix.CloseRange(3, ^uint(0), unix.CLOSE_RANGE_CLOEXEC)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, stopSignals()...)
	if err := daemon.Start(); err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	go func() { _ = daemon.Process.Signal(<-interrupts) }()
	if answer, _ := io.ReadAll(ready); len(answer) > 0 {
		return nil
	}
	if err := daemon.Wait(); daemon.ProcessState.ExitCode() <= 0 {
		return fmt.Errorf("the daemon ended before it had mounted: %w", err)
	}
	return exitStatus(daemon.ProcessState.ExitCode())
}

// runInBackground is the other end of startDaemon.
func runInBackground(ctx context.Context) error {
	if err := os.Unsetenv(daemonVariable); err != nil {
		return err
	}
	var request mountRequest
	if err := gob.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return fmt.Errorf("reading the mount's options: %w", err)
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return runMount(ctx, request, func() {
		// Letting go of the caller's streams lets `$(prunefs mount ...)` and ssh return.
		redirect(syscall.Stdin, null)
		redirect(syscall.Stderr, null)
		fmt.Println()
		redirect(syscall.Stdout, null)
	})
}
