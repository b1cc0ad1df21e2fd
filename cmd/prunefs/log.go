package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// maxLogBytes is the size at which a log becomes NAME.1, replacing the one before.
const maxLogBytes = 4 << 20

// logFile is a bounded log that several daemons may share. It is opened for each
// record, which is rare, so that each daemon follows any other's rotation.
type logFile struct {
	path     string
	isStderr atomic.Bool // also receives what the runtime prints on a crash
}

// startLog sends slog's records where the request says. It returns nil for standard error.
func startLog(request mountRequest) (*logFile, error) {
	if request.logFile() == "" {
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
		return nil, nil
	}
	log := &logFile{path: request.logFile()}
	if _, err := log.Write(nil); err != nil {
		if request.Options.LogFile != "" {
			return nil, fmt.Errorf("--log-file: %w", err)
		}
		fmt.Fprintf(os.Stderr, "prunefs: there will be no log (set --log-file): %v\n", err)
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)).With("mount", request.MountPoint))
	return log, nil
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
