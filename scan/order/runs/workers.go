package runs

import (
	"context"
	"iter"
	"sync"

	"prunefs/scan"
)

// Workspaces lends out the buffers or tables that feed a Set. A part takes one when
// it has rows, and so a thread, which keeps them as few as the threads even when
// many more parts are waiting for a network.
type Workspaces[W any] struct {
	New func() *W

	mu   sync.Mutex
	idle []*W
}

// Take returns a workspace that no other part is using.
func (w *Workspaces[W]) Take() *W {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) == 0 {
		return w.New()
	}
	taken := w.idle[len(w.idle)-1]
	w.idle = w.idle[:len(w.idle)-1]
	return taken
}

// Return takes back a workspace, or does nothing with nil.
func (w *Workspaces[W]) Return(taken *W) {
	if taken != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.idle = append(w.idle, taken)
	}
}

// Drain hands over the workspaces that were returned.
func (w *Workspaces[W]) Drain() (all []*W) {
	w.mu.Lock()
	defer w.mu.Unlock()
	all, w.idle = w.idle, nil
	return all
}

// EachPart does work on the parts in parallel, and returns the first part's error.
func EachPart(ctx context.Context, run *scan.Run, parts iter.Seq2[scan.Part, error], work func(context.Context, scan.Part) error) error {
	for _, err := range scan.Ordered(ctx, run, parts, func(ctx context.Context, part scan.Part) (struct{}, error) {
		return struct{}{}, work(ctx, part)
	}) {
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
