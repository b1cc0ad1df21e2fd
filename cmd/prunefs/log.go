package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"prunefs/mountopts"
)

// maxLogBytes is the size at which a log becomes NAME.1, replacing the one before.
const maxLogBytes = 4 << 20

// daemonLog is where slog's records go, and which of them.
type daemonLog struct {
	level slog.LevelVar
	file  *logFile // nil for standard error
}

// startLog sends slog's records to a file, or to standard error if its path is empty.
func startLog(options *mountopts.Options, path string) (*daemonLog, error) {
	log := &daemonLog{}
	log.level.Set(options.LogLevel)
	var output io.Writer = os.Stderr
	if path != "" {
		log.file = &logFile{path: path}
		output = log.file
		if _, err := output.Write(nil); err != nil && options.LogFile != "" {
			return nil, fmt.Errorf("--log-file: %w", err)
		} else if err != nil {
			fmt.Fprintf(os.Stderr, "prunefs: there will be no log (set --log-file): %v\n", err)
		}
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(output, &slog.HandlerOptions{Level: &log.level})))
	return log, nil
}

// logFile is a bounded log that several daemons may share. It is opened for each
// record, so that each daemon follows any other's rotation, and logrotate's.
type logFile struct {
	path     string
	isStderr atomic.Bool // also receives what the runtime prints on a crash
}

func (l *logFile) Write(record []byte) (int, error) {
	if info, err := os.Lstat(l.path); err == nil && info.Mode().IsRegular() && info.Size()+int64(len(record)) > maxLogBytes {
		_ = os.Rename(l.path, l.path+".1") // another daemon may have been first
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if l.isStderr.Load() {
		redirect(syscall.Stderr, file)
	}
	return file.Write(record)
}

// captureStderr makes the log this process's standard error.
func (l *logFile) captureStderr() {
	l.isStderr.Store(true)
	_, _ = l.Write(nil) // startLog has reported a log that cannot be written
}

func redirect(descriptor int, to *os.File) {
	_ = unix.Dup2(int(to.Fd()), descriptor) // fails only for a closed file
}
