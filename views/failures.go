package views

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"prunefs/views/route"
)

const (
	maxFailures     = 256
	maxMessageBytes = 8 << 10
)

// failure is what went wrong with one file or listing.
type failure struct {
	directory string // whose error file shows it
	name      string // of the file, or empty for the listing
	version   string // of the view that failed, or empty if it could not be planned
	message   string
	at        time.Time
	mended    bool // kept only for Status
}

// failures remembers the latest failures, for the error files and for Status.
type failures struct {
	mu     sync.Mutex
	recent []failure // oldest first
}

// record notes and logs that a file, or the listing if name is empty, failed.
func (f *failures) record(directory []string, name, version string, cause error) {
	if errors.Is(cause, context.Canceled) {
		return
	}
	message := cause.Error()
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	latest := failure{directory: route.Join(directory), name: name, version: version, message: message, at: time.Now()}

	f.mu.Lock()
	defer f.mu.Unlock()
	// One mistake fails several calls in a row, and is worth one line.
	if !slices.ContainsFunc(f.recent, func(old failure) bool { return old.repeats(latest) && time.Since(old.at) < time.Minute }) {
		slog.Error("view failed", "path", latest.directory, "error", message)
	}
	f.recent = slices.DeleteFunc(f.recent, func(old failure) bool { return old.repeats(latest) && old.name == name })
	f.recent = append(f.recent[max(len(f.recent)-maxFailures+1, 0):], latest)
}

func (f failure) repeats(other failure) bool {
	return f.directory == other.directory && f.message == other.message
}

// succeeded withdraws the failures of one file.
func (f *failures) succeeded(directory []string, name string) {
	f.mend(directory, func(old failure) bool { return old.name == name })
}

// planned withdraws the failures of a directory that belong to another version of its view.
func (f *failures) planned(directory []string, version string) {
	f.mend(directory, func(old failure) bool { return old.version != version })
}

func (f *failures) mend(directory []string, mended func(failure) bool) {
	path := route.Join(directory)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, old := range f.recent {
		if old.directory == path && mended(old) {
			f.recent[i].mended = true
		}
	}
}

// standing returns the message of the directory's latest failure that still stands.
func (f *failures) standing(directory []string) (message string, ok bool) {
	path := route.Join(directory)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, old := range slices.Backward(f.recent) {
		if old.directory == path && !old.mended {
			return old.message, true
		}
	}
	return "", false
}
