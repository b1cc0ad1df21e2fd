package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"

	"prunefs/scan/store"
	"prunefs/scan/store/local"
)

// recheckInterval spaces out looks at the credential files.
const recheckInterval = time.Second

func loadConfig(ctx context.Context, key profileKey) (aws.Config, error) {
	settings := []func(*config.LoadOptions) error{
		config.WithRegion(key.region),
		config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(key.name),
		config.WithHTTPClient(awshttp.NewBuildableClient()),
		config.WithLogger(logging.Nop{}),
	}
	if key.anonymous {
		settings = append(settings, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, settings...)
	if err != nil {
		return loaded, fmt.Errorf("cannot load the AWS settings: %w", err)
	}
	return loaded, nil
}

// chainCredentials come from the standard AWS chain, and are also loaded again whenever
// its files change.
type chainCredentials struct {
	*store.CredentialCache

	mu      sync.Mutex
	files   string // their versions at the last look
	checked time.Time
}

func newChainCredentials(key profileKey) *chainCredentials {
	return &chainCredentials{CredentialCache: store.NewCredentialCache(func(ctx context.Context) (store.Credentials, error) {
		// A new chain reads the files again, and has no cache of its own to answer from.
		loaded, err := loadConfig(ctx, key)
		if err != nil {
			return store.Credentials{}, err
		}
		found, err := loaded.Credentials.Retrieve(ctx)
		if err != nil {
			return store.Credentials{}, explainCredentials(err)
		}
		credentials := store.Credentials{AccessKeyID: found.AccessKeyID, SecretAccessKey: found.SecretAccessKey, SessionToken: found.SessionToken}
		if found.CanExpire {
			credentials.Expires = found.Expires
		}
		return credentials, nil
	})}
}

func (c *chainCredentials) Get(ctx context.Context) (store.Credentials, error) {
	c.checkFiles(ctx)
	return c.CredentialCache.Get(ctx)
}

func (c *chainCredentials) checkFiles(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checked) < recheckInterval {
		return
	}
	var versions string
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()),
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
	} {
		file, _ := local.New().Stat(ctx, store.Absolute(path))
		versions += file.Version + "/"
	}
	if versions != c.files {
		c.Forget()
	}
	c.files, c.checked = versions, time.Now()
}

func explainCredentials(err error) error {
	cause := err.Error()
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		cause = "the profile's credential_process failed" // the SDK would quote its output
	} else if strings.Contains(cause, "EC2 IMDS") {
		cause = "none are set"
	}
	return fmt.Errorf("%w: no usable AWS credentials (%s); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
		"choose a --profile, or add --anonymous for a public bucket", store.ErrDenied, cause)
}
