package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
	"prunefs/scan/store/s3"
	"prunefs/scan/table"
	"prunefs/scan/table/iceberg"
)

const (
	// statusTokenExpired is the protocol's own status for a token that has run out.
	statusTokenExpired = 419
	// attemptsAfter500 is low because catalogs give that status for what will never pass,
	// such as a name like .git, which shells look for in every directory.
	attemptsAfter500 = 3
)

var errNotModified = errors.New("not modified")

// client makes the requests of one catalog. It may be used in parallel.
type client struct {
	base, tokenURL string
	prefix         string // of the routes, if the user gave one
	settings       table.CatalogOptions
	secret         secret
	account        *s3.Account // set if requests are signed
	owners         *secretOwners

	stores      *store.Registry
	connections *http.Transport
	caller      func() *remote.Caller
	config      atomic.Pointer[config]
}

// config is what the catalog says of itself.
type config struct {
	properties properties
	routes     string // the URL that "/namespaces" follows
	separator  string // between the levels of a namespace
}

// properties are settings as the protocol gives them.
type properties map[string]iceberg.Property

// over returns p with the properties that it lacks taken from base.
func (p properties) over(base properties) properties {
	merged := properties{}
	maps.Copy(merged, base)
	maps.Copy(merged, p)
	return merged
}

// first returns the first of some properties that is set.
func (p properties) first(names ...string) string {
	for _, name := range names {
		if p[name] != "" {
			return string(p[name])
		}
	}
	return ""
}

func newClient(ctx context.Context, stores *store.Registry, at address, options table.Options, owners *secretOwners) (_ *client, err error) {
	base, settings := at.base, options.Catalog
	c := &client{base: base, prefix: at.prefix, settings: settings, owners: owners, stores: stores, connections: remote.NewTransport(nil)}
	if settings.SigV4 != "" {
		c.account, err = s3.LoadAccount(ctx, options.Store)
	} else {
		c.secret, err = chooseSecret(settings)
	}
	if err != nil {
		return nil, err
	}
	c.tokenURL = base + "/v1/oauth/tokens"
	if settings.TokenURL != "" {
		c.tokenURL, err = store.ParseEndpoint(settings.TokenURL)
		if err != nil {
			return nil, fmt.Errorf("--catalog-token-url: %w", err)
		}
		if strings.HasSuffix(settings.TokenURL, "/") { // some servers insist on it
			c.tokenURL += "/"
		}
	}
	owners.claim(environment, base)
	owners.claim(c.secret.file, base)
	c.caller = sync.OnceValue(func() *remote.Caller { return remote.NewCaller(stores, base, c.access(), c.connections) })
	return c, nil
}

// configure returns the catalog's configuration, which is asked for until it has come once.
func (c *client) configure(ctx context.Context) (*config, error) {
	if known := c.config.Load(); known != nil {
		return known, nil
	}
	target := c.base + "/v1/config"
	if c.settings.Warehouse != "" {
		target += "?warehouse=" + escape(c.settings.Warehouse)
	}
	var answer struct{ Defaults, Overrides properties }
	if _, err := c.get(ctx, target, "", &answer); err != nil {
		if !errors.Is(err, store.ErrDenied) && !errors.Is(err, store.ErrUnavailable) {
			err = fmt.Errorf("%w; check the URL and --warehouse", err)
		}
		return nil, fmt.Errorf("the Iceberg REST catalog at %s: %w", target, err)
	}
	merged := answer.Overrides.over(answer.Defaults)
	found := &config{properties: merged, routes: c.base + "/v1"}
	prefix := cmp.Or(answer.Overrides.first("prefix"), c.prefix, answer.Defaults.first("prefix"))
	// Servers give the prefix encoded or not, and with slashes that are part of the route.
	for segment := range strings.FieldsFuncSeq(prefix, func(c rune) bool { return c == '/' }) {
		found.routes += "/" + escape(unescape(segment))
	}
	found.separator = unescape(cmp.Or(merged.first("namespace-separator"), "%1F"))
	c.config.Store(found)
	return found, nil
}

// escape encodes a name for a path or a query. Servers differ on what a "+" means in either.
func escape(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// spell returns a namespace as routes and queries take it.
func (c *config) spell(namespace []string) string {
	return escape(strings.Join(namespace, c.separator))
}

func (c *config) namespaceURL(namespace []string) string {
	return c.routes + "/namespaces/" + c.spell(namespace)
}

// get decodes the JSON at a URL, and returns its ETag. If that is still the one given,
// the error is errNotModified.
func (c *client) get(ctx context.Context, target, knownETag string, into any) (etag string, err error) {
	caller, attempts := c.caller(), 0
	err = caller.Call(ctx, func(ctx context.Context, credentials store.Credentials) error {
		attempts++
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Accept", "application/json")
		request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
		if knownETag != "" {
			request.Header.Set("If-None-Match", knownETag)
		}
		if err := c.authorize(request, credentials); err != nil {
			return err
		}
		response, err := caller.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, iceberg.MaxMetadataBytes+1))
		switch {
		case err != nil:
			return err
		case response.StatusCode == http.StatusNotModified && knownETag != "":
			return errNotModified
		case response.StatusCode != http.StatusOK:
			return refusal(response, body, attempts)
		case len(body) > iceberg.MaxMetadataBytes:
			return fmt.Errorf("the answer is past the limit of %d MiB", iceberg.MaxMetadataBytes>>20)
		case json.Unmarshal(body, into) != nil:
			return errMalformed
		}
		etag = response.Header.Get("ETag")
		return nil
	})
	return etag, err
}

var errMalformed = errors.New("the answer is damaged, or is not that of an Iceberg REST catalog")

// refusal explains an answer other than success.
func refusal(response *http.Response, body []byte, attempts int) error {
	var answer struct{ Error struct{ Type string } }
	_ = json.Unmarshal(body, &answer) // a proxy's page has only its status to go by
	refused := &remote.ResponseError{Status: response.StatusCode, Header: response.Header, Code: answer.Error.Type}
	switch status := response.StatusCode; {
	case status == statusTokenExpired:
		refused.Cause = remote.Denied("the token has expired", "419")
	case status == http.StatusInternalServerError && attempts >= attemptsAfter500:
		refused.Cause = fmt.Errorf("the catalog answered %s", refused.Error())
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		refused.Cause = fmt.Errorf("the catalog answered with a redirect (%d), which prunefs does not follow; give its final URL", status)
	}
	return refused
}
