// Package rest reads the tables of an Iceberg REST catalog.
//
//	catalog.go  a source's URL, and which secret is its own
//	auth.go     bearer tokens, from a file, a variable or an OAuth server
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
func (c *restCatalog) Connect(_ context.Context, locations []string, options table.Options) (table.Entry, error) {
	if len(locations) > 1 {
		return nil, errors.New("a catalog cannot be one of a list of sources")
	}
	base, warehouse, err := parseSource(locations[0])
	if err != nil {
		return nil, err
	}
	settings := options.Catalog
	settings.Warehouse = cmp.Or(warehouse, settings.Warehouse)
	client, err := newClient(c.lake.Stores, base, settings, &c.owners)
	if err != nil {
		return nil, err
	}
	s := &service{client: client, lake: c.lake, id: fmt.Sprintf("%s%s %q", schemePrefix, base, settings)}
	return catalog.NewEntry(c.lake.Env.Cache, s, s.id, nil, catalog.Namespace), nil
}

// parseSource returns the URL that /v1/ follows, which people also write with it, and the
// warehouse if the query names one.
func parseSource(location string) (base, warehouse string, err error) {
	u, err := url.Parse(location[len(schemePrefix):])
	switch {
	case err != nil || u.Hostname() == "":
		return "", "", fmt.Errorf("%q is not a URL like iceberg+https://HOST/PATH", store.Redact(location))
	case u.User != nil:
		return "", "", fmt.Errorf("a catalog's URL must not hold credentials; set %s or %s", tokenVariable, credentialVariable)
	}
	query := u.Query()
	warehouse = query.Get("warehouse")
	if query.Del("warehouse"); len(query) > 0 || u.Fragment != "" {
		return "", "", fmt.Errorf("nothing but ?warehouse=NAME may follow the path of %s", store.Redact(location))
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/v1/config"), "/v1")
	return u.Scheme + "://" + strings.ToLower(u.Host) + path, warehouse, nil
}
