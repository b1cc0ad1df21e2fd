// Package s3 reads buckets of S3, and of stores that speak its protocol.
//
// A bucket is a stack of layers around one small interface, backend:
//
//	bucket     the store.Store: folders out of keys, and every read tied to an ETag
//	cached     serves ranges from the disk cache, and keeps those it had to fetch
//	retrying   tries again after a passing failure, from the byte where it stopped
//	service    one request through the SDK, with its answer checked and explained
//
// Below them the transport bounds the requests in flight, and ends those that make no
// progress. Every response is read into memory at once, so a reader that pauses holds
// no connection.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"prunefs/scan/store"
	"prunefs/scan/store/diskcache"
)

// Options add to the standard AWS variables and files, and win over them.
type Options struct {
	Endpoint  string
	Region    string
	Profile   string
	Anonymous bool
	// Fetched ranges are kept in a subfolder of CacheDir, unless either is unset.
	CacheDir  string
	CacheSize int64
}

// Client opens buckets. It may be used in parallel.
type Client struct {
	options  Options
	patience patience

	mu          sync.Mutex
	sdk         *awss3.Client // nil until a bucket is asked for
	credentials *credentials  // nil if anonymous
	cache       *diskcache.Cache
	buckets     map[string]store.Store
}

// New checks the options. It reads no file and makes no request, so a mount that uses
// no bucket never depends on the AWS settings.
func New(_ context.Context, options Options) (*Client, error) {
	var err error
	if options.Endpoint != "" {
		options.Endpoint, err = ParseEndpoint(options.Endpoint)
	}
	return &Client{options: options, patience: defaultPatience, buckets: map[string]store.Store{}}, err
}

// Bucket returns a bucket. It makes no request: the first Stat or List finds its region,
// and fails within seconds if the bucket, the credentials or the endpoint is wrong.
func (c *Client) Bucket(ctx context.Context, name string) (store.Store, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b, ok := c.buckets[name]; ok {
		return b, nil
	}
	if c.sdk == nil {
		if err := c.connect(ctx); err != nil {
			return nil, fmt.Errorf("s3://%s: %w", name, err)
		}
	}
	endpoint := aws.ToString(c.sdk.Options().BaseEndpoint)
	s := &service{sdk: c.sdk, credentials: c.credentials, bucket: name, endpoint: cmp.Or(endpoint, "Amazon S3")}
	s.region.Store(c.sdk.Options().Region)
	var layers backend = &retrying{next: s, patience: c.patience}
	if c.cache != nil {
		layers = &cached{backend: layers, cache: c.cache, endpoint: endpoint}
	}
	c.buckets[name] = &bucket{name: name, backend: layers}
	return c.buckets[name], nil
}

func (c *Client) connect(ctx context.Context) error {
	config, err := loadConfig(ctx, c.options)
	if err != nil {
		return err
	}
	var provider aws.CredentialsProvider = aws.AnonymousCredentials{}
	if !c.options.Anonymous {
		c.credentials = newCredentials(c.options, config.Credentials)
		provider = c.credentials
	}
	sdk := awss3.NewFromConfig(config, func(o *awss3.Options) {
		if endpoint := cmp.Or(c.options.Endpoint, aws.ToString(o.BaseEndpoint)); endpoint != "" {
			endpoint, err = ParseEndpoint(endpoint)
			o.BaseEndpoint, o.UsePathStyle = &endpoint, true
		}
		o.Credentials = provider
		o.HTTPClient = newTransport(config.HTTPClient)
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if err != nil {
		return err
	}
	c.sdk = sdk
	if c.options.CacheDir != "" && c.options.CacheSize > 0 {
		if c.cache, err = diskcache.Open(filepath.Join(c.options.CacheDir, "ranges"), c.options.CacheSize); err != nil {
			slog.Warn("remote bytes will not be cached", "cause", err)
		}
	}
	return nil
}

// CacheUse returns the bytes in the disk cache and its limit, or zeros if it is unused.
func (c *Client) CacheUse() (used, limit int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cache == nil {
		return 0, 0
	}
	return c.cache.Use()
}

// ParseEndpoint supplies a missing scheme: http for this machine, https for any other.
func ParseEndpoint(text string) (string, error) {
	if strings.Contains(text, "@") {
		return "", errors.New("the endpoint must not hold credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	spelt := strings.Contains(text, "://")
	if !spelt {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("the endpoint %q is not a URL like https://host:port", strings.Split(text, "?")[0])
	}
	if !spelt && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
		u.Scheme = "http"
	}
	return strings.TrimSuffix(u.String(), "/"), nil
}

// ParseURL splits s3://bucket/key. The key is taken as written, with no percent-decoding,
// as the AWS tools take it. remote is false for a local path, and other URLs are errors.
func ParseURL(text string) (bucket, key string, remote bool, err error) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL || strings.Contains(scheme, "/") {
		return "", "", false, nil
	}
	bucket, key, _ = strings.Cut(rest, "/")
	switch scheme = strings.ToLower(scheme); {
	case strings.HasPrefix(scheme, "abfs"), strings.HasPrefix(scheme, "wasb"), scheme == "az", scheme == "azure", scheme == "adl",
		strings.HasSuffix(bucket, ".core.windows.net"):
		err = errors.New("prunefs does not read Azure storage, only local folders and s3:// URLs")
	case scheme == "gs" || scheme == "gcs":
		err = errors.New("for Google Cloud Storage write s3://BUCKET/PREFIX and add --endpoint https://storage.googleapis.com")
	case scheme != "s3" && scheme != "s3a" && scheme != "s3n":
		err = fmt.Errorf("prunefs does not read %s:// URLs; give a local path, or s3://BUCKET/PREFIX with --endpoint if need be", scheme)
	case strings.ContainsAny(bucket, "@:"):
		err = errors.New("an s3:// URL holds only a bucket and a prefix; give the host with --endpoint and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case bucket == "" || strings.ContainsAny(bucket, "*?[ "):
		err = fmt.Errorf("%q does not start with a bucket's name; write s3://BUCKET/PREFIX", text)
	}
	return bucket, strings.Trim(key, "/"), true, err
}
