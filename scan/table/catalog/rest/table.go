package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"prunefs/metacache"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/table/iceberg"
)

// tableAnswer is what the catalog says of a table.
type tableAnswer struct {
	MetadataLocation string `json:"metadata-location"`
	Metadata         json.RawMessage
	Config           properties
	Credentials      []struct {
		Prefix string
		Config properties
	} `json:"storage-credentials"`
	Restrictions map[string]any `json:"read-restrictions"`
}

// loadedTable is a table as the catalog had it at one time. One that prunefs cannot read is
// still a table, with the reason in err.
type loadedTable struct {
	metadata       *iceberg.Metadata
	err            error
	location, etag string
	state          *tableState
}

// tableState is what outlives the loads of one table.
type tableState struct {
	storage storage
	pinned  atomic.Pointer[iceberg.Metadata]
}

func (s *service) tableURL(c *config, path []string) string {
	return c.namespaceURL(path[:len(path)-1]) + "/tables/" + escape(path[len(path)-1])
}

// current implements iceberg.Current.
func (s *service) current(ctx context.Context, path []string, source table.Source) (*iceberg.Metadata, table.Source, error) {
	maxAge := source.Refresh
	if source.Pin {
		maxAge = metacache.Forever
	}
	loaded, err := s.load(ctx, path, maxAge)
	if err == nil && loaded.err != nil && source.Pin { // only a table that can be read is pinned
		loaded, err = s.load(ctx, path, source.Refresh)
	}
	if err != nil {
		return nil, source, err
	}
	state, own := loaded.state, source.Store
	source.Access = func(location string) store.Options {
		options := own
		options.Grant = state.storage.grant(location)
		return options
	}
	if source.Pin && loaded.err == nil {
		state.pinned.CompareAndSwap(nil, loaded.metadata)
		return state.pinned.Load(), source, nil
	}
	return loaded.metadata, source, loaded.err
}

// load returns a table as it was at most maxAge ago.
func (s *service) load(ctx context.Context, path []string, maxAge time.Duration) (*loadedTable, error) {
	key := fmt.Sprintf("rest table %s %q", s.id, path)
	return metacache.Refresh(ctx, s.lake.Env.Cache, key, maxAge, func(ctx context.Context, previous *loadedTable) (_ *loadedTable, size int64, _ error) {
		previous = cmp.Or(previous, &loadedTable{})
		loaded, err := s.reload(ctx, path, previous)
		if errors.Is(err, errNotModified) {
			loaded, err = previous, nil
		}
		if err == nil && loaded.metadata != nil {
			size = loaded.metadata.Size()
		}
		return loaded, size, err
	})
}

func (s *service) reload(ctx context.Context, path []string, previous *loadedTable) (*loadedTable, error) {
	answer, etag, err := s.ask(ctx, path, previous.etag)
	if err != nil {
		return nil, err
	}
	loaded := &loadedTable{location: answer.MetadataLocation, etag: etag, state: s.stateOf(path)}
	loaded.state.storage.update(answer)
	if err := answer.checkReadable(); err != nil {
		loaded.err = fmt.Errorf("the table %s: %w", s.describe(path), err)
		return loaded, nil
	}
	// A server need not spell the same metadata the same way twice, and views are cached by its bytes.
	if previous.metadata != nil && loaded.location != "" && loaded.location == previous.location {
		loaded.metadata = previous.metadata
		return loaded, nil
	}
	loaded.metadata, loaded.err = iceberg.ParseMetadata(cmp.Or(store.Redact(loaded.location), "the table "+s.describe(path)), answer.Metadata)
	return loaded, nil
}

// ask requests a table. The answer's Config includes the catalog's.
func (s *service) ask(ctx context.Context, path []string, knownETag string) (answer *tableAnswer, etag string, err error) {
	c, err := s.configure(ctx)
	if err != nil {
		return nil, "", err
	}
	answer = &tableAnswer{}
	etag, err = s.get(ctx, s.tableURL(c, path), knownETag, answer)
	if err != nil {
		return nil, "", fmt.Errorf("the table %s: %w", s.describe(path), err)
	}
	answer.Config = answer.Config.over(c.properties)
	return answer, etag, nil
}

func (s *service) stateOf(path []string) *tableState {
	state := &tableState{}
	// Loading the table is the one way to new credentials that every server has.
	state.storage.renew = func(ctx context.Context) (*tableAnswer, error) {
		answer, _, err := s.ask(ctx, path, "")
		return answer, err
	}
	known, _ := s.tables.LoadOrStore(fmt.Sprintf("%q", path), state)
	return known.(*tableState)
}

// checkReadable refuses a table whose files the catalog does not let a client read as they are.
func (a *tableAnswer) checkReadable() error {
	vended := len(a.Credentials) > 0 || a.Config.first(s3AccessKey) != ""
	switch {
	case strings.EqualFold(a.Config.first("scan-planning-mode"), "server"):
		return errors.New("its catalog demands scan-planning-mode: server, which is not supported")
	case strings.EqualFold(a.Config.first("s3.remote-signing-enabled"), "true") && !vended:
		return errors.New("its catalog demands remote signing, which is not supported; let it vend credentials instead")
	}
	for _, restriction := range a.Restrictions {
		if list, isList := restriction.([]any); restriction != nil && (!isList || len(list) > 0) {
			return errors.New("its catalog sets read-restrictions, such as row filters or column masks, which are not supported")
		}
	}
	return nil
}
