package rest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

const s3AccessKey = "s3.access-key-id"

// storage is how the files of one table are reached. A store is kept for each grant, so
// grants last as long as the mount does, and new credentials are put into them.
type storage struct {
	renew func(context.Context) (*tableAnswer, error)

	mu     sync.Mutex
	scopes []scope // the longest prefix first; the last has none
	grants map[grantKey]*grant
	// chosen remembers which grant each scope gives in each bucket, until the scopes change.
	chosen map[[2]string]*store.Grant
}

// scope is the properties of the locations that start with a prefix.
type scope struct {
	prefix     string
	properties properties
}

type grantKey struct {
	prefix, origin, endpoint, region string
	vended                           bool
}

type grant struct {
	store.Grant
	location string // of a file that it is for, by which newer credentials are chosen
}

// update takes in the newest answer.
func (s *storage) update(answer *tableAnswer) {
	var scopes []scope
	for _, c := range answer.Credentials {
		scopes = append(scopes, scope{standardPrefix(c.Prefix), c.Config.over(withoutCredentials(answer.Config))})
	}
	slices.SortStableFunc(scopes, func(a, b scope) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scopes, s.chosen = append(scopes, scope{"", answer.Config}), map[[2]string]*store.Grant{}
	for _, g := range s.grants {
		if credentials, ok := s.credentialsFor(g); ok {
			g.Credentials.Set(credentials)
		}
	}
}

// withoutCredentials keeps a scope's keys from being paired with another's session token.
func withoutCredentials(p properties) properties {
	p = p.over(nil)
	for _, name := range []string{s3AccessKey, "s3.secret-access-key", "s3.session-token", "s3.session-token-expires-at-ms"} {
		delete(p, name)
	}
	return p
}

// standardPrefix spells a prefix as a Locator spells locations.
func standardPrefix(prefix string) string {
	origin, rest := table.SplitLocation(prefix)
	if strings.HasSuffix(origin, "://") {
		return origin
	}
	return origin + rest
}

// scopeOf returns the scope with the longest prefix of a location. The caller holds the lock.
func (s *storage) scopeOf(location string) scope {
	return s.scopes[slices.IndexFunc(s.scopes, func(c scope) bool { return strings.HasPrefix(location, c.prefix) })]
}

// credentialsFor returns the newest credentials of a grant, if it takes any and the catalog
// still gives them for the same server. The caller holds the lock.
func (s *storage) credentialsFor(g *grant) (store.Credentials, bool) {
	origin, _ := table.SplitLocation(g.location)
	endpoint, credentials := s.scopeOf(g.location).properties.access(origin)
	return credentials, g.Credentials != nil && credentials != store.Credentials{} && endpoint == g.Endpoint
}

// grant returns the way to a file, or nil if the catalog has nothing to say of it.
func (s *storage) grant(location string) *store.Grant {
	origin, _ := table.SplitLocation(location)
	s.mu.Lock()
	defer s.mu.Unlock()
	scope := s.scopeOf(location)
	chosen, found := s.chosen[[2]string{scope.prefix, origin}]
	if !found {
		chosen = s.choose(scope, origin, location)
		s.chosen[[2]string{scope.prefix, origin}] = chosen
	}
	return chosen
}

func (s *storage) choose(scope scope, origin, location string) *store.Grant {
	endpoint, credentials := scope.properties.access(origin)
	key := grantKey{scope.prefix, origin, endpoint, scope.properties.first("client.region", "s3.region"), credentials != store.Credentials{}}
	if key.endpoint == "" && key.region == "" && !key.vended {
		return nil
	}
	if s.grants[key] == nil {
		g := &grant{store.Grant{Endpoint: key.endpoint, Region: key.region}, location}
		if key.vended {
			g.Credentials = store.NewCredentialCache(func(ctx context.Context) (store.Credentials, error) { return s.renewed(ctx, g) })
			g.Credentials.Set(credentials)
		}
		if s.grants == nil {
			s.grants = map[grantKey]*grant{}
		}
		s.grants[key] = g
	}
	return &s.grants[key].Grant
}

// renewed asks the catalog for a grant's next credentials.
func (s *storage) renewed(ctx context.Context, g *grant) (store.Credentials, error) {
	answer, err := s.renew(ctx)
	if err != nil {
		return store.Credentials{}, err
	}
	s.update(answer)
	s.mu.Lock()
	defer s.mu.Unlock()
	credentials, ok := s.credentialsFor(g)
	if !ok {
		return store.Credentials{}, fmt.Errorf("%w: the catalog has stopped giving credentials for %s", store.ErrDenied, g.location)
	}
	return credentials, nil
}

// access returns the endpoint and the credentials that the properties give for a bucket.
// Either may be zero.
func (p properties) access(origin string) (endpoint string, c store.Credentials) {
	var expiry string
	switch store.Scheme(origin) {
	case "s3":
		endpoint, expiry = p.first("s3.endpoint"), p.first("s3.session-token-expires-at-ms")
		c.AccessKeyID, c.SecretAccessKey, c.SessionToken = p.first(s3AccessKey), p.first("s3.secret-access-key"), p.first("s3.session-token")
	case "gs", "gcs":
		endpoint, expiry = p.first("gcs.service.host"), p.first("gcs.oauth2.token-expires-at")
		c.BearerToken = p.first("gcs.oauth2.token")
	case "abfss", "abfs", "wasbs", "wasb", "az":
		// Azure's properties end in the account's host or in its name.
		_, host, _ := strings.Cut(origin, "@")
		account, _, _ := strings.Cut(host, ".")
		ofAccount := func(name string) string { return p.first(name+"."+host, name+"."+account, name) }
		c.SAS, expiry = strings.TrimPrefix(ofAccount("adls.sas-token"), "?"), ofAccount("adls.sas-token-expires-at-ms")
		if c.SAS == "" {
			c.BearerToken = p.first("adls.token")
		}
	}
	if millis, err := strconv.ParseInt(expiry, 10, 64); err == nil && c != (store.Credentials{}) {
		c.Expires = time.UnixMilli(millis)
	}
	return endpoint, c
}
