package delta

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"prunefs/scan"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// The names of a Delta table's own tables under meta/.
const (
	historyTable = "history"
	addsTable    = "adds"
)

// New returns the Delta Lake format.
func New(lake *table.Lake) table.Format { return NewReader(lake) }

// Traits implements table.Format.
func (*Reader) Traits() table.Traits {
	return table.Traits{
		Name: "a Delta table", Marker: table.Marker{Folder: LogFolder},
		Versions: true, Changes: true, Metadata: []string{historyTable, addsTable},
	}
}

// Open implements table.Format.
func (r *Reader) Open(source table.Source) table.Table { return &deltaTable{r, source} }

type deltaTable struct {
	*Reader
	source table.Source
}

func (t *deltaTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	if versions, ok := request.Selector.(table.Changes); ok {
		return t.changeFeed(ctx, versions)
	}
	snapshot, err := t.selected(ctx, request.Selector)
	if err != nil {
		return nil, err
	}
	snapshot.Table.Metadata = func(name string) scan.Plan {
		if name == historyTable {
			return snapshot.History()
		}
		return snapshot.Adds()
	}
	return snapshot.Table, nil
}

func (t *deltaTable) selected(ctx context.Context, selector table.Selector) (*Snapshot, error) {
	switch selector := selector.(type) {
	case table.ByVersion:
		return t.Version(ctx, t.source, int64(selector))
	case table.ByTime:
		return t.AsOf(ctx, t.source, time.Time(selector))
	}
	return t.Latest(ctx, t.source)
}

// Check lets most faults pass, since older versions may still be readable.
func (t *deltaTable) Check(ctx context.Context) error {
	_, err := t.Latest(ctx, t.source)
	if err == nil || t.source.Pin || errors.Is(err, ErrNotTable) || errors.Is(err, store.ErrDenied) {
		return err
	}
	slog.Warn("the newest version cannot be read", "table", t.source.Name, "error", err)
	return ctx.Err()
}
