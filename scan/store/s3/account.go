package s3

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

// Account is the user's AWS settings, for a client of another service than S3.
type Account struct {
	Config      aws.Config
	Credentials remote.CredentialSource
	Connections *http.Transport
}

// LoadAccount reads the settings that a bucket with the same options would use.
func LoadAccount(ctx context.Context, options store.Options) (Account, error) {
	p, err := new(driver).profile(ctx, profileKey{options.Profile, options.Region, options.Anonymous})
	if err != nil {
		return Account{}, err
	}
	return Account{p.config, p.credentials, p.connections}, nil
}
