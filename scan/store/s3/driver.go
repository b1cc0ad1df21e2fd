// Package s3 reads buckets of Amazon S3, and of stores that speak its protocol, through
// the AWS SDK. The SDK signs each request and says which failures are worth another
// attempt; package remote makes the attempts.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

type driver struct {
	buckets  *remote.Buckets
	profiles sync.Map // of *profile, by profileKey
}

type profileKey struct {
	name, region string
	anonymous    bool
}

// profile is the user's AWS settings, which the buckets that use them share.
type profile struct {
	config      aws.Config
	credentials *chainCredentials
	connections *http.Transport
}

// NewDriver returns the driver of s3:// URLs, and of Hadoop's names for them.
func NewDriver(registry *store.Registry) store.Driver {
	return &driver{buckets: remote.NewBuckets(registry)}
}

func (*driver) Schemes() []string { return []string{"s3", "s3a", "s3n"} }

// Resolve takes the key as written, with no percent-decoding, as the AWS tools do.
func (d *driver) Resolve(ctx context.Context, location string, options store.Options) (store.Object, error) {
	_, rest, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(name, "@:") {
		return store.Object{}, errors.New("an s3:// URL holds only a bucket and a prefix; give the host with --endpoint " +
			"and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if name == "" || strings.ContainsAny(name, "*?[ ") {
		return store.Object{}, fmt.Errorf("%q does not start with a bucket's name; write s3://BUCKET/PREFIX", store.Redact(location))
	}
	bucket, err := d.buckets.Open(name, options, func() (remote.Config, error) { return d.connect(ctx, name, options) })
	if err != nil {
		return store.Object{}, fmt.Errorf("s3://%s: %w", name, err)
	}
	return store.Object{Store: bucket, Path: strings.Trim(key, "/")}, nil
}

func (d *driver) profile(ctx context.Context, key profileKey) (*profile, error) {
	if found, ok := d.profiles.Load(key); ok {
		return found.(*profile), nil
	}
	config, err := loadConfig(ctx, key)
	if err != nil {
		return nil, err
	}
	var settings *http.Transport // holds AWS_CA_BUNDLE
	if client, ok := config.HTTPClient.(*awshttp.BuildableClient); ok {
		settings = client.GetTransport()
	}
	found, _ := d.profiles.LoadOrStore(key, &profile{config, newChainCredentials(key), remote.NewTransport(settings)})
	return found.(*profile), nil
}

func (d *driver) connect(ctx context.Context, bucket string, options store.Options) (remote.Config, error) {
	p, err := d.profile(ctx, profileKey{options.Profile, options.Region, options.Anonymous})
	if err != nil {
		return remote.Config{}, err
	}
	// Only a client knows which of the variables and files gives S3's endpoint.
	sdkOptions := awss3.NewFromConfig(p.config).Options()
	access, err := remote.ChooseAccess(options, cmp.Or(options.Endpoint, aws.ToString(sdkOptions.BaseEndpoint)), p.credentials)
	if err != nil {
		return remote.Config{}, err
	}
	if access.Endpoint != "" {
		sdkOptions.BaseEndpoint, sdkOptions.UsePathStyle = &access.Endpoint, true
	}
	sdkOptions.Credentials = aws.AnonymousCredentials{} // each request brings its own
	sdkOptions.HTTPClient = d.buckets.NewClient(p.connections, remote.TemporaryRedirects)
	sdkOptions.Retryer, sdkOptions.RetryMaxAttempts = aws.NopRetryer{}, 0
	sdkOptions.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	sdkOptions.APIOptions = append(sdkOptions.APIOptions, leaveAcceptEncodingUnsigned)

	s := &service{sdk: awss3.New(sdkOptions), bucket: bucket, server: cmp.Or(access.Endpoint, "Amazon S3"), requesterPays: options.RequesterPays}
	s.region.Store(sdkOptions.Region)
	if options.Grant != nil && remote.IsPlainWord(options.Grant.Region) {
		s.region.Store(options.Grant.Region)
	}
	// These are the suffixes of directory buckets and of their access points.
	s.noStartAfter.Store(strings.HasSuffix(bucket, "--x-s3") || strings.HasSuffix(bucket, "--xa-s3"))
	return remote.Config{Access: access, Service: s, URL: "s3://" + bucket, Server: s.server}, nil
}

// leaveAcceptEncodingUnsigned keeps the SDK from setting that header before it signs.
// Google's endpoint rewrites the header, which would break the signature.
func leaveAcceptEncodingUnsigned(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // fails only if it is not there
	return nil
}
