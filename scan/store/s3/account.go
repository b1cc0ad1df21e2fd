package s3

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

// Account is the user's AWS settings, for a client of another service than S3.
type Account struct {
	Config      aws.Config
	Credentials remote.CredentialSource
	Connections *http.Transport
}

// Sign adds a signature of version 4 to a request for a service, whose body is payload.
func (a *Account) Sign(request *http.Request, payload []byte, service string, keys store.Credentials) error {
	digest := fmt.Sprintf("%x", sha256.Sum256(payload))
	request.Header.Set("X-Amz-Content-Sha256", digest)
	credentials := aws.Credentials{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken}
	return signer.NewSigner().SignHTTP(request.Context(), credentials, request, digest, service, a.Config.Region, time.Now())
}

// LoadAccount reads the settings that a bucket with the same options would use.
func LoadAccount(ctx context.Context, options store.Options) (*Account, error) {
	if options.Anonymous {
		return nil, errors.New("the catalog's requests must be signed, so leave out --anonymous")
	}
	p, err := new(driver).profile(ctx, profileKey{options.Profile, options.Region, options.Anonymous})
	if err != nil {
		return nil, err
	}
	return &Account{p.config, p.credentials, p.connections}, nil
}
