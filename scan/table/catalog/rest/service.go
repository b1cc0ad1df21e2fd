package rest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
	"prunefs/scan/table"
	"prunefs/scan/table/catalog"
	"prunefs/scan/table/iceberg"
)

// service is one catalog as a catalog.Service.
type service struct {
	*client
	lake   *table.Lake
	id     string
	tables sync.Map // of *tableState, by the table's path
}

func (s *service) Check(ctx context.Context) error {
	_, err := s.configure(ctx)
	return err
}

// describe names a namespace or a table in messages.
func (s *service) describe(path []string) string {
	if len(path) == 0 {
		return s.base
	}
	return strings.Join(path, ".") + " in " + s.base
}

func (s *service) List(ctx context.Context, namespace []string) (map[string]catalog.Kind, error) {
	c, err := s.configure(ctx)
	if err != nil {
		return nil, err
	}
	kinds, err := s.listNamespaces(ctx, c, namespace)
	if err != nil || len(namespace) == 0 {
		return kinds, err
	}
	err = s.listPages(ctx, "tables", c.namespaceURL(namespace)+"/tables?", namespace, kinds)
	if errors.Is(err, store.ErrNotFound) && len(kinds) > 0 { // it is only the first level of others
		err = nil
	}
	return kinds, err
}

func (s *service) listNamespaces(ctx context.Context, c *config, parent []string) (map[string]catalog.Kind, error) {
	kinds := map[string]catalog.Kind{}
	if len(parent) == 0 {
		return kinds, s.listPages(ctx, "namespaces", c.routes+"/namespaces?", parent, kinds)
	}
	err := s.listPages(ctx, "namespaces", c.routes+"/namespaces?parent="+c.spell(parent)+"&", parent, kinds)
	// A catalog with one level of namespaces may refuse the question.
	if isUnsupported(err) || errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return kinds, err
}

// isUnsupported reports whether the catalog answered that it takes no such request.
func isUnsupported(err error) bool {
	refused, ok := errors.AsType[*remote.ResponseError](err)
	return ok && slices.Contains([]int{400, 405, 406, 501}, refused.Status)
}

// listPages adds the namespaces or the tables that a URL lists. It must end in "?" or "&".
func (s *service) listPages(ctx context.Context, what, target string, parent []string, kinds map[string]catalog.Kind) error {
	return catalog.EachPage(fmt.Sprintf("the %s of %s", what, s.describe(parent)), func(token string) (string, int, error) {
		var page struct {
			Next        string `json:"next-page-token"`
			Namespaces  [][]string
			Identifiers []struct{ Name string }
		}
		_, err := s.get(ctx, target+"pageToken="+escape(token), "", &page)
		for _, levels := range page.Namespaces {
			// Some servers ignore the parent, and some list every depth at once.
			if len(levels) > len(parent) && slices.EqualFunc(levels[:len(parent)], parent, strings.EqualFold) {
				kinds[levels[len(parent)]] = catalog.Namespace
			}
		}
		for _, identifier := range page.Identifiers {
			kinds[identifier.Name] = catalog.Table
		}
		return page.Next, len(kinds), err
	})
}

// Find loads a table to learn that it exists, since whoever looks for it is about to read it.
func (s *service) Find(ctx context.Context, path []string, options table.Options) (catalog.Kind, error) {
	c, err := s.configure(ctx)
	if err != nil {
		return catalog.Missing, err
	}
	if len(path) > 1 {
		if _, err := s.load(ctx, path, options.Refresh); !errors.Is(err, store.ErrNotFound) {
			return catalog.Table, err
		}
	}
	_, err = s.get(ctx, c.namespaceURL(path), "", &struct{}{})
	if errors.Is(err, store.ErrNotFound) { // some catalogs have a.b without a
		children, err := s.listNamespaces(ctx, c, path)
		if len(children) == 0 {
			return catalog.Missing, err
		}
	} else if err != nil {
		return catalog.Missing, fmt.Errorf("the namespace %s: %w", s.describe(path), err)
	}
	return catalog.Namespace, nil
}

func (s *service) Open(_ context.Context, path []string, source table.Source) (table.Table, error) {
	return iceberg.NewTable(s.lake, func(ctx context.Context) (*iceberg.Metadata, table.Source, error) {
		return s.current(ctx, path, source)
	}), nil
}
