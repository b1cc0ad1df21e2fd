package views

import (
	"slices"
	"time"

	"prunefs/views/spool"
)

// maxShownFailures is how many failures a Status holds.
const maxShownFailures = 20

// Status is what a tree is doing and holding at one moment.
type Status struct {
	Spool spool.Status
	// MetadataCache is in memory. RemoteCache is on disk, and has no Limit until it is used.
	MetadataCache, RemoteCache CacheUse
	// Failures are the latest, newest first, with no repeats.
	Failures []Failure
}

// CacheUse is how full a cache is, in bytes.
type CacheUse struct{ Used, Limit int64 }

// Failure is a message that the error file of a directory has shown.
type Failure struct {
	Time               time.Time
	Directory, Message string
}

// Status returns the tree's present status.
func (t *Tree) Status() Status {
	status := Status{Spool: t.spool.Snapshot(), Failures: t.failures.latest()}
	status.MetadataCache.Used, status.MetadataCache.Limit = t.lake.Env.Cache.Use()
	status.RemoteCache.Used, status.RemoteCache.Limit = t.lake.Stores.CacheUse()
	return status
}

func (f *failures) latest() (latest []Failure) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var shown []failure
	for _, old := range slices.Backward(f.recent) {
		if len(shown) < maxShownFailures && !slices.ContainsFunc(shown, old.repeats) {
			shown = append(shown, old)
			latest = append(latest, Failure{Time: old.at, Directory: old.directory, Message: old.message})
		}
	}
	return latest
}
