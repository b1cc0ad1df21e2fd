package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awscredentials "github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

// maxClockSkew is where the SDK starts to blame a refusal on the clock.
const maxClockSkew = 4 * time.Minute

// service is one bucket as a remote.Service and remote.Lister.
type service struct {
	sdk           *awss3.Client
	bucket        string
	server        string // for messages
	requesterPays bool
	region        atomic.Value // a string, corrected when the server names another
	noStartAfter  atomic.Bool  // the bucket cannot start a listing in the middle
}

// call makes one request, in the region that holds now.
func call[In, Out any](ctx context.Context, s *service, keys store.Credentials, input In,
	request func(context.Context, In, ...func(*awss3.Options)) (Out, error),
) (Out, error) {
	region := s.region.Load().(string)
	output, err := request(ctx, input, func(o *awss3.Options) {
		o.Region = region
		if keys.AccessKeyID != "" {
			o.Credentials = awscredentials.NewStaticCredentialsProvider(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
		}
	})
	if err != nil {
		return output, s.explain(err, region)
	}
	return output, nil
}

func (s *service) payer() types.RequestPayer {
	if s.requesterPays {
		return types.RequestPayerRequester
	}
	return ""
}

func (s *service) List(ctx context.Context, keys store.Credentials, request remote.ListRequest) (remote.Listing, error) {
	// Unencoded, a key with a control character makes the whole answer invalid XML.
	input := &awss3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &request.Prefix, EncodingType: types.EncodingTypeUrl, RequestPayer: s.payer()}
	if !request.Deep {
		input.Delimiter = aws.String("/")
	}
	if request.Token != "" {
		input.ContinuationToken = &request.Token
	} else if request.After != "" && !s.noStartAfter.Load() {
		input.StartAfter = &request.After
	}
	if request.Limit > 0 {
		input.MaxKeys = aws.Int32(int32(request.Limit))
	}
	output, err := call(ctx, s, keys, input, s.sdk.ListObjectsV2)
	if response, ok := errors.AsType[*remote.ResponseError](err); ok && input.StartAfter != nil && refusesParameter(response) {
		s.noStartAfter.Store(true)
		response.Transient = true
	}
	if err != nil {
		return remote.Listing{}, err
	}
	// The SDK takes an empty answer, or any other XML, for an empty listing.
	if output.IsTruncated == nil && output.Name == nil {
		return remote.Listing{}, remote.ErrMalformed
	}
	var listing remote.Listing
	if aws.ToBool(output.IsTruncated) {
		listing.Next = aws.ToString(output.NextContinuationToken)
		if listing.Next == "" {
			return listing, fmt.Errorf("the endpoint %s cut a listing short and gave no way to continue it", s.server)
		}
	}
	listing.Entries, err = entriesOf(output)
	return listing, err
}

func refusesParameter(response *remote.ResponseError) bool {
	return response.Status == http.StatusNotImplemented || response.Code == "InvalidArgument" || response.Code == "InvalidRequest"
}

func entriesOf(output *awss3.ListObjectsV2Output) ([]store.Object, error) {
	entries := make([]store.Object, 0, len(output.Contents)+len(output.CommonPrefixes))
	for _, item := range output.Contents {
		entries = append(entries, store.Object{
			Path: aws.ToString(item.Key), Size: aws.ToInt64(item.Size), ModTime: aws.ToTime(item.LastModified),
			Version: remote.BareETag(aws.ToString(item.ETag)),
		})
	}
	for _, item := range output.CommonPrefixes {
		entries = append(entries, store.Object{Path: aws.ToString(item.Prefix), Dir: true})
	}
	if output.EncodingType != types.EncodingTypeUrl { // some servers ignore the request to encode
		return entries, nil
	}
	for i := range entries {
		key, err := url.QueryUnescape(entries[i].Path)
		if err != nil {
			return nil, remote.ErrMalformed
		}
		entries[i].Path = key
	}
	return entries, nil
}

func (s *service) Head(ctx context.Context, keys store.Credentials, key string) (store.Object, error) {
	output, err := call(ctx, s, keys, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer()}, s.sdk.HeadObject)
	if err != nil {
		return store.Object{}, s.explainHead(ctx, keys, key, err)
	}
	if output.ETag == nil && output.LastModified == nil && output.ContentType == nil {
		return store.Object{}, remote.ErrMalformed // or any empty answer would be an empty file
	}
	return store.Object{
		Size: aws.ToInt64(output.ContentLength), ModTime: aws.ToTime(output.LastModified), Version: remote.BareETag(aws.ToString(output.ETag)),
		// Stores with real folders answer for those too.
		Dir: strings.Contains(aws.ToString(output.ContentType), "directory"),
	}, nil
}

// explainHead makes up for the missing body of a refused HEAD. A bare 400 may be an
// expired token or throttling, so a GET of one byte asks again and gets the code.
func (s *service) explainHead(ctx context.Context, keys store.Credentials, key string, err error) error {
	response, ok := errors.AsType[*remote.ResponseError](err)
	if !ok || response.Transient {
		return err
	}
	date, dateErr := http.ParseTime(response.Header.Get("Date"))
	skewed := dateErr == nil && time.Since(date).Abs() > maxClockSkew
	if response.Status != http.StatusBadRequest && (response.Status != http.StatusForbidden || !skewed) {
		return err
	}
	content, err := s.Get(ctx, keys, key, "", store.Range{Length: 1})
	if err == nil {
		_ = content.Body.Close()
	} else if second, ok := errors.AsType[*remote.ResponseError](err); !ok || second.Status != http.StatusRequestedRangeNotSatisfiable {
		return err
	}
	response.Transient = true // whatever it was has passed
	return response
}

func (s *service) Get(ctx context.Context, keys store.Credentials, key, version string, r store.Range) (remote.Content, error) {
	input := &awss3.GetObjectInput{Bucket: &s.bucket, Key: &key, Range: aws.String(remote.RangeHeader(r)), RequestPayer: s.payer()}
	if version != "" {
		input.IfMatch = aws.String(`"` + version + `"`)
	}
	output, err := call(ctx, s, keys, input, s.sdk.GetObject)
	if err != nil {
		return remote.Content{}, err
	}
	return remote.Content{
		Body: output.Body, Version: remote.BareETag(aws.ToString(output.ETag)),
		ContentRange: aws.ToString(output.ContentRange), Length: aws.ToInt64(output.ContentLength),
	}, nil
}
