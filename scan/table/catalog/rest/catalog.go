// Package rest reads the tables of an Iceberg REST catalog.
//
//	catalog.go  a source's URL, and which secret is its own
//	auth.go     signatures, and bearer tokens from a file, a variable or an OAuth server
//	client.go   requests, and the routes that the catalog's configuration sets up
//	service.go  namespaces and their listings
//	table.go    loading a table
//	storage.go  the endpoints and credentials that come with a table
//
// The catalog is trusted to say where a table is, and not with the user's secrets. Its token
// goes only to the URL that the user gave: no redirect is followed, and the uri and
// oauth2-server-uri in its answers are ignored. For storage, see store.Grant.
package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/table/catalog"
)

const schemePrefix = "iceberg+"

// restCatalog connects the sources of one mount.
type restCatalog struct {
	lake   *table.Lake
	owners secretOwners
}

// New returns the catalog of iceberg+https:// and iceberg+http:// URLs.
func New(lake *table.Lake) table.Catalog { return &restCatalog{lake: lake} }

func (*restCatalog) Schemes() []string {
	return []string{schemePrefix + "https", schemePrefix + "http"}
}

// Connect sends no request. A mount connects all its sources before it uses one, and only
// then is it known whether a secret could be meant for another catalog.
func (c *restCatalog) Connect(ctx context.Context, locations []string, options table.Options) (table.Entry, error) {
	if len(locations) > 1 {
		return nil, errors.New("a catalog cannot be one of a list of sources")
	}
	at, err := parseSource(locations[0])
	if err != nil {
		return nil, err
	}
	options.Catalog.Warehouse = cmp.Or(at.warehouse, options.Catalog.Warehouse)
	client, err := newClient(ctx, c.lake.Stores, at, options, &c.owners)
	if err != nil {
		return nil, err
	}
	s := &service{client: client, lake: c.lake, id: fmt.Sprintf("rest %q %q %q", at, options.Catalog, options.Store.Profile)}
	return catalog.NewEntry(c.lake.Env.Cache, s, s.id, nil, catalog.Namespace), nil
}

// address is what a source's URL says.
type address struct {
	base              string // the URL that /v1/ follows
	warehouse, prefix string // from the query
}

// parseSource also takes a URL that ends in /v1, as people write it either way.
func parseSource(location string) (address, error) {
	u, err := url.Parse(location[len(schemePrefix):])
	switch {
	case err != nil || u.Hostname() == "":
		return address{}, fmt.Errorf("%q is not a URL like iceberg+https://HOST/PATH", store.Redact(location))
	case u.User != nil:
		return address{}, fmt.Errorf("a catalog's URL must not hold credentials; set %s or %s", tokenVariable, credentialVariable)
	}
	query := u.Query()
	path := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/v1/config"), "/v1")
	at := address{u.Scheme + "://" + strings.ToLower(u.Host) + path, query.Get("warehouse"), query.Get("prefix")}
	query.Del("warehouse")
	query.Del("prefix")
	if len(query) > 0 || u.Fragment != "" {
		return address{}, fmt.Errorf("only ?warehouse=NAME and ?prefix=NAME may follow the path of %s", store.Redact(location))
	}
	return at, nil
}
