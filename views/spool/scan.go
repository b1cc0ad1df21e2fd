package spool

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Caller is who asked for a file. PID is 0 and Program is empty where they are unknown.
type Caller struct {
	UID     uint32
	PID     int
	Program string
	// Address is set for a client on the network, which has no UID.
	Address string
}

type callerKey struct{}

// WithCaller returns a context whose calls on a Handle are put down to a caller. The
// function is called only if one of them starts a scan.
func WithCaller(ctx context.Context, identify func() Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, identify)
}

func callerOf(ctx context.Context) Caller {
	if identify, ok := ctx.Value(callerKey{}).(func() Caller); ok {
		return identify()
	}
	return Caller{}
}

// Outcome says how a scan ended.
type Outcome string

// The outcomes of a scan.
const (
	Running  Outcome = "running"
	Finished Outcome = "finished" // the file was made to its end
	Stopped  Outcome = "stopped"  // its readers left before that
	Failed   Outcome = "failed"
)

// Scan describes one spell of work on a file. It starts with the first call that needs
// the source, and ends when every byte is at hand or the last reader leaves. Readers
// who join meanwhile share it. Reading bytes that were dropped starts another.
type Scan struct {
	Path    string
	Caller  Caller // who started it
	Started time.Time
	Took    time.Duration

	BytesRead, Requests int64 // from the source
	BytesProduced       int64
	RowsDone, RowsTotal int64 // only while it runs; 0 if unknown

	Outcome Outcome
	Err     error // why it Failed
}

// OnScanEnd has hook called once for each scan that ends from now on, on a goroutine
// of its own. Close waits for these calls.
func (s *Spool) OnScanEnd(hook func(Scan)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onScanEnd = hook
}

func (r *result) scanning() bool { return r.scan.Outcome == Running }

// beginScan releases the mutex while it finds out who is calling.
func (r *result) beginScan(ctx context.Context) {
	r.spool.mu.Unlock()
	caller := callerOf(ctx)
	r.spool.mu.Lock()
	if !r.scanning() && !r.spool.closed {
		r.scan = Scan{Path: r.source.Path, Caller: caller, Started: time.Now(), Outcome: Running}
		r.meter.Bytes.Store(0)
		r.meter.Requests.Store(0)
	}
}

func (r *result) scanSoFar() Scan {
	scan := r.scan
	scan.Took = time.Since(scan.Started)
	scan.BytesRead, scan.Requests = r.meter.Bytes.Load(), r.meter.Requests.Load()
	return scan
}

func (r *result) endScan() {
	if !r.scanning() {
		return
	}
	switch {
	case r.scan.Err != nil:
		r.scan.Outcome = Failed
	case r.finished():
		r.scan.Outcome = Finished
	default:
		r.scan.Outcome = Stopped
	}
	if hook := r.spool.onScanEnd; hook != nil {
		scan := r.scanSoFar()
		r.spool.workers.Go(func() { hook(scan) })
	}
}

// Status is a snapshot of a spool's work and of the space that it uses.
type Status struct {
	Results             int // files that are open or kept
	Memory, MemoryLimit int64
	Disk, DiskLimit     int64
	SegmentsStarted     int64
	Scans               []Scan // those with work to do, by path
}

// Snapshot returns the spool's present status.
func (s *Spool) Snapshot() Status {
	var progress []func() (done, total int64)
	s.mu.Lock()
	status := Status{
		Results: len(s.results), SegmentsStarted: s.started,
		Memory: s.memory.used + s.memory.pinned, MemoryLimit: s.memory.limit,
		Disk: s.disk.used, DiskLimit: s.disk.limit,
	}
	for r := range s.results {
		if r.working() || r.scanning() && !r.finished() {
			status.Scans = append(status.Scans, r.scanSoFar())
			progress = append(progress, r.progress)
		}
	}
	s.mu.Unlock()

	for i, measure := range progress {
		if measure != nil {
			status.Scans[i].RowsDone, status.Scans[i].RowsTotal = measure()
		}
	}
	slices.SortFunc(status.Scans, func(a, b Scan) int { return cmp.Compare(a.Path, b.Path) })
	return status
}
