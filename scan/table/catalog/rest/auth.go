package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
	"prunefs/scan/table"
)

const (
	tokenVariable      = "PRUNEFS_CATALOG_TOKEN"
	credentialVariable = "PRUNEFS_CATALOG_CREDENTIAL"
	// environment stands for the two variables where a secret's file could be named.
	environment = ""

	defaultScope   = "catalog"
	maxSecretBytes = 64 << 10
)

// secretOwners records which catalogs could lay claim to each secret. Variables and mount-wide
// settings reach every source, and a token that is meant for one catalog must not be shown
// to another. So a secret with two claimants is not used.
type secretOwners struct {
	mu     sync.Mutex
	first  map[string]string // the URL of a catalog, by file
	shared map[string]bool
}

func (o *secretOwners) claim(file, catalog string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.first == nil {
		o.first, o.shared = map[string]string{}, map[string]bool{}
	}
	o.first[file] = cmp.Or(o.first[file], catalog)
	o.shared[file] = o.shared[file] || o.first[file] != catalog
}

func (o *secretOwners) isShared(file string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.shared[file]
}

// secret is where a catalog's token, or its OAuth client's id and secret, are kept.
type secret struct {
	file, variable string // the file wins
	oauth          bool
}

// chooseSecret returns the zero secret if the user has set none.
func chooseSecret(settings table.CatalogOptions) (secret, error) {
	token, credential := os.Getenv(tokenVariable), os.Getenv(credentialVariable)
	switch {
	case settings.TokenFile != "" && settings.CredentialFile != "":
		return secret{}, errors.New("give only one of catalog_token_file and catalog_credential_file")
	case settings.TokenFile != "":
		return secret{file: settings.TokenFile}, nil
	case settings.CredentialFile != "":
		return secret{file: settings.CredentialFile, oauth: true}, nil
	case token != "" && credential != "":
		return secret{}, fmt.Errorf("set only one of %s and %s", tokenVariable, credentialVariable)
	case token != "":
		return secret{variable: tokenVariable}, nil
	case credential != "":
		return secret{variable: credentialVariable, oauth: true}, nil
	}
	return secret{}, nil
}

// String names the secret's place.
func (s secret) String() string { return cmp.Or(s.file, s.variable) }

// read returns the secret as it is now, since other programs renew token files.
func (s secret) read() (string, error) {
	text := os.Getenv(s.variable)
	if s.file != "" {
		file, err := os.Open(s.file)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSecretBytes+1))
		if err != nil {
			return "", err
		}
		text = string(content)
	}
	if len(text) > maxSecretBytes {
		return "", fmt.Errorf("%s is past the limit of %d KiB", s, maxSecretBytes>>10)
	}
	text = strings.TrimPrefix(strings.TrimSpace(text), "Bearer ")
	if text == "" || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' }) {
		return "", fmt.Errorf("%s must hold one line: a token, or ID:SECRET for OAuth", s)
	}
	return text, nil
}

// access decides as whom the catalog is asked. It is called once, before the first request.
func (c *client) access() remote.Access {
	switch {
	case c.account != nil:
		return remote.Access{Credentials: c.account.Credentials}
	case c.secret == secret{}:
		return remote.Access{Advice: fmt.Sprintf("it needs a token in %s, OAuth's ID:SECRET in %s, or --catalog-sigv4", tokenVariable, credentialVariable)}
	case c.owners.isShared(c.secret.file):
		return remote.Access{Advice: fmt.Sprintf("%s serves only a mount with one catalog, so it was not sent; "+
			"give each catalog its own catalog_token_file or catalog_credential_file in the config file", c.secret)}
	}
	return remote.Access{Credentials: store.NewCredentialCache(func(ctx context.Context) (store.Credentials, error) {
		text, err := c.secret.read()
		if err != nil || !c.secret.oauth {
			return store.Credentials{BearerToken: text}, err
		}
		return c.exchange(ctx, text)
	})}
}

// authorize puts the credentials that access gave into a request, which must be complete.
func (c *client) authorize(request *http.Request, credentials store.Credentials) error {
	if c.account != nil {
		return c.account.Sign(request, nil, c.settings.SigV4, credentials)
	}
	if credentials.BearerToken != "" {
		request.Header.Set("Authorization", "Bearer "+credentials.BearerToken)
	}
	return nil
}

// exchange trades OAuth client credentials for a token. Some servers take a secret with no id.
func (c *client) exchange(ctx context.Context, credential string) (token store.Credentials, err error) {
	config := clientcredentials.Config{
		ClientSecret: credential, TokenURL: c.tokenURL, AuthStyle: oauth2.AuthStyleInParams,
		Scopes: []string{cmp.Or(c.settings.Scope, defaultScope)},
	}
	if id, secret, found := strings.Cut(credential, ":"); found {
		config.ClientID, config.ClientSecret = id, secret
	}
	server := remote.NewCaller(c.stores, c.tokenURL, remote.Access{}, c.connections)
	err = server.Call(ctx, func(ctx context.Context, _ store.Credentials) error {
		issued, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, server.StandardClient()))
		if err != nil {
			return c.explainExchange(err)
		}
		token = store.Credentials{BearerToken: issued.AccessToken, Expires: issued.Expiry}
		return nil
	})
	if err != nil {
		return token, fmt.Errorf("getting a token from %s: %w", c.tokenURL, err)
	}
	return token, nil
}

// explainExchange leaves out the library's text, which quotes the server's answer.
func (c *client) explainExchange(err error) error {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return remote.OrMalformed(err)
	}
	response := &remote.ResponseError{Status: refused.Response.StatusCode, Header: refused.Response.Header, Code: refused.ErrorCode}
	switch status := response.Status; {
	case status == http.StatusBadRequest || status == http.StatusUnauthorized || status < http.StatusMultipleChoices:
		response.Cause = remote.Denied(fmt.Sprintf("it refused the ID:SECRET in %s, or the --catalog-scope", c.secret), response.Error())
	case status < http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		response.Cause = fmt.Errorf("it issues no tokens (%s); name the OAuth server with --catalog-token-url", response.Error())
	}
	return response
}
