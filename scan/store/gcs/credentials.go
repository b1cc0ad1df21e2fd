package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

const (
	readScope       = "https://www.googleapis.com/auth/devstorage.read_only"
	credentialsFile = "GOOGLE_APPLICATION_CREDENTIALS"
	tokenTimeout    = 15 * time.Second
)

// account is the user's application default credentials.
type account struct {
	credentials *store.CredentialCache
	project     atomic.Value // the string that the credentials name, once they are loaded
}

func newAccount() *account {
	a := &account{}
	a.credentials = store.NewCredentialCache(a.load)
	return a
}

// emulatorCredentials are none, as an emulator expects. If it refuses that, and the user
// has named a file of credentials, it gets those.
func (a *account) emulatorCredentials() *store.CredentialCache {
	cache := store.NewCredentialCache(func(ctx context.Context) (store.Credentials, error) {
		if os.Getenv(credentialsFile) == "" {
			return store.Credentials{}, nil
		}
		return a.load(ctx)
	})
	cache.Set(store.Credentials{})
	return cache
}

func (a *account) load(ctx context.Context) (store.Credentials, error) {
	// The library does not pass the context to every request, so the client has its own limit.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Timeout:       tokenTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	found, err := google.FindDefaultCredentials(ctx, readScope)
	if err != nil && os.Getenv(credentialsFile) != "" {
		return store.Credentials{}, noCredentials("the file that " + credentialsFile + " names is missing or holds none")
	}
	if err != nil {
		return store.Credentials{}, noCredentials("none are set")
	}
	var file struct {
		QuotaProject string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(found.JSON, &file) // there is no file on Compute Engine
	a.project.Store(cmp.Or(file.QuotaProject, found.ProjectID))
	token, err := found.TokenSource.Token()
	if err != nil {
		return store.Credentials{}, explainToken(err)
	}
	return store.Credentials{BearerToken: token.AccessToken, Expires: token.Expiry}, nil
}

// billedProject returns the project that pays for a requester-pays bucket, or "".
func (a *account) billedProject() string {
	own, _ := a.project.Load().(string)
	return cmp.Or(os.Getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), os.Getenv("GOOGLE_CLOUD_PROJECT"), own)
}

// explainToken leaves out the library's text, which quotes the token server's answer.
func explainToken(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable || answered && refusal.Response.StatusCode >= 500 {
		return fmt.Errorf("%w: Google's token server is not answering", store.ErrUnavailable)
	}
	if answered && remote.IsPlainWord(refusal.ErrorCode) {
		return noCredentials("the token server refused them with " + refusal.ErrorCode + "; they may have expired")
	}
	return noCredentials("no token was given for them")
}

func noCredentials(cause string) error {
	return fmt.Errorf("%w: no usable Google credentials (%s); run `gcloud auth application-default login`, "+
		"set %s, or add --anonymous for a public bucket", store.ErrDenied, cause, credentialsFile)
}
