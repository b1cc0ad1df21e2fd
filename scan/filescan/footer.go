package filescan

import (
	"context"
	"fmt"
	"strings"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// worthARoundTrip is about how many bytes arrive in the time that a remote request waits.
const worthARoundTrip = 1 << 20

// Footer returns the footer of a file, from the cache if it is there.
func Footer(ctx context.Context, env *scan.Env, o store.Object) (*parquet.Footer, error) {
	return metacache.Get(ctx, env.Cache, "footer "+o.Identity(), func(ctx context.Context) (*parquet.Footer, int64, error) {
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

// LoadFooter returns the footer of a table's file, and pins file.Object to the version that
// the footer describes. A remote file of at most fetchWhole bytes is cached whole on the way.
func LoadFooter(ctx context.Context, env *scan.Env, file *table.File, fetchWhole int64) (*parquet.Footer, error) {
	file.Object = file.Object.Pinned()
	object := file.Object
	object.WantedWhole = object.Version == "" && object.Size <= fetchWhole
	footer, err := Footer(ctx, env, object)
	if err == nil || !file.SizeUnsure {
		return footer, err
	}
	actual, statErr := object.Store.Stat(ctx, object.Path)
	if statErr != nil || actual.Dir || actual.Size == object.Size {
		return nil, err
	}
	file.Object = actual
	footer, err = Footer(ctx, env, actual)
	if err == nil && file.Rows != scan.Unknown && footer.Rows != file.Rows {
		return nil, object.WrongSize(actual.Size)
	}
	return footer, err
}

// HasQuickFooter reports whether a file is local and small, so that loading its footer takes less
// time than waking a thread.
func HasQuickFooter(o store.Object) bool { return !o.Store.Remote() && o.Size <= 1<<20 }

// FootersAhead returns how many footers of such files to load at once. Quick ones need as long a
// queue as remote ones to keep the threads busy.
func FootersAhead(env *scan.Env, o store.Object) int {
	return env.Parallelism(o.Store.Remote() || HasQuickFooter(o))
}

// inFile makes an error name its file, as those of stores already do.
func inFile(o store.Object, err error) error {
	if err == nil || strings.Contains(err.Error(), o.URL()) {
		return err
	}
	return fmt.Errorf("%s: %w", o.URL(), err)
}
