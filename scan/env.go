package scan

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/budget"
	"prunefs/scan/parallel"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
)

// Env is what all the scans of one mount share.
type Env struct {
	Budget    *budget.Budget
	Cache     *metacache.Cache
	SpillDir  string
	SpillSize int64 // the most bytes in all spill files together, or 0 for no limit
	MaxScan   int64 // the most bytes that one view may read, or 0 for no limit
}

// remoteParallelism is how many remote reads are started at once, to hide their latency.
const remoteParallelism = 48

// worthARoundTrip is about how many bytes arrive in the time that a remote request waits.
const worthARoundTrip = 1 << 20

// Parallelism returns how many jobs on local or remote files to keep under way.
func (e *Env) Parallelism(remote bool) int {
	if remote {
		return max(remoteParallelism, e.Budget.Threads+1)
	}
	return e.Budget.Threads + 1
}

// Footer returns the footer of a file, from the cache if it is there.
func (e *Env) Footer(ctx context.Context, o store.Object) (*parquet.Footer, error) {
	return metacache.Get(ctx, e.Cache, "footer "+o.Identity(), func(ctx context.Context) (*parquet.Footer, int64, error) {
		source, err := o.Store.Open(ctx, o)
		if err != nil {
			return nil, 0, err
		}
		defer source.Close()
		footer, err := parquet.ReadFooter(ctx, source, o.Size)
		if err != nil {
			return nil, 0, inFile(o, err)
		}
		return footer, footer.Size(), nil
	})
}

// Footers yields the footers of files in order, and loads a bounded number ahead.
func (e *Env) Footers(ctx context.Context, objects []store.Object) iter.Seq2[*parquet.Footer, error] {
	width := func(o store.Object, _ int) int { return e.Parallelism(o.Store.Remote()) }
	return parallel.Map(ctx, parallel.Items(slices.Values(objects)), width, e.Footer)
}

// inFile makes an error name its file, as those of stores already do.
func inFile(o store.Object, err error) error {
	if err == nil || strings.Contains(err.Error(), o.URL()) {
		return err
	}
	return fmt.Errorf("%s: %w", o.URL(), err)
}
