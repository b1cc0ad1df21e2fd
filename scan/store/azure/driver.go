// Package azure reads containers of Azure Blob Storage and of Data Lake Storage Gen2,
// both through the Blob API. A blob's version is its ETag.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

const publicCloud = "core.windows.net"

var (
	containerName = lazyregexp.New(`^[A-Za-z0-9$][A-Za-z0-9_-]*$`)
	accountHost   = lazyregexp.New(`^([a-z0-9-]+)(?:\.(?:dfs|blob)\.([a-z0-9.-]+))?$`)
)

type driver struct {
	buckets     *remote.Buckets
	connections *http.Transport
	identity    *store.CredentialCache
}

// NewDriver returns the driver of az:// and abfss:// URLs, and of the other names for them.
func NewDriver(registry *store.Registry) store.Driver {
	return &driver{buckets: remote.NewBuckets(registry), connections: remote.NewTransport(nil), identity: store.NewCredentialCache(loadIdentity)}
}

func (*driver) Schemes() []string { return []string{"az", "azure", "abfss", "abfs", "wasbs", "wasb"} }

// address is what a URL says of a container.
type address struct {
	container       string
	account, domain string // "" if the settings are to say
	sas             string
}

// url spells the container in one way, however the user did.
func (a address) url() string {
	if a.account == "" {
		return "az://" + a.container
	}
	return fmt.Sprintf("abfss://%s@%s.dfs.%s", a.container, a.account, a.domain)
}

// parse reads SCHEME://CONTAINER/PATH, SCHEME://CONTAINER@HOST/PATH and, as DuckDB writes
// it, SCHEME://HOST/CONTAINER/PATH. A SAS token may follow. The path is taken as written.
func parse(location string) (a address, path string, err error) {
	_, rest, _ := strings.Cut(location, "://")
	if before, query, _ := strings.Cut(rest, "?"); store.IsSignedQuery(query) {
		rest, a.sas = before, query
	}
	authority, path, _ := strings.Cut(rest, "/")
	container, host, hasHost := strings.Cut(authority, "@")
	if !hasHost && strings.Contains(authority, ".") {
		host, hasHost = authority, true
		container, path, _ = strings.Cut(path, "/")
	}
	parts := accountHost().FindStringSubmatch(strings.ToLower(host))
	if !containerName().MatchString(container) || hasHost && parts == nil {
		return a, "", fmt.Errorf("%q does not name an Azure container; write az://CONTAINER/PREFIX or abfss://CONTAINER@ACCOUNT.dfs.%s/PREFIX",
			store.Redact(location), publicCloud)
	}
	a.container = container
	if hasHost {
		a.account, a.domain = parts[1], cmp.Or(parts[2], publicCloud)
	}
	return a, strings.Trim(path, "/"), nil
}

func (d *driver) Resolve(_ context.Context, location string, options store.Options) (store.Object, error) {
	a, path, err := parse(location)
	if err != nil {
		return store.Object{}, err
	}
	bucket, err := d.buckets.Open(a.url()+"?"+a.sas, options, func() (remote.Config, error) { return d.connect(a, options) })
	if err != nil {
		return store.Object{}, fmt.Errorf("%s: %w", a.url(), err)
	}
	return store.Object{Store: bucket, Path: path}, nil
}

func (d *driver) connect(a address, options store.Options) (remote.Config, error) {
	own, err := settingsFor(a.account)
	if err != nil {
		return remote.Config{}, err
	}
	if a.sas != "" {
		own.key, own.sas = "", a.sas
	}
	access, err := remote.ChooseAccess(options, own.endpoint, own.credentials(d.identity))
	if err != nil {
		return remote.Config{}, err
	}
	if access.Endpoint == "" {
		access.Endpoint, err = accountEndpoint(own.account, cmp.Or(a.domain, publicCloud))
	}
	if err != nil {
		return remote.Config{}, err
	}
	if !access.Own {
		own.key = ""
	}
	s, err := newService(access.Endpoint, a.container, own, d.buckets.NewClient(d.connections, remote.TemporaryRedirects))
	return remote.Config{Access: access, Service: s, URL: a.url(), Secret: a.sas}, err
}

// accountEndpoint returns the Blob endpoint of an account. It must be one of Microsoft's,
// because a table or a catalog may have chosen the URL, and the user's token goes there.
func accountEndpoint(account, domain string) (string, error) {
	if !accountHost().MatchString(account) {
		return "", errors.New("no Azure storage account is set; set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING, " +
			"or write abfss://CONTAINER@ACCOUNT.dfs." + publicCloud + "/PREFIX")
	}
	if !slices.Contains([]string{publicCloud, "core.usgovcloudapi.net", "core.chinacloudapi.cn", "fabric.microsoft.com"}, domain) {
		return "", fmt.Errorf("%s is not one of Azure's domains; give the account's BlobEndpoint in AZURE_STORAGE_CONNECTION_STRING", domain)
	}
	return "https://" + account + ".blob." + domain, nil
}
