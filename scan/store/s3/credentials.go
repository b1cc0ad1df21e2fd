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

const (
	// recheckInterval spaces out looks at the credential files, and reloads after a refusal.
	recheckInterval = time.Second
	// expiryMargin renews credentials before a request can outlive them.
	expiryMargin = time.Minute
	// credentialTimeout leaves time for a credential_process or a role to answer.
	credentialTimeout = 20 * time.Second
)

var errNoCredentials = fmt.Errorf("%w: no usable AWS credentials", store.ErrDenied)

func loadConfig(ctx context.Context, o Options) (aws.Config, error) {
	settings := []func(*config.LoadOptions) error{
		config.WithRegion(o.Region),
		config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(o.Profile),
		config.WithHTTPClient(awshttp.NewBuildableClient()),
		config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(func(c *aws.CredentialsCacheOptions) { c.ExpiryWindow = expiryMargin }),
	}
	if o.Anonymous {
		settings = append(settings, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, settings...)
	if err != nil {
		return loaded, fmt.Errorf("cannot load the AWS settings: %w", err)
	}
	return loaded, nil
}

// credentials is the standard chain, which renews what expires, made anew whenever its
// files change or the server refuses what it gave.
type credentials struct {
	options Options

	mu       sync.Mutex
	chain    aws.CredentialsProvider
	files    string // their state when the chain was made
	checked  time.Time
	reloaded time.Time // after a refusal
}

func newCredentials(o Options, chain aws.CredentialsProvider) *credentials {
	return &credentials{options: o, chain: chain, files: stateOfFiles(), checked: time.Now()}
}

func stateOfFiles() (state string) {
	for _, path := range []string{
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()),
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()),
	} {
		file, _ := local.New().Stat(context.Background(), store.Absolute(path))
		state += file.Version + "/"
	}
	return state
}

// Retrieve implements aws.CredentialsProvider.
func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, credentialTimeout)
	defer cancel()
	found, err := c.current(ctx, false).Retrieve(ctx)
	if err != nil {
		return found, explainCredentials(err)
	}
	return found, nil
}

// current returns the chain, made anew if it may be out of date.
func (c *credentials) current(ctx context.Context, refused bool) aws.CredentialsProvider {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !refused && time.Since(c.checked) < recheckInterval {
		return c.chain
	}
	c.checked = time.Now()
	files := stateOfFiles()
	if files == c.files && (!refused || time.Since(c.reloaded) < recheckInterval) {
		return c.chain
	}
	if refused {
		c.reloaded = time.Now()
	}
	// A file caught half written leaves the old chain, and is looked at again.
	if loaded, err := loadConfig(ctx, c.options); err == nil {
		c.chain, c.files = loaded.Credentials, files
	}
	return c.chain
}

// renewed reports whether there are other credentials now than the ones just refused.
func (c *credentials) renewed(ctx context.Context, refused aws.Credentials) bool {
	c.current(ctx, true)
	now, err := c.Retrieve(ctx)
	return err == nil && (now.AccessKeyID != refused.AccessKeyID ||
		now.SecretAccessKey != refused.SecretAccessKey || now.SessionToken != refused.SessionToken)
}

func explainCredentials(err error) error {
	cause := err.Error()
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		cause = "the profile's credential_process failed" // the SDK would quote its output
	} else if strings.Contains(cause, "EC2 IMDS") {
		cause = "none are set"
	}
	return fmt.Errorf("%w (%s); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
		"choose a --profile, or add --anonymous for a public bucket", errNoCredentials, cause)
}
